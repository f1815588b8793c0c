MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 512K /* the ITCM */
    RAM (rw)   : ORIGIN = 0x20000000, LENGTH = 512K /* the DTCM */
}
stack_size = 4K;
storage_start = 0x21000000;
store_end = storage_start + 256K;
storage_end = storage_start + 4M;
