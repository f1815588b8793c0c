#include "journal.h"

#include "../base/bytes.h"

#define MAGIC UINT32_C(0x53565350) /* "PSVS" */
#define BASIC_FORMAT 1
#define EXTENDED_FORMAT 2
/* One segment to erase, the newest entry's, and the previous one, in case that entry is torn. */
#define MIN_SEGMENT_COUNT 3
#define MIN_PAGE 1024
#define MAX_PAGE 262144

/* Byte offsets in an entry. Every later format keeps the magic, the format and the first CRC. */
enum {
    FORMAT_OFFSET = 4,
    UNIT_OFFSET = 6,
    PAGE_OFFSET = 8,
    PAGE_COUNT_OFFSET = 10,
    SEQUENCE_OFFSET = 12,
    FAILURES_OFFSET = 16,
    NEXT_PAGE_OFFSET = 18,
    SLOTS_OFFSET = 20,
    CRC_OFFSET = 60,
    BASIC_SIZE = 64,
    PHRASE_IDS_OFFSET = 64,
    WEAR_DEBT_OFFSET = 74,
    EXTENDED_CRC_OFFSET = 76,
    EXTENDED_SIZE = 80
};

/* ---- Geometry ---- */

static bool is_power_of_two_in_range(size_t value, size_t min, size_t max)
{
    return min <= value && value <= max && !(value & (value - 1));
}

static pysv_status_t init_geometry(pysv_journal_t *journal, const pysv_flash_t *flash)
{
    if (!flash->bytes || !flash->size || !flash->program || !flash->erase) {
        return PYSV_NO_FLASH;
    }
    if (!is_power_of_two_in_range(flash->unit, 4, PYSV_MAX_FLASH_UNIT) ||
        !is_power_of_two_in_range(flash->page, MIN_PAGE, MAX_PAGE) || flash->size % flash->page) {
        return PYSV_BAD_FLASH;
    }
    const size_t page_count = flash->size / flash->page;
    size_t segment_count = MIN_SEGMENT_COUNT, min_page_count = MIN_SEGMENT_COUNT;
    *journal = (pysv_journal_t){.flash = *flash};
    if (pysv_journal_is_banked(journal)) {
        journal->segment_size = page_count / MIN_SEGMENT_COUNT * flash->page;
        journal->log_size = PYSV_BANK_LOG_SIZE;
        journal->allocation_size = PYSV_BANK_ALLOCATION_SIZE;
    } else {
        journal->segment_size = journal->log_size = journal->allocation_size = flash->page;
        segment_count = page_count / 8 > segment_count ? page_count / 8 : segment_count;
        min_page_count++;
    }
    journal->end = journal->newest_offset = segment_count * journal->segment_size;
    if (page_count < min_page_count || flash->size / journal->allocation_size > UINT16_MAX) {
        return PYSV_BAD_FLASH;
    }
    return (uintptr_t)flash->bytes % 4 ? PYSV_BAD_MEMORY : PYSV_OK;
}

/* Entries start at multiples of this. */
static size_t get_entry_alignment(const pysv_journal_t *journal)
{
    return pysv_round_up(BASIC_SIZE, journal->flash.unit);
}

/* The entry's 16-bit page field: bytes in the paged layout, kB in the banked layout. */
static uint16_t encode_page_size(const pysv_journal_t *journal)
{
    return (uint16_t)(journal->flash.page / (pysv_journal_is_banked(journal) ? 1024 : 1));
}

static size_t get_segment_start(const pysv_journal_t *journal, size_t offset)
{
    return offset - offset % journal->segment_size;
}

/* Whether an entry of `size` bytes at `offset` ends within its segment's log. */
static bool fits_in_log(const pysv_journal_t *journal, size_t offset, size_t size)
{
    return offset % journal->segment_size + size <= journal->log_size;
}

static size_t get_profile_extent(const pysv_journal_t *journal, const pysv_slot_t *slot)
{
    return pysv_round_up(pysv_slot_get_size(slot), journal->allocation_size);
}

static size_t sum_profile_extents(const pysv_journal_t *journal)
{
    size_t total_size = 0;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        total_size += get_profile_extent(journal, &journal->index.slots[i]);
    }
    return total_size;
}

bool pysv_journal_is_page_free(const pysv_journal_t *journal, size_t offset)
{
    if (pysv_journal_is_banked(journal)) {
        return journal->newest_offset == journal->end ||
               offset - get_segment_start(journal, journal->newest_offset) >= journal->segment_size;
    }
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        const pysv_slot_t *slot = &journal->index.slots[i];
        if (offset - pysv_slot_get_offset(journal, slot) < pysv_slot_get_size(slot)) {
            return false;
        }
    }
    return offset >= journal->end;
}

/* ---- Reading ---- */

/* Whether the `size` bytes at `offset` are readable, begin with the magic and end in their CRC. */
static bool has_valid_crc(const pysv_journal_t *journal, size_t offset, size_t size)
{
    const uint8_t *entry = journal->flash.bytes + offset;
    return fits_in_log(journal, offset, size) &&
           pysv_flash_is_readable(&journal->flash, offset, size) && pysv_get_u32(entry) == MAGIC &&
           pysv_get_u32(entry + size - 4) == pysv_crc32(0, entry, size - 4);
}

/* Makes the entry at `offset` the newest, if it is valid and has the latest sequence number. */
static pysv_status_t scan_entry(pysv_journal_t *journal, size_t offset)
{
    const pysv_flash_t *flash = &journal->flash;
    const uint8_t *entry = flash->bytes + offset;
    if (!has_valid_crc(journal, offset, BASIC_SIZE)) {
        return PYSV_OK;
    }
    const uint16_t format = pysv_get_u16(entry + FORMAT_OFFSET);
    if (format > EXTENDED_FORMAT) {
        return PYSV_NEWER_FORMAT;
    }
    if (pysv_get_u16(entry + UNIT_OFFSET) != flash->unit ||
        pysv_get_u16(entry + PAGE_OFFSET) != encode_page_size(journal) ||
        pysv_get_u16(entry + PAGE_COUNT_OFFSET) != flash->size / flash->page) {
        return PYSV_OTHER_FLASH;
    }
    const uint32_t sequence = pysv_get_u32(entry + SEQUENCE_OFFSET);
    if ((journal->newest_offset == journal->end || sequence - journal->sequence <= INT32_MAX) &&
        (format != EXTENDED_FORMAT || has_valid_crc(journal, offset, EXTENDED_SIZE))) {
        journal->sequence = sequence;
        journal->newest_offset = offset;
    }
    return PYSV_OK;
}

static void decode_index(pysv_index_t *index, const uint8_t *entry)
{
    const bool is_extended = pysv_get_u16(entry + FORMAT_OFFSET) == EXTENDED_FORMAT;
    index->failures = pysv_get_u16(entry + FAILURES_OFFSET);
    index->next_page = pysv_get_u16(entry + NEXT_PAGE_OFFSET);
    index->wear_debt = is_extended ? pysv_get_u16(entry + WEAR_DEBT_OFFSET) : 0;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        pysv_slot_t *slot = &index->slots[i];
        slot->first_block = pysv_get_u16(entry + SLOTS_OFFSET + 4 * i);
        slot->word_count = pysv_get_u16(entry + SLOTS_OFFSET + 4 * i + 2);
        slot->phrase_id =
            is_extended ? entry[PHRASE_IDS_OFFSET + i] : (uint8_t)PYSV_PHRASE_ID(i, 0);
    }
}

/* Whether every profile of the index has a valid id and lies in the area for profiles. */
static bool is_index_valid(const pysv_journal_t *journal)
{
    size_t start = journal->end, end = journal->flash.size;
    if (pysv_journal_is_banked(journal)) {
        start = get_segment_start(journal, journal->newest_offset) + journal->log_size;
        end = start - journal->log_size + journal->segment_size;
    }
    bool is_valid = sum_profile_extents(journal) <= end - start;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        const pysv_slot_t *slot = &journal->index.slots[i];
        size_t offset = pysv_slot_get_offset(journal, slot), size = pysv_slot_get_size(slot);
        is_valid &= !size || (start <= offset && offset <= end && size <= end - offset &&
                              PYSV_GET_USER(slot->phrase_id) < PYSV_USERS &&
                              PYSV_GET_PHRASE(slot->phrase_id) < PYSV_MAX_PHRASES);
    }
    return is_valid;
}

pysv_status_t pysv_journal_open(pysv_journal_t *journal, const pysv_flash_t *flash)
{
    pysv_status_t status = init_geometry(journal, flash);
    for (size_t offset = 0; status == PYSV_OK && offset < journal->end;
         offset += get_entry_alignment(journal)) {
        status = scan_entry(journal, offset);
    }
    if (status != PYSV_OK || journal->newest_offset == journal->end) {
        return status;
    }
    /* A power cut may have left the next entry partly programmed, so that it reads as erased now
     * and as valid later. Continue in a new segment, and skip that entry's sequence number. */
    journal->next_offset =
        get_segment_start(journal, journal->newest_offset) + journal->segment_size;
    journal->sequence++;
    decode_index(&journal->index, flash->bytes + journal->newest_offset);
    return is_index_valid(journal) ? PYSV_OK : PYSV_DAMAGED;
}

/* ---- Writing ---- */

/* The basic format is written whenever it can hold the index, since release 0.1 reads only that. */
static bool needs_extended_format(const pysv_journal_t *journal, const pysv_index_t *index)
{
    bool is_extended = pysv_journal_is_banked(journal) || index->wear_debt;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        is_extended |=
            index->slots[i].word_count && index->slots[i].phrase_id != PYSV_PHRASE_ID(i, 0);
    }
    return is_extended;
}

static void encode_entry(const pysv_journal_t *journal, const pysv_index_t *index, uint8_t *entry)
{
    const pysv_flash_t *flash = &journal->flash;
    const bool is_extended = needs_extended_format(journal, index);
    pysv_put_u32(entry, MAGIC);
    pysv_put_u16(entry + FORMAT_OFFSET, is_extended ? EXTENDED_FORMAT : BASIC_FORMAT);
    pysv_put_u16(entry + UNIT_OFFSET, (uint16_t)flash->unit);
    pysv_put_u16(entry + PAGE_OFFSET, encode_page_size(journal));
    pysv_put_u16(entry + PAGE_COUNT_OFFSET, (uint16_t)(flash->size / flash->page));
    pysv_put_u32(entry + SEQUENCE_OFFSET, journal->sequence);
    pysv_put_u16(entry + FAILURES_OFFSET, index->failures);
    pysv_put_u16(entry + NEXT_PAGE_OFFSET, index->next_page);
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        pysv_put_u16(entry + SLOTS_OFFSET + 4 * i, index->slots[i].first_block);
        pysv_put_u16(entry + SLOTS_OFFSET + 4 * i + 2, index->slots[i].word_count);
        entry[PHRASE_IDS_OFFSET + i] = is_extended ? index->slots[i].phrase_id : 0;
    }
    pysv_put_u32(entry + CRC_OFFSET, pysv_crc32(0, entry, CRC_OFFSET));
    if (is_extended) {
        pysv_put_u16(entry + WEAR_DEBT_OFFSET, index->wear_debt);
        pysv_put_u32(entry + EXTENDED_CRC_OFFSET, pysv_crc32(0, entry, EXTENDED_CRC_OFFSET));
    }
}

void pysv_journal_close_segment(pysv_journal_t *journal)
{
    size_t offset = get_segment_start(journal, journal->next_offset + journal->segment_size - 1);
    /* Failed writes can wrap around to the newest entry's segment, which must be skipped. */
    while (offset == journal->end || journal->newest_offset - offset < journal->segment_size) {
        offset = offset == journal->end ? 0 : offset + journal->segment_size;
    }
    journal->next_offset = offset;
}

static pysv_status_t erase_next_segment(const pysv_journal_t *journal)
{
    pysv_status_t status = PYSV_OK;
    for (size_t i = 0; status == PYSV_OK && i < journal->segment_size; i += journal->flash.page) {
        status = pysv_flash_erase(&journal->flash, journal->next_offset + i);
    }
    return status;
}

pysv_status_t pysv_journal_reserve_bank(pysv_journal_t *journal, size_t *offset, size_t *capacity)
{
    *capacity = journal->segment_size - journal->log_size - sum_profile_extents(journal);
    if (!*capacity) {
        return PYSV_NO_ROOM;
    }
    pysv_journal_close_segment(journal);
    *offset = journal->next_offset + journal->log_size;
    pysv_status_t status = erase_next_segment(journal);
    journal->next_offset += status == PYSV_OK ? 0 : journal->segment_size;
    return status;
}

/* Copies a slot's profile to `destination` through `buffer`. An unreadable block is copied as
 * zeros, so that one damaged profile does not prevent the others from moving. */
static pysv_status_t move_profile(const pysv_journal_t *journal, pysv_slot_t *slot,
                                  size_t destination, uint32_t *buffer)
{
    const pysv_flash_t *flash = &journal->flash;
    const size_t source = pysv_slot_get_offset(journal, slot);
    const size_t size = pysv_round_up(pysv_slot_get_size(slot), flash->unit);
    const size_t block_size = pysv_flash_get_block_size(flash);
    pysv_status_t status = PYSV_OK;
    for (size_t i = 0; status == PYSV_OK && i < size; i += block_size) {
        size_t count = size - i < block_size ? size - i : block_size;
        pysv_zero(buffer, count);
        if (pysv_flash_is_readable(flash, source + i, count)) {
            pysv_copy(buffer, flash->bytes + source + i, count);
        }
        status = pysv_flash_program(flash, destination + i, buffer, count);
    }
    slot->first_block = (uint16_t)(destination / journal->allocation_size);
    return status;
}

/* Banked layout: packs the profiles of `index` into the bank at next_offset, after the draft if the
 * index refers to one there. Without a draft, the bank is erased first. */
static pysv_status_t fill_next_bank(pysv_journal_t *journal, pysv_index_t *index, uint32_t *buffer)
{
    const size_t start = journal->next_offset + journal->log_size;
    const pysv_slot_t *draft = NULL;
    for (unsigned i = 0; i < PYSV_MAX_PROFILES; i++) {
        const pysv_slot_t *slot = &index->slots[i];
        draft = slot->word_count && pysv_slot_get_offset(journal, slot) == start ? slot : draft;
    }
    size_t destination = draft ? start + get_profile_extent(journal, draft) : start;
    pysv_status_t status = draft ? PYSV_OK : erase_next_segment(journal);
    for (unsigned i = 0; status == PYSV_OK && i < PYSV_MAX_PROFILES; i++) {
        pysv_slot_t *slot = &index->slots[i];
        if (slot->word_count && slot != draft) {
            status = move_profile(journal, slot, destination, buffer);
            destination += get_profile_extent(journal, slot);
        }
    }
    journal->redundancy = 0;
    return status;
}

pysv_status_t pysv_journal_append(pysv_journal_t *journal, const pysv_index_t *index)
{
    uint32_t buffer[PYSV_MAX_FLASH_UNIT / 4];
    pysv_index_t new_index = *index;
    const size_t size =
        pysv_round_up(needs_extended_format(journal, index) ? EXTENDED_SIZE : BASIC_SIZE,
                      get_entry_alignment(journal));
    pysv_status_t status = PYSV_OK;
    if (journal->next_offset % journal->segment_size == 0 ||
        !fits_in_log(journal, journal->next_offset, size)) {
        pysv_journal_close_segment(journal);
        status = pysv_journal_is_banked(journal) ? fill_next_bank(journal, &new_index, buffer)
                                                 : erase_next_segment(journal);
    }
    if (status == PYSV_OK) {
        journal->sequence++;
        pysv_zero(buffer, sizeof buffer);
        encode_entry(journal, &new_index, (uint8_t *)buffer);
        status = pysv_flash_program(&journal->flash, journal->next_offset, buffer, size);
    }
    if (status != PYSV_OK) {
        journal->next_offset =
            get_segment_start(journal, journal->next_offset) + journal->segment_size;
        return status;
    }
    journal->index = new_index;
    journal->newest_offset = journal->next_offset;
    journal->next_offset += size;
    journal->redundancy = journal->redundancy ? 2 : 1;
    return PYSV_OK;
}

pysv_status_t pysv_journal_sync(pysv_journal_t *journal)
{
    pysv_status_t status = PYSV_OK;
    while (status == PYSV_OK && journal->redundancy < 2) {
        status = pysv_journal_append(journal, &journal->index);
    }
    return status;
}
