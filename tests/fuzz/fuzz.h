/* Helpers for the fuzz targets. bench/fuzz.py builds and runs them. */
#ifndef FUZZ_H
#define FUZZ_H

#include "../../csrc/selftest/synthetic_speech.h"
#include "../c/setups.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
    const uint8_t *data;
    size_t size;
} input_t;

/* Returns 0 after the end of the input. */
static inline unsigned read_byte(input_t *input)
{
    return input->size ? (input->size--, *input->data++) : 0;
}

static inline pysv_status_t capture_synthetic_speech(pysv_t *sv, uint32_t seed)
{
    static int16_t utterances[4][PYSV_SYNTHETIC_SAMPLES];
    static bool is_synthesized[4];
    pysv_synthetic_speech_t synthesizer = {.seed = seed + 1};
    for (size_t i = 0; i < PYSV_SYNTHETIC_SAMPLES && !is_synthesized[seed]; i++) {
        utterances[seed][i] = pysv_synthesize_sample(&synthesizer);
    }
    is_synthesized[seed] = true;
    OK(pysv_begin(sv, 16000));
    (void)pysv_push(sv, utterances[seed], PYSV_SYNTHETIC_SAMPLES);
    return pysv_end(sv);
}

/* An accept implies PYSV_OK and a score at or above the threshold. */
static inline void check_verify_invariants(pysv_t *sv, const pysv_profile_t *profile)
{
    pysv_result_t result = {.accepted = true};
    pysv_status_t status = pysv_verify(sv, profile, NULL, &result);
    CHECK(!result.accepted || (status == PYSV_OK && result.score_q16 >= result.threshold_q16));
}

#endif
