#include "scratch.h"

pysv_status_t scratch_init(scratch_t *scratch, const pysv_flash_t *flash, size_t start)
{
    scratch->flash = flash;
    scratch->block_size = pysv_flash_get_block_size(flash);
    scratch->start = start;
    scratch->end = flash->size;
    while (scratch->end > start && pysv_flash_is_page_erased(flash, scratch->end - flash->page)) {
        scratch->end -= flash->page;
    }
    return scratch_clear(scratch, true);
}

bool scratch_write(void *context, const uint8_t *data, size_t size)
{
    scratch_t *scratch = context;
    const pysv_flash_t *flash = scratch->flash;
    const size_t block_size = scratch->block_size;
    uint8_t *block = (uint8_t *)scratch->block;
    if (size > flash->size - scratch->end) {
        return false;
    }
    for (size_t i = 0; i < size; i++) {
        block[scratch->end++ & (block_size - 1)] = data[i];
        if (!(scratch->end & (block_size - 1)) &&
            pysv_flash_program(flash, scratch->end - block_size, block, block_size) != PYSV_OK) {
            return false;
        }
    }
    return true;
}

bool scratch_flush(scratch_t *scratch)
{
    const uint8_t padding = 0xff;
    bool is_written = true;
    while (is_written && scratch->end % scratch->block_size) {
        is_written = scratch_write(scratch, &padding, 1);
    }
    return is_written;
}

const uint8_t *scratch_get_bytes(const scratch_t *scratch, size_t offset, size_t size)
{
    size_t programmed_end = scratch->end - scratch->end % scratch->block_size;
    bool is_in_range =
        offset >= scratch->start && offset <= programmed_end && size <= programmed_end - offset;
    return is_in_range && (!size || pysv_flash_is_readable(scratch->flash, offset, size))
               ? scratch->flash->bytes + offset
               : NULL;
}

void scratch_preserve(scratch_t *scratch)
{
    size_t page = scratch->flash->page;
    scratch->preserved_end = scratch->end = (scratch->end + page - 1) & ~(page - 1);
}

pysv_status_t scratch_clear(scratch_t *scratch, bool include_preserved)
{
    const pysv_flash_t *flash = scratch->flash;
    scratch->preserved_end = include_preserved ? scratch->start : scratch->preserved_end;
    for (size_t offset = scratch->preserved_end; offset < scratch->end; offset += flash->page) {
        if (pysv_flash_erase(flash, offset) != PYSV_OK) {
            return PYSV_FLASH_FAILED;
        }
    }
    for (size_t i = 0; i < sizeof scratch->block / 4; i++) {
        scratch->block[i] = 0;
    }
    scratch->end = scratch->preserved_end;
    return PYSV_OK;
}
