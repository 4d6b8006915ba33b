//! The table of interrupts, for which this board has no crate. It ends with the last one in use.

use super::{clock, lan9118, uart};

#[unsafe(no_mangle)]
#[unsafe(link_section = ".vector_table.interrupts")]
static __INTERRUPTS: [Option<extern "C" fn()>; lan9118::INTERRUPT as usize + 1] = {
    let mut table: [Option<extern "C" fn()>; _] = [None; _];
    table[uart::RECEIVE_INTERRUPT as usize] = Some(uart::on_interrupt);
    table[uart::SEND_INTERRUPT as usize] = Some(uart::on_interrupt);
    table[clock::ALARM_INTERRUPT as usize] = Some(clock::on_interrupt);
    table[lan9118::INTERRUPT as usize] = Some(lan9118::on_interrupt);
    table
};
