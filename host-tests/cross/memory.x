/* QEMU's mps2-an386. The probe holds a room and all its clients, so it takes the large PSRAM. */
MEMORY {
    FLASH : ORIGIN = 0x00000000, LENGTH = 4M
    RAM : ORIGIN = 0x21000000, LENGTH = 16M
}
