MEMORY {
    FLASH (rx) : ORIGIN = 0x10000000, LENGTH = 2M
    RAM (rw)   : ORIGIN = 0x20000000, LENGTH = 256K
}
stack_size = 4K;
