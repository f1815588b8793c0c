/* Polyphase all-pass filters and a fractional-delay interpolator, which pysv/tables/resample.py
 * designs. No value between two sections exceeds 16 times full scale, so differences stay within
 * 2^28. */
#include "resample.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../base/simd16x2.h"

#define TAPS PYSV_INTERPOLATOR_TAPS
#define PHASES_PER_ROW (PYSV_INTERPOLATOR_UP / PYSV_INTERPOLATOR_INTERVALS)

PYSV_COLD
bool pysv_resampler_init(pysv_resampler_t *resampler, uint32_t rate_hz)
{
    static const uint16_t rates_hz[] = {8000, 16000, 32000, 44100, 48000};
    pysv_zero(resampler, sizeof *resampler);
    for (size_t i = 0; i < sizeof rates_hz / sizeof *rates_hz; i++) {
        if (rate_hz == rates_hz[i]) {
            resampler->rate_khz = (uint8_t)(rate_hz / 1000);
        }
    }
    return resampler->rate_khz != 0;
}

/* Rounded down; factor_q15 is not negative. */
PYSV_INLINE int32_t multiply_q15(int32_t x, int32_t factor_q15)
{
#if PYSV_THUMB1
    return (x >> 16) * 2 * factor_q15 + ((x & 0xffff) * factor_q15 >> 15);
#elif PYSV_DSP
    __asm__("smulwb %0, %1, %2" : "=r"(x) : "r"(2 * x), "r"(factor_q15));
    return x;
#else
    return (int32_t)((int64_t)(2 * x) * (factor_q15 * 65536) >> 32);
#endif
}

/* Filters one sample by one branch: of 3 sections for the factor 3, or of 4 for the factor 2. */
PYSV_NOINLINE static int32_t run_branch(pysv_resampler_t *resampler, int32_t x_q8, size_t branch)
{
    bool is_factor_3 = resampler->rate_khz > 32;
    size_t section_count = is_factor_3 ? 3 : 4;
    const uint16_t *a_q15 = (is_factor_3 ? by_3_q15 : by_2_q15) + section_count * branch;
    int32_t *state_q8 = resampler->states_q8 + (section_count + 1) * branch;
    int32_t previous_input_q8 = *state_q8;
    do {
        int32_t previous_output_q8 = state_q8[1];
        *state_q8++ = x_q8;
        x_q8 = previous_input_q8 + multiply_q15(x_q8 - previous_output_q8, *a_q15++);
        previous_input_q8 = previous_output_q8;
    } while (--section_count);
    return *state_q8 = x_q8;
}

/* Shifts `sample` into the interpolator's history. */
PYSV_INLINE void push_history(int16_t *history, int16_t sample)
{
    for (int i = TAPS - 1; i >= 0; i--) {
        int16_t older = history[i];
        history[i] = sample;
        sample = older;
    }
}

/* The signal `phase` / 160 samples before history[TAPS / 2], in Q8: a linear interpolation between
 * the outputs of two fractional-delay filters. The magnitudes of a filter's taps sum to under 2. */
PYSV_INLINE int32_t interpolate_q8(const int16_t *history, unsigned phase)
{
    const int16_t *taps_q14 = interpolator_q14 + phase / PHASES_PER_ROW * TAPS;
    int32_t near_q14 = 0, far_q14 = 0, weight = (int32_t)(phase % PHASES_PER_ROW);
    for (int i = 0; i < TAPS; i += 2) {
        pysv_simd16x2_t pair = pysv_simd16x2_load(history + i);
        near_q14 = pysv_simd16x2_dot(pair, pysv_simd16x2_load(taps_q14 + i), near_q14);
        far_q14 = pysv_simd16x2_dot(pair, pysv_simd16x2_load(taps_q14 + TAPS + i), far_q14);
    }
    return (near_q14 >> 6) + ((far_q14 - near_q14) >> 6) * weight / PHASES_PER_ROW;
}

/* Filters one sample at 8, 32 or 48 kHz to at most two outputs. Returns the end of the outputs. */
PYSV_INLINE int16_t *filter_sample(pysv_resampler_t *resampler, int32_t x_q8, int16_t *out)
{
    bool is_upsampling = resampler->rate_khz == 8;
    do {
        size_t branch = resampler->branch;
        int32_t y_q8 = run_branch(resampler, x_q8, branch);
        if (is_upsampling) {
            resampler->branch = !branch;
        } else if (branch) {
            resampler->branch = (uint8_t)(branch - 1);
            resampler->sum_q8 += y_q8;
            break;
        } else {
            bool is_factor_2 = resampler->rate_khz == 32;
            y_q8 = multiply_q15(resampler->sum_q8 + y_q8, is_factor_2 ? 16384 : 10923);
            resampler->branch = is_factor_2 ? 1 : 2;
            resampler->sum_q8 = 0;
        }
        *out++ = pysv_saturate_i16((y_q8 + 128) >> 8);
    } while (is_upsampling && resampler->branch);
    return out;
}

/* Sets the steady state for a constant `sample`, so that a DC offset causes no transient. */
PYSV_INLINE void start_filters(pysv_resampler_t *resampler, int16_t sample)
{
    for (size_t i = 0; i < sizeof resampler->states_q8 / sizeof(int32_t); i++) {
        resampler->states_q8[i] = sample * 256;
        resampler->history[i / 2] = sample;
    }
    resampler->branch = (uint8_t)(resampler->rate_khz / 20); /* 0, 1, 2, 2 by rate */
    resampler->is_started = true;
}

PYSV_COLD
size_t pysv_resampler_process(pysv_resampler_t *resampler, const int16_t **samples, size_t *count,
                              int16_t *out, size_t capacity)
{
    const int16_t *in = *samples;
    size_t remaining = *count;
    int16_t *next = out;
    if (resampler->rate_khz == 16 && remaining) {
        size_t length = remaining < capacity ? remaining : capacity;
        pysv_copy(out, in, length * sizeof *in);
        *samples = in + length;
        *count = remaining - length;
        return length;
    }
    for (; remaining && next < out + capacity; remaining--, in++) {
        if (!resampler->is_started) {
            start_filters(resampler, *in);
        }
        /* At 44.1 kHz, an input gives one or two samples at 48 kHz. */
        bool is_fractional = resampler->rate_khz == 44;
        unsigned phase = resampler->phase;
        if (is_fractional) {
            push_history(resampler->history, *in);
            phase += PYSV_INTERPOLATOR_UP;
        }
        do {
            int32_t x_q8 = *in * 256;
            if (is_fractional) {
                phase -= PYSV_INTERPOLATOR_DOWN;
                resampler->phase = (uint8_t)phase;
                x_q8 = interpolate_q8(resampler->history, phase);
            }
            next = filter_sample(resampler, x_q8, next);
        } while (phase >= PYSV_INTERPOLATOR_DOWN);
    }
    *samples = in;
    *count = remaining;
    return (size_t)(next - out);
}
