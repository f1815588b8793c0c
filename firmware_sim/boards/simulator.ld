/* All of this lies in the DDR of QEMU's mps3-an547. Unicorn maps memory at any address. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x60000000, LENGTH = 8M
    RAM (rw)   : ORIGIN = 0x61000000, LENGTH = 32M
}
stack_size = 64K;
storage_start = 0x64000000;
store_end = storage_start + 256K;
storage_end = storage_start + 8M;
