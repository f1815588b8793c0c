#include "profile.h"

#include "../base/bytes.h"
#include "../base/compiler.h"
#include "../generated/params.h"

PYSV_COLD PYSV_NOINLINE
static pysv_span_t find_record(const pysv_profile_t *profile, const char *tag, unsigned index)
{
    return pysv_records_find((pysv_span_t){profile->bytes, profile->size}, tag, index);
}

PYSV_COLD
pysv_span_t pysv_profile_find_record(const pysv_profile_t *profile, const char *tag)
{
    return find_record(profile, tag, 0);
}

PYSV_COLD
pysv_enrolled_utterance_t pysv_profile_get_utterance(const pysv_profile_t *profile, unsigned index)
{
    pysv_span_t record = find_record(profile, "TAKE", index);
    const uint8_t *header = record.data;
    return (pysv_enrolled_utterance_t){
        {pysv_get_aligned_u32(header), header[4], header[5], header[6]},
        pysv_get_aligned_u32(header + 8),
        header[7] != 0,
        {header + PYSV_UTTERANCE_HEADER_SIZE, record.size - PYSV_UTTERANCE_HEADER_SIZE}};
}

PYSV_COLD
uint32_t pysv_profile_get_calibration_backend_id(const pysv_profile_t *profile)
{
    /* Release 0.1.0 had one id for the extractor and the back end, and no such record. */
    pysv_span_t record = pysv_profile_find_record(profile, "CFOR");
    return record.size == 4 ? pysv_get_aligned_u32(record.data) : profile->weights_id;
}

PYSV_COLD
static pysv_status_t parse_profile(pysv_profile_t *profile)
{
    pysv_span_t head = pysv_profile_find_record(profile, "HEAD"), record;
    for (; (record = find_record(profile, "TAKE", profile->takes)).data; profile->takes++) {
        if (record.size < PYSV_UTTERANCE_HEADER_SIZE || profile->takes == PYSV_MAX_TAKES) {
            return PYSV_DAMAGED;
        }
    }
    if (head.size != PYSV_HEAD_SIZE || !profile->takes || !pysv_profile_get_summary(profile).data) {
        return PYSV_DAMAGED;
    }
    const uint8_t *fields = head.data;
    uint32_t sizes = pysv_get_aligned_u32(fields + 8);
    profile->method_id = fields[0];
    profile->options = (pysv_options_t){fields[3],
                                        fields[4],
                                        (uint16_t)sizes,
                                        (uint16_t)(sizes >> 16),
                                        pysv_get_aligned_u32(fields + 12),
                                        pysv_get_aligned_u32(fields + 16)};
    profile->weights_id = pysv_get_aligned_u32(fields + 20);
    if (fields[1] != PYSV_FRONT_END) {
        return fields[1] < PYSV_FRONT_END ? PYSV_OLDER_FRONT_END : PYSV_NEWER_FORMAT;
    }
    return fields[2] ? PYSV_FLOAT_PROFILE : PYSV_OK;
}

PYSV_COLD
pysv_status_t pysv_profile_open(pysv_profile_t *profile, const uint8_t *bytes, size_t size)
{
    pysv_zero(profile, sizeof *profile);
    profile->bytes = bytes;
    profile->size = size;
    pysv_status_t status = pysv_records_check((pysv_span_t){bytes, size}, "PSVP");
    if (status || (status = parse_profile(profile))) {
        pysv_zero(profile, sizeof *profile); /* so that it cannot be used by mistake */
    }
    return status;
}
