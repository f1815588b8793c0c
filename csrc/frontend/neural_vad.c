#include "neural_vad.h"

#include "../base/fixed.h"
#include "../base/vector.h"

#define RANGE PYSV_NEURAL_VAD_DYNAMIC_RANGE
#define CENTER (RANGE / 2)
#define GROUP_COUNT (PYSV_BANDS / PYSV_NEURAL_VAD_GROUP_BANDS)

typedef struct {
    int32_t sums_q10[PYSV_NEURAL_VAD_FIRST_UNITS];
    int8_t row_q4[PYSV_NEURAL_VAD_INPUTS]; /* each layer's input in turn; the first is the widest */
} scratch_t;

/* sum + |a - b|, for a and b of 0 to 255. */
PYSV_INLINE int32_t add_absolute_difference(int32_t sum, int32_t a, int32_t b)
{
#if PYSV_DSP
    __asm__("usada8 %0, %1, %2, %0" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#else
    return sum + pysv_abs(a - b);
#endif
}

/* The network's inputs, in half dB: the peak-normalized spectrum; for each group of bands, its
 * roughness (which indicates harmonics) and its spectral flux; and the change in peak level. */
static void compute_inputs(pysv_neural_vad_t *vad, const int16_t *mel_q7, int8_t *row)
{
    int8_t *group_inputs = row + PYSV_NEURAL_VAD_INPUTS - 1 - 2 * GROUP_COUNT;
    uint8_t *stored = vad->attenuations;

    int32_t peak_q7 = 0;
    for (unsigned band = 0; band < PYSV_BANDS; band++) {
        peak_q7 = pysv_max(peak_q7, mel_q7[band]);
    }
    group_inputs[2 * GROUP_COUNT] = pysv_saturate_i8(pysv_round_shift(peak_q7 - vad->peak_q7, 5));
    vad->peak_q7 = (int16_t)peak_q7;

    peak_q7 += 32; /* rounds the shifts below */
    int32_t lower_band = pysv_min((peak_q7 - *mel_q7) >> 6, RANGE);
    for (unsigned group = 0; group < GROUP_COUNT; group++) {
        const uint8_t *end = stored + PYSV_NEURAL_VAD_GROUP_BANDS;
        int32_t roughness = 1, flux = 1;
        do {
            int32_t attenuation = pysv_min((peak_q7 - *mel_q7++) >> 6, RANGE);
            roughness = add_absolute_difference(roughness, attenuation, lower_band);
            flux = add_absolute_difference(flux, attenuation, *stored);
            *stored++ = (uint8_t)attenuation;
            lower_band = attenuation;
        } while (stored != end);
        group_inputs[group] = pysv_saturate_i8((roughness >> 1) - CENTER);
        group_inputs[GROUP_COUNT + group] = pysv_saturate_i8((flux >> 1) - CENTER);
    }

    const uint8_t *band = vad->attenuations + 1;
    for (; band < vad->attenuations + PYSV_NEURAL_VAD_FINE_BANDS; band++) {
        *row++ = (int8_t)(CENTER - *band);
    }
    for (; row < group_inputs; band += 4) {
        *row++ = (int8_t)(CENTER - ((band[0] + band[1] + band[2] + band[3] + 2) >> 2));
    }
}

PYSV_COLD
int8_t pysv_neural_vad_process(pysv_neural_vad_t *vad, const int16_t *mel_q7, void *scratch)
{
    scratch_t *buffers = scratch;
    int8_t *row_q4 = buffers->row_q4;
    const int8_t *weights_q6 = vad_weights_q6;
    const int16_t *bias_q10 = vad_biases_q10;
    int16_t *stored_mean_q12 = vad->means_q12;
    size_t width = PYSV_NEURAL_VAD_INPUTS;

    compute_inputs(vad, mel_q7, row_q4);
    for (unsigned layer = 0; layer < sizeof vad_units; layer++) {
        size_t unit_count = vad_units[layer];
        unsigned leak_bits = vad_leak_bits[layer];
        pysv_compute_dots(row_q4, weights_q6, unit_count, width, buffers->sums_q10);
        for (size_t unit = 0; unit < unit_count; unit++) {
            int32_t sum_q10 = buffers->sums_q10[unit] + *bias_q10++;
            sum_q10 += 1 << (PYSV_NEURAL_VAD_WEIGHT_BITS - 1);
            int32_t out_q4 = pysv_clamp(sum_q10 >> PYSV_NEURAL_VAD_WEIGHT_BITS, 0, 127);
            int32_t mean_q12 = *stored_mean_q12;
            mean_q12 += (out_q4 * 256 - mean_q12) >> leak_bits;
            *stored_mean_q12++ = (int16_t)mean_q12;
            row_q4[unit] = (int8_t)out_q4;
            row_q4[unit_count + unit] = (int8_t)((mean_q12 + 128) >> 8);
        }
        weights_q6 += unit_count * width;
        width = 2 * unit_count;
    }
    int32_t logit_q10 = pysv_compute_dot(row_q4, weights_q6, width) + *bias_q10;
    return pysv_saturate_i8(pysv_round_shift(logit_q10, 7));
}
