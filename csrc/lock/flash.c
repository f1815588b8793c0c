/* Access to the board's flash. Every program and erase is verified, and no range is read unless the
 * board reports it as readable. */
#include "../include/pysv.h"

bool pysv_flash_is_readable(const pysv_flash_t *flash, size_t offset, size_t size)
{
    return !flash->is_readable || flash->is_readable(flash->context, offset, size);
}

bool pysv_flash_is_page_erased(const pysv_flash_t *flash, size_t offset)
{
    if (flash->is_erased) {
        return flash->is_erased(flash->context, offset, flash->page);
    }
    if (!pysv_flash_is_readable(flash, offset, flash->page)) {
        return false;
    }
    const uint32_t erased_word = flash->erases_to_zero ? 0 : UINT32_MAX;
    const volatile uint32_t *word = (const void *)(flash->bytes + offset);
    const volatile uint32_t *end = word + flash->page / 4;
    while (word < end && *word == erased_word) {
        word++;
    }
    return word == end;
}

pysv_status_t pysv_flash_program(const pysv_flash_t *flash, size_t offset, const void *data,
                                 size_t size)
{
    const uint8_t *expected = data;
    bool is_verified = flash->program(flash->context, offset, expected, size) &&
                       pysv_flash_is_readable(flash, offset, size);
    for (size_t i = 0; is_verified && i < size; i++) {
        is_verified = flash->bytes[offset + i] == expected[i];
    }
    return is_verified ? PYSV_OK : PYSV_FLASH_FAILED;
}

pysv_status_t pysv_flash_erase(const pysv_flash_t *flash, size_t offset)
{
    bool is_verified =
        flash->erase(flash->context, offset) && pysv_flash_is_page_erased(flash, offset);
    return is_verified ? PYSV_OK : PYSV_FLASH_FAILED;
}

size_t pysv_flash_get_block_size(const pysv_flash_t *flash)
{
    return flash->unit > PYSV_PROFILE_BLOCK ? flash->unit : PYSV_PROFILE_BLOCK;
}
