#include "map_adaptation.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../base/vector.h"
#include "exponential.h"

#define WIDTH PYSV_MAP_WIDTH
#define CODEWORD_COUNT PYSV_MAP_CODEWORD_COUNT
#define COHORT_COUNT PYSV_MAP_COHORT_COUNT

void pysv_map_project_frame(const pysv_background_t *background, const int8_t *spectrum,
                            int8_t *row)
{
    int8_t shape[PYSV_BANDS] PYSV_ALIGNED;
    int32_t sums_q7[WIDTH], peak = INT8_MIN;
    for (size_t band = 0; band < PYSV_BANDS; band++) {
        peak = pysv_max(peak, spectrum[band]);
    }
    for (size_t band = 0; band < PYSV_BANDS; band++) {
        shape[band] = (int8_t)pysv_max(spectrum[band] - peak, -PYSV_MAP_DYNAMIC_RANGE);
    }
    pysv_compute_dots(shape, (const int8_t *)background->projection_q7, WIDTH, PYSV_BANDS, sums_q7);
    for (size_t i = 0; i < WIDTH; i++) {
        row[i] = pysv_saturate_i8(pysv_round_shift(sums_q7[i], 7) - background->center[i]);
    }
}

/* Adds one row to each nearby codeword's statistics, weighted by its posterior. */
static void accumulate_row(pysv_map_accumulator_t *accumulator, const pysv_background_t *background,
                           const int8_t *row, uint32_t *values)
{
    uint32_t min_distance = UINT32_MAX, total_q12 = 0;
    pysv_compute_squared_distances(row, (const int8_t *)background->codewords, CODEWORD_COUNT,
                                   WIDTH, values);
    for (size_t codeword = 0; codeword < CODEWORD_COUNT; codeword++) {
        values[codeword] += (uint32_t)background->distance_offsets_q5[codeword]
                            << (PYSV_MAP_HALF_LIFE_BITS - 5);
        min_distance = values[codeword] < min_distance ? values[codeword] : min_distance;
    }
    for (size_t codeword = 0; codeword < CODEWORD_COUNT; codeword++) {
        uint32_t excess_q6 = (values[codeword] - min_distance) >> (PYSV_MAP_HALF_LIFE_BITS - 6);
        values[codeword] = excess_q6 < PYSV_MAP_PRUNING_BEAM * 64 ? pysv_exp2_q12(excess_q6) : 0;
        total_q12 += values[codeword];
    }
    uint32_t inverse_q18 = (1u << 30) / total_q12;
    for (size_t codeword = 0; codeword < CODEWORD_COUNT; codeword++) {
        int32_t posterior_q10 = (int32_t)(values[codeword] * inverse_q18 >> 20);
        if (posterior_q10) {
            int16_t *sums_q3 = accumulator->as.residuals_q3[codeword];
            accumulator->occupancy_q7[codeword] += (uint16_t)pysv_round_shift(posterior_q10, 3);
            for (size_t i = 0; i < WIDTH; i++) {
                int32_t residual_q10 =
                    posterior_q10 * (row[i] - background->codewords[codeword][i]);
                sums_q3[i] = pysv_saturate_i16(sums_q3[i] + pysv_round_shift(residual_q10, 7));
            }
        }
    }
}

/* Updates dimension `i` of the mean, and subtracts it from these rows and the earlier ones. */
PYSV_COLD
static void update_mean(pysv_map_accumulator_t *accumulator, int8_t *rows, size_t size, size_t i)
{
    for (size_t offset = i; offset < size; offset += WIDTH) {
        accumulator->row_sums[i] += rows[offset];
    }
    int32_t mean = pysv_round_divide(accumulator->row_sums[i], accumulator->rows);
    for (size_t offset = i; offset < size; offset += WIDTH) {
        rows[offset] = pysv_saturate_i8(rows[offset] - mean);
    }
    for (size_t codeword = 0; codeword < CODEWORD_COUNT; codeword++) {
        int16_t *sum_q3 = &accumulator->as.residuals_q3[codeword][i];
        int32_t mean_shift_q7 = accumulator->occupancy_q7[codeword] * (mean - accumulator->mean[i]);
        *sum_q3 = pysv_saturate_i16(*sum_q3 - pysv_round_shift(mean_shift_q7, 4));
    }
    accumulator->mean[i] = (int8_t)mean;
}

void pysv_map_accumulate(pysv_map_accumulator_t *accumulator, const pysv_background_t *background,
                         int8_t *rows, size_t count, void *scratch)
{
    const size_t size = count * WIDTH;
    accumulator->rows += (int32_t)count; /* under 2^20 in the longest utterance, so the sums fit */
    for (size_t i = 0; i < WIDTH; i++) {
        update_mean(accumulator, rows, size, i);
    }
    for (size_t codeword = 0; codeword < CODEWORD_COUNT; codeword++) {
        if (accumulator->occupancy_q7[codeword] >= PYSV_MAP_MAX_OCCUPANCY << 7) {
            accumulator->occupancy_q7[codeword] /= 2;
            for (size_t i = 0; i < WIDTH; i++) {
                accumulator->as.residuals_q3[codeword][i] /= 2;
            }
        }
    }
    for (size_t offset = 0; offset < size; offset += WIDTH) {
        accumulate_row(accumulator, background, rows + offset, scratch);
    }
}

PYSV_COLD
void pysv_map_finalize(pysv_map_accumulator_t *accumulator)
{
    /* In place: an offset is half the size of its sum, so it overwrites sums already read. */
    pysv_map_model_t *model = &accumulator->as.model;
    for (size_t codeword = 0; codeword < CODEWORD_COUNT; codeword++) {
        int32_t weight_q7 = accumulator->occupancy_q7[codeword] + (PYSV_MAP_RELEVANCE << 7);
        for (size_t i = 0; i < WIDTH; i++) {
            int32_t offset_q1 =
                pysv_round_divide(accumulator->as.residuals_q3[codeword][i] * 32, weight_q7);
            model->offsets_q1[codeword][i] = pysv_saturate_i8(offset_q1);
        }
    }
    for (size_t codeword = 0; codeword < CODEWORD_COUNT; codeword++) {
        int32_t occupancy_q2 = pysv_round_shift(accumulator->occupancy_q7[codeword], 5);
        model->occupancy_q2[codeword] = (uint8_t)pysv_min(occupancy_q2, UINT8_MAX);
    }
    pysv_copy(model->mean, accumulator->mean, WIDTH);
}

/* The statistics of one model in a comparison, accumulated over the codewords. */
typedef struct {
    int8_t weighted[WIDTH] PYSV_ALIGNED;
    int32_t squares;                      /* 1280 of them, each within 2^14 */
    int32_t cohort_dots_q6[COHORT_COUNT]; /* 64 terms, each within 2^20 */
} model_stats_t;

PYSV_COLD
static void accumulate_stats(model_stats_t *stats, const pysv_background_t *background,
                             const pysv_map_model_t *model, size_t codeword)
{
    int32_t dots_q6[COHORT_COUNT];
    for (size_t i = 0; i < WIDTH; i++) {
        int32_t value_q6 = model->offsets_q1[codeword][i] * background->importance_q6[codeword][i];
        stats->weighted[i] = pysv_saturate_i8(pysv_round_shift(value_q6, 6));
    }
    stats->squares += pysv_compute_dot(stats->weighted, stats->weighted, WIDTH);
    pysv_compute_dots(stats->weighted, (const int8_t *)background->cohort_rows_q6, COHORT_COUNT,
                      WIDTH, dots_q6);
    for (size_t j = 0; j < COHORT_COUNT; j++) {
        stats->cohort_dots_q6[j] +=
            pysv_round_shift(dots_q6[j] * background->cohort_codewords_q6[codeword][j], 6);
    }
}

/* Returns the model's norm in Q3, and adds its cohort score. */
PYSV_COLD
static int32_t finalize_stats(const model_stats_t *stats, const pysv_background_t *background,
                              int32_t *cohort_score_q16)
{
    int32_t length_q3 = pysv_max((int32_t)pysv_sqrt((uint32_t)stats->squares << 6), 8);
    for (size_t j = 0; j < COHORT_COUNT; j++) {
        /* Each term of a cohort direction is within 4 times a weighted value, so this is within
         * 2^18. */
        int32_t projection_q8 = stats->cohort_dots_q6[j] * 32 / length_q3;
        int32_t activation_q10 =
            pysv_max(4 * projection_q8 + background->cohort_thresholds_q10[j], 0);
        *cohort_score_q16 += activation_q10 * background->cohort_weights_q10[j] >> 4;
    }
    return length_q3;
}

PYSV_COLD
pysv_map_similarity_t pysv_map_compare(const pysv_background_t *background,
                                       const pysv_map_model_t *a, const pysv_map_model_t *b)
{
    model_stats_t stats[2];
    pysv_map_similarity_t similarity;
    int32_t dot = 0;
    pysv_zero(stats, sizeof stats);
    for (size_t codeword = 0; codeword < CODEWORD_COUNT; codeword++) {
        accumulate_stats(&stats[0], background, a, codeword);
        accumulate_stats(&stats[1], background, b, codeword);
        dot += pysv_compute_dot(stats[0].weighted, stats[1].weighted, WIDTH);
    }
    similarity.cohort_score_q16 = 0;
    int32_t lengths_q6 = 1;
    for (size_t i = 0; i < 2; i++) {
        int32_t length_q3 = finalize_stats(&stats[i], background, &similarity.cohort_score_q16);
        similarity.offsets_log_norms_q16[i] = pysv_log2_q16((uint32_t)length_q3) - (4 << 16);
        lengths_q6 *= length_q3;
    }
    int shift = pysv_max(pysv_find_msb((uint32_t)lengths_q6) - 13, 0);
    similarity.cosine_q16 = (dot * 64 >> shift) * 65536 / (lengths_q6 >> shift);
    similarity.mean_distance_q16 =
        pysv_log2_q16(1 + pysv_compute_squared_distance(a->mean, b->mean, WIDTH));
    return similarity;
}
