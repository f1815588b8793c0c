/* The store's journal: a circular log whose every entry holds the whole index, so that one write
 * changes the store atomically. docs/reference/store.md specifies the layouts and the entries.
 *
 * The log is divided into segments, each of which is erased before its first entry. In the paged
 * layout a segment is a page. In the banked layout it is a bank, which also holds the profiles. */
#ifndef PYSV_JOURNAL_H
#define PYSV_JOURNAL_H

#include "../include/pysv.h"

/* The two parts of a PYSV_PHRASE_ID. */
#define PYSV_GET_USER(id) ((unsigned)(id) % 16u)
#define PYSV_GET_PHRASE(id) ((unsigned)(id) / 16u - 1u)

static inline bool pysv_journal_is_banked(const pysv_journal_t *journal)
{
    return journal->flash.page > PYSV_MAX_SMALL_PAGE;
}

/* The offset of a slot's profile in the region, in bytes. */
static inline size_t pysv_slot_get_offset(const pysv_journal_t *journal, const pysv_slot_t *slot)
{
    return slot->first_block * journal->allocation_size;
}

/* The size of a slot's profile in bytes, or 0 for a free slot. */
static inline size_t pysv_slot_get_size(const pysv_slot_t *slot)
{
    return (size_t)slot->word_count * 4;
}

/* Validates the flash geometry and loads the newest valid entry. Writes nothing. */
pysv_status_t pysv_journal_open(pysv_journal_t *journal, const pysv_flash_t *flash);

/* On success, `index` is the current index. In the banked layout, the profiles may have moved. */
pysv_status_t pysv_journal_append(pysv_journal_t *journal, const pysv_index_t *index);

/* Appends until two fully programmed entries list the profiles at their current offsets. Before
 * that, pages that an older index refers to must not be erased. */
pysv_status_t pysv_journal_sync(pysv_journal_t *journal);

/* Makes the next entry open a new segment. */
void pysv_journal_close_segment(pysv_journal_t *journal);

/* Whether the page at `offset` holds neither the journal nor a profile of the current index. */
bool pysv_journal_is_page_free(const pysv_journal_t *journal, size_t offset);

/* Banked layout: erases the bank that the next entry will open, and returns the range in it that
 * a draft may fill while leaving space for the current profiles. */
pysv_status_t pysv_journal_reserve_bank(pysv_journal_t *journal, size_t *offset, size_t *capacity);

#endif
