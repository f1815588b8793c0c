#include "embedding.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../base/vector.h"
#include "../generated/params.h"

#define MANTISSA_BITS 12 /* 128 squares of this size fit 32 bits */

void pysv_embedding_average_add(pysv_embedding_average_t *average,
                                const pysv_embedding_t *embedding, uint32_t frames)
{
    int32_t weight =
        frames < PYSV_ENCODER_MAX_WEIGHT_FRAMES ? (int32_t)frames : PYSV_ENCODER_MAX_WEIGHT_FRAMES;
    for (size_t i = 0; i < PYSV_ENCODER_DIMENSIONS; i++) {
        average->sums[i] += weight * embedding->values[i];
    }
}

/* Shifts `x` so that bit `msb` becomes bit MANTISSA_BITS - 1. */
static int32_t shift_to_mantissa(int32_t x, int msb)
{
    int shift = msb + 1 - MANTISSA_BITS;
    return shift <= 0 ? x * (1 << -shift) : x >> shift;
}

int32_t pysv_embedding_average_finalize(const pysv_embedding_average_t *average,
                                        pysv_embedding_t *embedding)
{
    uint32_t bits = 1, squares = 1;
    for (size_t i = 0; i < PYSV_ENCODER_DIMENSIONS; i++) {
        bits |= (uint32_t)(average->sums[i] < 0 ? ~average->sums[i] : average->sums[i]);
    }
    int msb = pysv_find_msb(bits);
    for (size_t i = 0; i < PYSV_ENCODER_DIMENSIONS; i++) {
        int32_t value = shift_to_mantissa(average->sums[i], msb);
        squares += (uint32_t)(value * value);
    }
    int32_t length = (int32_t)pysv_sqrt(squares);
    for (size_t i = 0; i < PYSV_ENCODER_DIMENSIONS; i++) {
        int32_t value = shift_to_mantissa(average->sums[i], msb) * PYSV_ENCODER_LENGTH;
        embedding->values[i] = pysv_saturate_i8(pysv_round_divide(value, length));
    }
    return pysv_log2_q16(squares) / 2 + (msb + 1 - MANTISSA_BITS) * 65536;
}

int32_t pysv_compute_cosine_q16(const pysv_embedding_t *a, const pysv_embedding_t *b)
{
    int32_t cosine_q16 = pysv_compute_dot(a->values, b->values, PYSV_ENCODER_DIMENSIONS);
    return pysv_clamp(cosine_q16, -PYSV_SCORE_ONE, PYSV_SCORE_ONE);
}

int32_t pysv_compute_cohort_score_q16(pysv_span_t record, const pysv_embedding_t *embedding)
{
    pysv_network_t network;
    if (!pysv_network_open(&network, record)) {
        return PYSV_SCORE_ONE;
    }
    int32_t best_q16[PYSV_ENCODER_MAX_NEAREST + 1], sum_q16 = 0; /* in descending order */
    size_t width = network.projection.outputs;
    for (size_t i = 0; i < network.cohort_size; i++) {
        int32_t cosine_q16 = pysv_compute_dot(embedding->values, network.cohort + i * width, width);
        size_t rank = i < network.nearest ? i : network.nearest;
        for (; rank > 0 && best_q16[rank - 1] < cosine_q16; rank--) {
            best_q16[rank] = best_q16[rank - 1];
        }
        best_q16[rank] = cosine_q16;
    }
    for (size_t i = 0; i < network.nearest; i++) {
        sum_q16 += best_q16[i];
    }
    return pysv_clamp(pysv_round_divide(sum_q16, network.nearest), -PYSV_SCORE_ONE, PYSV_SCORE_ONE);
}
