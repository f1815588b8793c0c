/* Synthetic profiles, for the tests of the store. */
#ifndef PROFILES_H
#define PROFILES_H

#include "../../csrc/base/bytes.h"
#include "../../csrc/generated/params.h"
#include "check.h"

#define MIN_BLOB_SIZE 88
#define MAX_BLOB_SIZE 49152

typedef struct {
    size_t size; /* 0 for none */
    uint8_t bytes[MAX_BLOB_SIZE];
} profile_blob_t;

static inline uint8_t *put_record(uint8_t *cursor, const char *tag, size_t size)
{
    memcpy(cursor, tag, 4);
    pysv_put_u32(cursor + 4, (uint32_t)size);
    return cursor + 8 + size;
}

/* Recomputes the CRC that ends a profile, a weights file or a journal entry. */
static inline void repair_checksum(uint8_t *bytes, size_t size)
{
    pysv_put_u32(bytes + size - 4, pysv_crc32(0, bytes, size - 4));
}

/* A valid container with one utterance of random bytes. `size` is rounded down to whole words. */
static inline void generate_profile(profile_blob_t *blob, size_t size)
{
    static const uint8_t header[] = {'P', 'S', 'V', 'P', PYSV_FORMAT, 0, 0, 0};
    uint8_t *cursor = blob->bytes;
    blob->size = size / 4 * 4;
    CHECK(MIN_BLOB_SIZE <= size && size <= MAX_BLOB_SIZE);
    memset(cursor, 0, blob->size);
    memcpy(cursor, header, 8);
    cursor[16] = 3; /* the method id */
    cursor[17] = PYSV_FRONT_END;
    cursor = put_record(cursor + 8, "HEAD", 24);
    uint8_t *end = put_record(cursor, "TAKE", blob->size - 68);
    for (cursor += 8; cursor < end; cursor++) {
        *cursor = (uint8_t)draw_random(256);
    }
    put_record(put_record(cursor, "SUMM", 0), "END ", 4);
    repair_checksum(blob->bytes, blob->size);
}

/* Writes the blob in chunks of random size, and commits it. */
static inline pysv_status_t store_blob(pysv_store_t *store, unsigned user,
                                       const profile_blob_t *blob)
{
    pysv_sink_t sink;
    pysv_status_t status = pysv_store_draft(store, blob->size, &sink);
    if (status != PYSV_OK) {
        return status;
    }
    for (size_t offset = 0, size; offset < blob->size; offset += size) {
        size = 1 + draw_random(blob->size - offset);
        (void)sink.write(sink.context, blob->bytes + offset, size);
    }
    return pysv_store_commit(store, user);
}

static inline bool store_contains(const pysv_store_t *store, unsigned user,
                                  const profile_blob_t *blob)
{
    pysv_profile_t profile;
    pysv_status_t status = pysv_store_profile(store, user, &profile);
    if (!blob->size) {
        return status == PYSV_NO_SUCH_USER;
    }
    return status == PYSV_OK && profile.size == blob->size &&
           !memcmp(profile.bytes, blob->bytes, blob->size);
}

#endif
