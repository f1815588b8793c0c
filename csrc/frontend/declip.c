#include "declip.h"

#include <stdbool.h>

#include "../base/fixed.h"
#include "../base/simd16x2.h"
#include "../generated/declip.h"
#include "mel.h"

#define DB_PER_BIT_Q7 771 /* 6.02 dB */

typedef struct {
    int32_t min, max;
} range_t;

/* may_be_clipped is a fast test of BLOCK_SAMPLES samples, with no false negatives. */
#if PYSV_HELIUM
#include <arm_mve.h>

#define BLOCK_SAMPLES 64

PYSV_INLINE bool may_be_clipped(const int16_t *x)
{
    uint16_t magnitude = 0;
    PYSV_REPEAT(i, 8, {
        int16x8_t samples = vldrhq_s16(x + 8 * i);
        magnitude = vmaxavq_p_s16(magnitude, samples, vcmpeqq_s16(samples, vrev32q_s16(samples)));
    });
    return magnitude >= PYSV_DECLIP_MIN_CLIP_LEVEL;
}
#else

#define BLOCK_SAMPLES 8

PYSV_INLINE bool may_be_clipped(const int16_t *x)
{
#if PYSV_DSP
    PYSV_REPEAT(i, 4, {
        uint32_t pair = (uint32_t)pysv_load_word(x + 2 * i);
        if (pair == (pair << 16 | pair >> 16)) {
            return true;
        }
    });
#else
    PYSV_REPEAT(i, 4, if (x[2 * i] == x[2 * i + 1]) { return true; });
#endif
    return false;
}
#endif

PYSV_INLINE range_t find_range(const int16_t *frame)
{
    range_t range = {INT16_MAX, INT16_MIN};
    for (int32_t i = 0; i < PYSV_FRAME; i++) {
        range.min = pysv_min(range.min, frame[i]);
        range.max = pysv_max(range.max, frame[i]);
    }
    return range;
}

/* Whether samples 2k and 2k + 1 both equal the frame's minimum or maximum, for some k. Few frames
 * have an equal pair above the minimum clip level, so `range` is computed only for those. */
PYSV_INLINE bool detect_clipping(const int16_t *frame, range_t *range)
{
    const int16_t *block = frame;
    bool has_range = false;
    do {
        PYSV_REGISTER_BARRIER(block);
        if (!may_be_clipped(block)) {
            continue;
        }
        for (const int16_t *x = block; x != block + BLOCK_SAMPLES; x += 2) {
            if (x[0] == x[1] && pysv_abs(x[0]) >= PYSV_DECLIP_MIN_CLIP_LEVEL) {
                if (!has_range) {
                    *range = find_range(frame);
                    has_range = true;
                }
                if (x[0] == range->min || x[0] == range->max) {
                    return true;
                }
            }
        }
    } while ((block += BLOCK_SAMPLES) != frame + PYSV_FRAME);
    return false;
}

/* Replaces x[1] to x[n - 1] with the cubic Hermite spline from x[0] to `right`, clamped to
 * `bounds`. `right` and `after_right` are within 2^14 and n <= 32, so the products fit. */
PYSV_COLD
static void interpolate_run(int16_t *x, int32_t n, int32_t right, int32_t after_right,
                            range_t bounds)
{
    int32_t left = x[0], left_slope = left - x[-1], right_slope = after_right - right;
    for (int32_t j = 1; j < n; j++) {
        int32_t value_term = (right - left) * j * j * (3 * n - 2 * j) / n;
        int32_t slope_term = j * (n - j) * ((n - j) * left_slope - j * right_slope);
        int32_t value = left + pysv_round_divide(value_term + slope_term, n * n);
        x[j] = (int16_t)pysv_clamp(value, bounds.min, bounds.max);
    }
}

/* Interpolates each clipped run, and divides the frame by 2^shift so that a peak can double. */
PYSV_COLD
static PYSV_NOINLINE void declip_frame(int16_t *x, range_t range, int shift)
{
    for (int32_t first = 0, end; first < PYSV_FRAME; first = end) {
        int32_t value = x[first];
        bool is_clipped = value == range.min || value == range.max;
        /* Rounded outward, so that scaling back and clamping restores the clip level. */
        int32_t scaled = (value + (value == range.max ? shift : 0)) >> shift;
        end = first;
        do {
            x[end++] = (int16_t)scaled;
        } while (is_clipped && end < PYSV_FRAME && x[end] == value);
        bool has_neighbors = first >= 2 && end + 2 <= PYSV_FRAME;
        if (is_clipped && has_neighbors && end - first <= PYSV_DECLIP_MAX_RUN_LENGTH) {
            range_t bounds = {scaled - pysv_abs(scaled), scaled};
            if (value == range.max) {
                bounds = (range_t){scaled, pysv_min(scaled + pysv_abs(scaled), INT16_MAX)};
            }
            interpolate_run(x + first - 1, end - first + 1, x[end] >> shift, x[end + 1] >> shift,
                            bounds);
        }
    }
}

PYSV_COLD
void pysv_compute_declipped_mel(int16_t *frame, int16_t *mel_q7, void *scratch)
{
    range_t range = {0, 0};
    if (!detect_clipping(frame, &range)) {
        pysv_compute_mel(frame, mel_q7, scratch);
        return;
    }
    int shift = pysv_max(range.max, -range.min) >= 1 << 14;
    declip_frame(frame, range, shift);
    pysv_compute_mel(frame, mel_q7, scratch);
    for (int32_t band = 0; band < PYSV_BANDS; band++) {
        mel_q7[band] = (int16_t)(mel_q7[band] + shift * DB_PER_BIT_Q7);
    }
    for (int32_t i = 0; i < PYSV_FRAME; i++) {
        frame[i] = (int16_t)pysv_clamp(frame[i] * (1 << shift), range.min, range.max);
    }
}
