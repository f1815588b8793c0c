/* Converts audio at 8, 16, 32, 44.1 or 48 kHz to 16 kHz. Any chunking gives the same bits. */
#ifndef PYSV_RESAMPLE_H
#define PYSV_RESAMPLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../generated/resample.h"

/* cffi: begin */
typedef struct {
    int32_t states_q8[12]; /* the last value before and after each section, branch by branch */
    int32_t sum_q8;        /* of the branches that have run since the last output */
    int16_t history[PYSV_INTERPOLATOR_TAPS]; /* at 44.1 kHz: the last inputs, oldest first */
    uint8_t rate_khz;                        /* rounded down */
    uint8_t branch;                          /* for the next input of the decimator */
    uint8_t phase; /* at 44.1 kHz: the last interpolation's delay, in 1/160 of a sample */
    bool is_started;
} pysv_resampler_t;

/* Returns false if `rate_hz` is not one of those rates. */
bool pysv_resampler_init(pysv_resampler_t *resampler, uint32_t rate_hz);

/* Converts until the input is exhausted or `out` has `capacity` samples. Advances *samples and
 * *count past the consumed input, and returns the output count. At 8 kHz, `capacity` is even. */
size_t pysv_resampler_process(pysv_resampler_t *resampler, const int16_t **samples, size_t *count,
                              int16_t *out, size_t capacity);
/* cffi: end */

#endif
