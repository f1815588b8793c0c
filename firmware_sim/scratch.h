/* Append-only flash for the host's weights and profiles, erased when remote control ends. It is
 * separate from the lock's store, so nothing in it can open the lock. */
#ifndef SCRATCH_H
#define SCRATCH_H

#include "board.h"

typedef struct {
    const pysv_flash_t *flash;
    size_t start;         /* an offset into the flash, like the next two */
    size_t preserved_end; /* scratch_clear can keep the bytes below this */
    size_t end;           /* of the written bytes */
    size_t block_size;
    uint32_t block[PYSV_MAX_FLASH_UNIT / 4];
} scratch_t;

/* Uses the flash from offset `start` upward, and erases any data that a power cut left there. */
pysv_status_t scratch_init(scratch_t *scratch, const pysv_flash_t *flash, size_t start);

/* The `write` of a pysv_sink_t. Bytes become readable when their block is complete. */
bool scratch_write(void *scratch, const uint8_t *data, size_t size);

/* Pads to a block boundary, which makes all written bytes readable. */
bool scratch_flush(scratch_t *scratch);

/* The `size` bytes at `offset`, or NULL unless all of them are written and readable. */
const uint8_t *scratch_get_bytes(const scratch_t *scratch, size_t offset, size_t size);

/* Marks all bytes written so far as preserved. */
void scratch_preserve(scratch_t *scratch);

pysv_status_t scratch_clear(scratch_t *scratch, bool include_preserved);

#endif
