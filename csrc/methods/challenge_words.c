#include "challenge_words.h"

#include "../base/bytes.h"
#include "../base/fixed.h"

#define WORD_COUNT PYSV_CHALLENGE_WORD_COUNT

PYSV_COLD
pysv_word_template_t pysv_read_word(const pysv_profile_t *profile, unsigned utterance_index)
{
    pysv_enrolled_utterance_t enrolled = pysv_profile_get_utterance(profile, utterance_index);
    pysv_word_template_t word = {NULL, {NULL, 0}, NULL, enrolled.quality.frames, 0};
    size_t row_count = enrolled.data.size < 4 ? 0 : pysv_get_u16(enrolled.data.data);
    if (row_count >= PYSV_CHALLENGE_MIN_WORD_ROWS && row_count <= PYSV_CHALLENGE_MAX_WORD_ROWS &&
        enrolled.data.size == PYSV_WORD_HEADER_SIZE + row_count * PYSV_WORD_ROW_SIZE) {
        word.speech_q4 = pysv_get_u16(enrolled.data.data + 2);
        word.embedding = (const void *)(enrolled.data.data + 4);
        word.phonetic.rows = (const void *)(enrolled.data.data + PYSV_WORD_HEADER_SIZE);
        word.phonetic.row_count = row_count;
        word.mel_rows = (const void *)(word.phonetic.rows + row_count);
    }
    return word;
}

PYSV_COLD
pysv_word_template_t pysv_find_word(const pysv_profile_t *profile, unsigned word)
{
    return pysv_read_word(profile, word + (profile->takes - 1u - word) / WORD_COUNT * WORD_COUNT);
}

PYSV_COLD
int32_t pysv_sum_speech_q4(const pysv_unit_row_t *rows, size_t first, size_t end)
{
    int32_t sum_q4 = 0;
    for (size_t step = first; step < end; step++) {
        sum_q4 += pysv_clamp(rows[step].values[0] + 8, 0, 16);
    }
    return sum_q4;
}

/* The cost, for each template row, of unmatched speech with a total weight of `speech_q4`. */
static int32_t compute_unmatched_cost_q16(int32_t speech_q4, const pysv_match_template_t *phonetic)
{
    return speech_q4 * PYSV_CHALLENGE_UNMATCHED_COST_Q4 * 256 / (int32_t)phonetic->row_count;
}

PYSV_COLD
int32_t pysv_match_segment_q16(const pysv_match_template_t *phonetic, const pysv_unit_row_t *rows,
                               size_t row_count, uint8_t *path, pysv_word_scratch_t *scratch)
{
    int32_t best_q16 = INT32_MAX, trailing_q4 = pysv_sum_speech_q4(rows, 0, row_count);
    size_t last_step = 0;
    pysv_matcher_reset(&scratch->column);
    for (size_t step = 0; step < row_count; step++) {
        uint32_t cost_q12 = pysv_matcher_advance(phonetic, &rows[step], &scratch->column,
                                                 &scratch->decisions[step]);
        trailing_q4 -= pysv_sum_speech_q4(rows, step, step + 1);
        int32_t cost_q16 =
            16 * (int32_t)cost_q12 + compute_unmatched_cost_q16(trailing_q4, phonetic);
        if (cost_q16 < best_q16) {
            best_q16 = cost_q16;
            last_step = step;
        }
    }
    pysv_matcher_trace_path(scratch->decisions, phonetic->row_count, last_step, path);
    return best_q16 + compute_unmatched_cost_q16(pysv_sum_speech_q4(rows, 0, path[0]), phonetic);
}

PYSV_COLD
pysv_word_costs_t pysv_compute_word_costs(const pysv_profile_t *profile, unsigned expected_word,
                                          const pysv_unit_row_t *rows, size_t row_count,
                                          pysv_word_scratch_t *scratch)
{
    pysv_word_costs_t costs = {PYSV_NO_WORD_COST_Q16, PYSV_NO_WORD_COST_Q16};
    for (unsigned index = 0; index < WORD_COUNT && index < profile->takes; index++) {
        uint8_t path[PYSV_CHALLENGE_MAX_WORD_ROWS];
        pysv_word_template_t word = pysv_find_word(profile, index);
        int32_t *cost_q16 = index == expected_word ? &costs.expected_q16 : &costs.min_other_q16;
        *cost_q16 = pysv_min(
            *cost_q16, pysv_match_segment_q16(&word.phonetic, rows, row_count, path, scratch));
    }
    return costs;
}

PYSV_COLD
int32_t pysv_compute_min_pair_cost_q16(const pysv_profile_t *profile, void *scratch)
{
    int32_t min_cost_q16 = PYSV_NO_WORD_COST_Q16;
    for (unsigned index = 0; index < WORD_COUNT; index++) {
        pysv_match_template_t word = pysv_find_word(profile, index).phonetic;
        pysv_word_costs_t costs =
            pysv_compute_word_costs(profile, index, word.rows, word.row_count, scratch);
        min_cost_q16 = pysv_min(min_cost_q16, costs.min_other_q16);
    }
    return min_cost_q16;
}
