/* Arbitrary journal entries with valid CRCs, mounted on each flash part and then used. */
#include "../c/nor.h"
#include "../c/profiles.h"
#include "fuzz.h"

#define ENTRY_SIZE 80 /* of the extended format */

static nor_t nor;
static pysv_store_t store;
static profile_blob_t blob;

/* Mutates a valid entry, so that a short input reaches the index checks. */
static void write_mutated_entry(const uint8_t *valid_entry, input_t *input)
{
    size_t offset = read_byte(input) * 64 % store.journal.segment_size;
    offset += read_byte(input) % 3 * store.journal.segment_size;
    size_t unit_offset = offset - offset % nor.part.unit, size = offset - unit_offset + 128;
    nor_set_flags(&nor, unit_offset, pysv_round_up(size, nor.part.unit), 0);
    uint8_t *entry = memcpy(nor.cells.bytes + offset, valid_entry, ENTRY_SIZE);
    for (unsigned count = read_byte(input) % 16; count; count--) {
        unsigned index = read_byte(input) % ENTRY_SIZE;
        entry[index] = (uint8_t)read_byte(input);
    }
    repair_checksum(entry, 64);
    repair_checksum(entry, ENTRY_SIZE);
}

static void run_operation(input_t *input)
{
    unsigned opcode = read_byte(input), user = opcode / 4 % (PYSV_USERS + 1);
    pysv_profile_t profile;
    switch (opcode % 4) {
    case 0:
        generate_profile(&blob, MIN_BLOB_SIZE + read_byte(input) * 16);
        user += 16 * (read_byte(input) % (PYSV_MAX_PHRASES + 2));
        CHECK(store_blob(&store, user, &blob) != PYSV_OK || store_contains(&store, user, &blob));
        break;
    case 1:
        (void)pysv_store_delete(&store, user);
        EQUAL(pysv_store_users(&store) >> user & 1, 0);
        break;
    case 2:
        OK(pysv_store_set_failures(&store, (uint16_t)opcode));
        break;
    default:
        (void)pysv_store_profile(&store, user, &profile);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input_t input = {data, size};
    nor_part_t part = nor_parts[read_byte(&input) % COUNT(nor_parts)];
    size_t page_count = 4 + read_byte(&input) % (part.page > PYSV_MAX_SMALL_PAGE ? 3 : 13);
    pysv_flash_t flash = nor_init(&nor, page_count, part);
    uint8_t valid_entry[ENTRY_SIZE];
    OK(pysv_store_mount(&store, &flash));
    generate_profile(&blob, 200);
    OK(store_blob(&store, PYSV_PHRASE_ID(0, 1), &blob));
    memcpy(valid_entry, flash.bytes, ENTRY_SIZE);
    for (unsigned entry_count = read_byte(&input) % 8; entry_count; entry_count--) {
        write_mutated_entry(valid_entry, &input);
    }
    while (pysv_store_mount(&store, &flash) == PYSV_OK && input.size) {
        for (unsigned operation_count = read_byte(&input) % 8; operation_count; operation_count--) {
            run_operation(&input);
        }
    }
    return 0;
}
