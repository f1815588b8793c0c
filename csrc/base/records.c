#include "records.h"

#include "../generated/params.h"
#include "bytes.h"
#include "compiler.h"

PYSV_COLD
static bool has_tag(const uint8_t *bytes, const char *tag)
{
    return pysv_get_u32(bytes) == pysv_get_u32((const uint8_t *)tag);
}

PYSV_COLD
pysv_status_t pysv_records_check(pysv_span_t file, const char *magic)
{
    if (!file.data || file.size < 4 || !has_tag(file.data, magic)) {
        return PYSV_NOT_A_PROFILE;
    }
    if ((uintptr_t)file.data % 4) {
        return PYSV_BAD_MEMORY;
    }
    if (file.size < PYSV_RECORD_HEADER_SIZE + PYSV_RECORD_TRAILER_SIZE || file.size % 4) {
        return PYSV_DAMAGED;
    }
    if (pysv_get_u32(file.data + 4) > PYSV_FORMAT) {
        return PYSV_NEWER_FORMAT;
    }
    size_t end = file.size - PYSV_RECORD_TRAILER_SIZE;
    if (!has_tag(file.data + end, "END ") || pysv_get_u32(file.data + end + 4) != 4 ||
        pysv_crc32(0, file.data, file.size - 4) != pysv_get_u32(file.data + file.size - 4)) {
        return PYSV_DAMAGED;
    }
    for (size_t offset = PYSV_RECORD_HEADER_SIZE; offset < end;) {
        uint32_t size = pysv_get_u32(file.data + offset + 4);
        offset += PYSV_RECORD_HEADER_SIZE;
        if (offset > end || size > end - offset) {
            return PYSV_DAMAGED;
        }
        offset += pysv_round_up(size, 4);
    }
    return PYSV_OK;
}

PYSV_COLD
pysv_span_t pysv_records_find(pysv_span_t file, const char *tag, unsigned index)
{
    for (size_t offset = PYSV_RECORD_HEADER_SIZE; offset < file.size;) {
        pysv_span_t record = {file.data + offset + PYSV_RECORD_HEADER_SIZE,
                              pysv_get_u32(file.data + offset + 4)};
        if (has_tag(file.data + offset, tag) && index-- == 0) {
            return record;
        }
        offset += PYSV_RECORD_HEADER_SIZE + pysv_round_up(record.size, 4);
    }
    return (pysv_span_t){NULL, 0};
}
