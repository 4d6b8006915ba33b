/* cortex-m-rt asks a device for this file. board/interrupts.rs has the whole table. */
