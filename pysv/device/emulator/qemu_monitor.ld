MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 512K
    RAM (rw)   : ORIGIN = 0x20000000, LENGTH = 512K
}
stack_size = 4K;
