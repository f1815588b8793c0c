#include "matcher.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../base/vector.h"

#define BATCH 16 /* template rows whose dot products are computed together */

/* D is at most the cost of matching every template row with one stream row, which is below this. */
#define NO_MATCH UINT16_MAX
#if PYSV_MATCHER_MAX_ROWS * (PYSV_MATCHER_MAX_DISTANCE + PYSV_MATCHER_REPEAT_COST) >= NO_MATCH
#error "the costs do not fit 16 bits"
#endif

enum { REPEATED = 1, SKIPPED = 2 };

void pysv_matcher_reset(pysv_match_column_t *column)
{
    for (size_t i = 0; i < PYSV_MATCHER_MAX_ROWS; i++) {
        column->costs_q8[i] = NO_MATCH;
    }
}

PYSV_INLINE uint32_t convert_to_distance_q8(int32_t dot)
{
    int32_t distance_q8 = (PYSV_SPOTTER_ROW_LENGTH * PYSV_SPOTTER_ROW_LENGTH - dot) >> 6;
    return (uint32_t)pysv_clamp(distance_q8, 0, PYSV_MATCHER_MAX_DISTANCE);
}

/* From 0 to 16 as the row's log odds of speech go from -1 to 1. */
static uint32_t get_speech_weight_q4(const pysv_unit_row_t *row)
{
    return (uint32_t)pysv_clamp(row->values[0] + 8, 0, 16);
}

PYSV_INLINE uint32_t compute_skip_cost_q8(uint32_t distance_q8, uint32_t speech_weight_q4)
{
    uint32_t fraction_q8 = speech_weight_q4 * PYSV_MATCHER_SKIP_FRACTION_Q4;
    return PYSV_MATCHER_MIN_SKIP_COST + (distance_q8 * fraction_q8 >> 8);
}

PYSV_INLINE uint32_t advance_column(const pysv_match_template_t *phrase, const pysv_unit_row_t *row,
                                    uint16_t *costs_q8, uint8_t *bits)
{
    uint32_t speech_weight_q4 = get_speech_weight_q4(row);
    uint32_t diagonal_q8 = 0, matched_q8 = 0;
    for (size_t first = 0; first < phrase->row_count; first += BATCH) {
        int32_t dots[BATCH];
        size_t count = phrase->row_count - first < BATCH ? phrase->row_count - first : BATCH;
        pysv_compute_dots(row->values, phrase->rows[first].values, count, PYSV_SPOTTER_WIDTH, dots);
        for (size_t k = 0; k < count; k++, costs_q8++) {
            uint32_t distance_q8 = convert_to_distance_q8(dots[k]);
            uint32_t repeated_q8 = matched_q8 + PYSV_MATCHER_REPEAT_COST;
            bool is_repeated = repeated_q8 < diagonal_q8;
            matched_q8 = distance_q8 + (is_repeated ? repeated_q8 : diagonal_q8);
            diagonal_q8 = *costs_q8;
            uint32_t skipped_q8 = diagonal_q8 + compute_skip_cost_q8(distance_q8, speech_weight_q4);
            bool is_skipped = skipped_q8 < matched_q8;
            *costs_q8 = (uint16_t)(is_skipped ? skipped_q8 : matched_q8);
            if (bits) {
                bits[(first + k) / 4] |=
                    (uint8_t)((REPEATED * is_repeated + SKIPPED * is_skipped) << 2 * (k % 4));
            }
        }
    }
    return matched_q8;
}

PYSV_HOT uint32_t pysv_matcher_advance(const pysv_match_template_t *phrase,
                                       const pysv_unit_row_t *row, pysv_match_column_t *column,
                                       pysv_match_decisions_t *decisions)
{
    uint32_t total_q8;
    if (decisions) {
        pysv_zero(decisions, sizeof *decisions);
        total_q8 = advance_column(phrase, row, column->costs_q8, decisions->bits);
    } else {
        total_q8 = advance_column(phrase, row, column->costs_q8, NULL);
    }
    return 16 * total_q8 / (uint32_t)phrase->row_count;
}

static bool has_decision(const pysv_match_decisions_t *decisions, size_t row, unsigned decision)
{
    return (unsigned)decisions->bits[row / 4] >> 2 * (row % 4) & decision;
}

/* In stream row 0 every template row but the first is REPEATED and none is SKIPPED, so `last`
 * never goes below 0. */
PYSV_COLD
void pysv_matcher_trace_path(const pysv_match_decisions_t *decisions, size_t row_count, size_t last,
                             uint8_t *path)
{
    for (size_t row = row_count - 1; path[row] = (uint8_t)last, row; row--) {
        if (!has_decision(&decisions[last], row, REPEATED)) {
            do {
                last--;
            } while (has_decision(&decisions[last], row - 1, SKIPPED));
        }
    }
}

static uint32_t compute_distance_q8(const pysv_unit_row_t *a, const pysv_unit_row_t *b)
{
    return convert_to_distance_q8(pysv_compute_dot(a->values, b->values, PYSV_SPOTTER_WIDTH));
}

/* The mean, in Q16, of the costs from `first` up to `end`, clipped to the template. */
static int32_t compute_mean_cost_q16(const uint16_t *costs_q8, int32_t row_count, int32_t first,
                                     int32_t end)
{
    int32_t sum_q8 = 0;
    first = pysv_max(first, 0);
    end = pysv_min(end, row_count);
    for (int32_t i = first; i < end; i++) {
        sum_q8 += costs_q8[i];
    }
    return sum_q8 * 256 / (end - first);
}

PYSV_COLD
void pysv_matcher_describe_path(const pysv_match_template_t *phrase, const pysv_unit_row_t *rows,
                                const uint8_t *path, int32_t *features_q16)
{
    uint16_t costs_q8[PYSV_MATCHER_MAX_ROWS]; /* of each row, with the skips that follow it */
    int32_t count = (int32_t)phrase->row_count;
    uint32_t matched_q4 = 0, skipped_q4 = 0; /* stream rows */
    for (int32_t i = 0; i < count; i++) {
        const pysv_unit_row_t *expected = &phrase->rows[i];
        bool is_repeated = i && path[i] == path[i - 1];
        uint32_t cost_q8 = compute_distance_q8(expected, &rows[path[i]]);
        cost_q8 += is_repeated ? PYSV_MATCHER_REPEAT_COST : 0;
        matched_q4 += is_repeated ? 0 : 16;
        for (size_t t = path[i] + 1u; i + 1 < count && t < path[i + 1]; t++) {
            uint32_t weight_q4 = get_speech_weight_q4(&rows[t]);
            cost_q8 += compute_skip_cost_q8(compute_distance_q8(expected, &rows[t]), weight_q4);
            skipped_q4 += weight_q4;
        }
        costs_q8[i] = (uint16_t)cost_q8;
    }
    int32_t worst_q16 = 0;
    for (int32_t first = 0; !first || first + PYSV_MATCHER_WINDOW_ROWS <= count; first++) {
        int32_t end = first + PYSV_MATCHER_WINDOW_ROWS;
        worst_q16 = pysv_max(worst_q16, compute_mean_cost_q16(costs_q8, count, first, end));
    }
    int32_t log_count_q16 = pysv_log2_q16((uint32_t)count);
    int32_t log_ratio_q16 = pysv_log2_q16(matched_q4 + skipped_q4) - (4 << 16) - log_count_q16;
    features_q16[PYSV_MATCH_MEAN_COST] = compute_mean_cost_q16(costs_q8, count, 0, count);
    features_q16[PYSV_MATCH_WORST_COST] = worst_q16;
    features_q16[PYSV_MATCH_FIRST_COST] =
        compute_mean_cost_q16(costs_q8, count, 0, PYSV_MATCHER_EDGE_ROWS);
    features_q16[PYSV_MATCH_LAST_COST] =
        compute_mean_cost_q16(costs_q8, count, count - PYSV_MATCHER_EDGE_ROWS, count);
    features_q16[PYSV_MATCH_DURATION_RATIO] = pysv_max(log_ratio_q16, -log_ratio_q16);
    features_q16[PYSV_MATCH_SKIPPED_SPEECH] = (int32_t)skipped_q4 * 4096 / count;
    features_q16[PYSV_MATCH_LENGTH_DEFICIT] = pysv_log2_q16(PYSV_MATCHER_MAX_ROWS) - log_count_q16;
}
