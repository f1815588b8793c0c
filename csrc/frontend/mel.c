/* Between two band centers lies a slope, where each bin's power is divided between the falling
 * triangle and the rising one. Slope s ends band s - 1 and starts band s. */
#include "mel.h"

#include <stddef.h>

#include "../base/fixed.h"
#include "../base/simd16x2.h"
#include "../generated/mel.h"
#include "fft.h"
#include "frames.h"

#define MIN_POWER_Q15 8192 /* A bin that rounds to zero may have this much power. */
#define ROUNDING_Q16 117   /* Half a step of each of the two shifts that convert log2 to dB. */
#define POWER_SHIFT 13     /* brings a band's power, below 2^45, within 32 bits */

#if PYSV_HELIUM
#include "mel_helium.h"
#else

/* max(10 log10(power * 2^exponent), 0). */
PYSV_INLINE int16_t convert_to_db_q7(uint64_t power, int32_t exponent_q16)
{
    uint32_t mantissa = (uint32_t)power;
    if (power >> 32) {
        mantissa = (uint32_t)(power >> POWER_SHIFT);
        exponent_q16 += POWER_SHIFT << 16;
    }
    mantissa = mantissa < MIN_POWER_Q15 ? MIN_POWER_Q15 : mantissa;
    int32_t log2_power_q16 = pysv_max(exponent_q16 + pysv_log2_q16(mantissa), 0);
    return (int16_t)(((uint32_t)log2_power_q16 >> 6) * PYSV_DB_PER_BIT_Q13 >> 16);
}

typedef struct {
    const uint8_t *index;     /* into bin_indices */
    const uint16_t *step_q15; /* into weight_steps_q15 */
} bin_cursor_t;

/* The power of the next `count` bins under the falling triangle; `total` gets their plain sum. This
 * is summation by parts: each running total times the decrease in weight after its bin. */
PYSV_INLINE uint64_t sum_slope_q15(const int16_t *spectrum, bin_cursor_t *bins, size_t count,
                                   uint32_t *total)
{
    const uint8_t *end = bins->index + count;
    int32_t running_total = 0;
#if PYSV_THUMB1
    /* No 64-bit product. The steps sum to at most 2^15, so the totals' high halves contribute
     * under 2^29, and their low halves under 2^31: the sum modulo 2^32 determines the latter. */
    uint32_t high_sum = 0, wrapped_sum = 0;
#else
    uint64_t sum_q15 = 0;
#endif
    do {
        pysv_simd16x2_t z = pysv_simd16x2_load(spectrum + 2 * *bins->index++);
        running_total = pysv_simd16x2_dot(z, z, running_total);
#if PYSV_THUMB1
        PYSV_REGISTER_BARRIER(running_total);
        uint32_t step = *bins->step_q15++;
        high_sum += ((uint32_t)running_total >> 16) * step;
        PYSV_REGISTER_BARRIER(high_sum);
        wrapped_sum += (uint32_t)running_total * step;
#else
        sum_q15 += (uint64_t)(uint32_t)running_total * *bins->step_q15++;
#endif
        PYSV_REGISTER_BARRIER(bins->index);
        PYSV_REGISTER_BARRIER(bins->step_q15);
    } while (bins->index != end);
    *total = (uint32_t)running_total;
#if PYSV_THUMB1
    return ((uint64_t)high_sum << 16) + (wrapped_sum - (high_sum << 16));
#else
    return sum_q15;
#endif
}

PYSV_HOT PYSV_NOINLINE static void apply_filter_bank(const int16_t *spectrum, int32_t exponent_q16,
                                                     int16_t *mel_q7)
{
    bin_cursor_t bins = {bin_indices, weight_steps_q15};
    uint64_t rising_q15 = 0;
    int band = -1;
    do {
        uint32_t total;
        size_t count = *bins.index++;
        uint64_t falling_q15 = sum_slope_q15(spectrum, &bins, count, &total);
        uint64_t band_q15 = rising_q15 + falling_q15;
        rising_q15 = ((uint64_t)total << 15) - falling_q15;
        if (band >= 0) {
            mel_q7[band] = convert_to_db_q7(band_q15, exponent_q16);
        }
    } while (++band < PYSV_BANDS);
}

#endif

void pysv_compute_mel(const int16_t *frame, int16_t *mel_q7, void *scratch)
{
    int shift = pysv_apply_window(frame, scratch);
    int32_t log2_gain_q16 = pysv_log2_q16(pysv_compute_fft(scratch)) + (shift - 20) * 65536;
    apply_filter_bank(scratch, ROUNDING_Q16 - 2 * log2_gain_q16 - 15 * 65536, mel_q7);
}
