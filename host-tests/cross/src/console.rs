//! The way out to the script, on each kind of target.

use core::fmt;

/// Standard output, semihosting or the WebAssembly runner, whichever the target has.
#[derive(Clone, Copy, Debug)]
pub struct Console;

impl fmt::Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        cfg_select! {
            target_os = "none" => semihosting::print!("{text}"),
            target_family = "wasm" => wasm::print(text.as_ptr(), text.len()),
            _ => print!("{text}"),
        }
        Ok(())
    }
}

/// Prints one line of the log, as `println!` does.
#[macro_export]
macro_rules! log {
    ($($format:tt)*) => {
        ::core::fmt::Write::write_fmt(
            &mut $crate::Console,
            format_args!("{}\n", format_args!($($format)*)),
        )
        .expect("the console takes any text")
    };
}

/// Opens the check `name`, a single word, which becomes a column of the table.
pub fn begin(name: &str) {
    // WebAssembly has no standard error, so a panic would not say why.
    #[cfg(target_family = "wasm")]
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.to_string();
        wasm::print_error(message.as_ptr(), message.len());
    }));
    log!("== {name}");
}

#[cfg(target_family = "wasm")]
mod wasm {
    // SAFETY: `wasm-runner.mjs` only reads the range, and checks it against the memory's bounds.
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        pub(super) safe fn print(text: *const u8, len: usize);
        pub(super) safe fn print_error(text: *const u8, len: usize);
    }
}
