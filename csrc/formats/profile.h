/* Reads a profile in place. docs/reference/formats.md gives its byte layout. */
#ifndef PYSV_PROFILE_H
#define PYSV_PROFILE_H

#include "../base/records.h"

/* The sizes of the HEAD record, and of the part of a TAKE record that every method has. */
#define PYSV_HEAD_SIZE 24
#define PYSV_UTTERANCE_HEADER_SIZE 12

/* One TAKE record. */
typedef struct {
    pysv_quality_t quality;
    uint32_t fingerprint;
    bool is_adapted;  /* added by pysv_adapt, and not by enrollment */
    pysv_span_t data; /* what the method wrote; 4-byte aligned */
} pysv_enrolled_utterance_t;

/* index < profile->takes. */
pysv_enrolled_utterance_t pysv_profile_get_utterance(const pysv_profile_t *profile, unsigned index);

/* The first record with this four-letter tag, or {NULL, 0}. */
pysv_span_t pysv_profile_find_record(const pysv_profile_t *profile, const char *tag);

/* The id of the only back end that the record CALI applies to. */
uint32_t pysv_profile_get_calibration_backend_id(const pysv_profile_t *profile);

/* {NULL, 0} while the profile is still being written. */
static inline pysv_span_t pysv_profile_get_summary(const pysv_profile_t *profile)
{
    return pysv_profile_find_record(profile, "SUMM");
}

#endif
