/* An answer is aligned with the concatenated templates of the prompt's words. That alignment
 * divides it into words, and pairs its spectra with the enrolled ones. */
#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../base/vector.h"
#include "../models/encoder.h"
#include "../models/template.h"
#include "challenge.h"
#include "fusion.h"
#include "spectrum_statistics.h"

#define MAX_ROWS (PYSV_CHALLENGE_MAX_PROMPT_LENGTH * PYSV_CHALLENGE_MAX_WORD_ROWS)
#define WIDTH PYSV_TEMPLATE_WIDTH
#define FIRST_WORD_MASK UINT32_C(0x100401) /* utterances 0, 10 and 20 */
#define ALL_WORDS_MASK ((UINT32_C(1) << PYSV_CHALLENGE_UTTERANCE_COUNT) - 1)
#define TEMPLATE_MATRICES_OFFSET 8 /* in the record TEMP */

typedef struct {
    pysv_template_builder_t builder;
    int8_t floor[PYSV_BANDS], spectrum[PYSV_BANDS];
    int8_t probe_rows[MAX_ROWS * WIDTH];
    int8_t
        rows[MAX_ROWS * PYSV_TEMPLATE_STRIDE * WIDTH]; /* projected frames, then their template */
} template_scratch_t;

typedef struct {
    uint8_t path[PYSV_MATCHER_MAX_ROWS]; /* the answer's step for each row of the prompt */
    union {
        struct {
            pysv_unit_row_t prompt_rows[MAX_ROWS];
            pysv_word_scratch_t matcher;
        } words;
        template_scratch_t templates;
        struct {
            pysv_embedding_average_t average;
            pysv_embedding_t embedding;
        } embeddings;
    } stage;
} scratch_t;

size_t pysv_challenge_get_scratch_size(void) { return sizeof(scratch_t); }

/* Sets scratch->path and the match features. Returns the prompt's row count. */
PYSV_COLD
static size_t align_prompt(const pysv_context_t *context, const pysv_profile_t *profile,
                           size_t step_count, int32_t *features_q16)
{
    const pysv_challenge_state_t *state = context->state;
    scratch_t *scratch = context->scratch;
    pysv_match_template_t prompt = {scratch->stage.words.prompt_rows, 0};
    for (size_t i = 0; i < state->prompt.length; i++) {
        pysv_match_template_t word = pysv_find_word(profile, state->prompt.words[i]).phonetic;
        pysv_copy(scratch->stage.words.prompt_rows + prompt.row_count, word.rows,
                  word.row_count * sizeof *word.rows);
        prompt.row_count += word.row_count;
    }
    (void)pysv_match_segment_q16(&prompt, state->rows, step_count, scratch->path,
                                 &scratch->stage.words.matcher);
    pysv_matcher_describe_path(&prompt, state->rows, scratch->path,
                               features_q16 + PYSV_FEATURE_MATCH_MEAN_COST);
    return prompt.row_count;
}

/* Divides the answer midway between the aligned words, and compares each segment with all ten
 * words. The features are the extremes over the segments and over the gaps. */
PYSV_COLD
static void check_words(const pysv_context_t *context, const pysv_profile_t *profile,
                        size_t step_count, int32_t *features_q16)
{
    const pysv_challenge_state_t *state = context->state;
    scratch_t *scratch = context->scratch;
    int32_t min_margin_q16 = PYSV_NO_WORD_COST_Q16, max_cost_q16 = 0;
    int32_t min_cost_q16 = PYSV_NO_WORD_COST_Q16;
    int32_t min_surplus_q4 = 16 * PYSV_MAX_STEPS, max_surplus_q4 = -16 * PYSV_MAX_STEPS;
    int32_t max_gap_q4 = pysv_sum_speech_q4(state->rows, 0, scratch->path[0]);
    for (size_t i = 0, end_row = 0, first = 0; i < state->prompt.length; i++) {
        const unsigned word = state->prompt.words[i];
        const bool is_last = i + 1 == state->prompt.length;
        const pysv_word_template_t enrolled = pysv_find_word(profile, word);
        end_row += enrolled.phonetic.row_count;
        const size_t gap_start = scratch->path[end_row - 1] + 1u;
        const size_t gap_end = is_last ? step_count : scratch->path[end_row];
        const size_t end = is_last ? step_count : (gap_start + gap_end + 1) / 2;
        first = first < end ? first : end - 1; /* a word that is missing still gets one step */
        pysv_word_costs_t costs = pysv_compute_word_costs(
            profile, word, state->rows + first, end - first, &scratch->stage.words.matcher);
        min_margin_q16 = pysv_min(min_margin_q16, costs.min_other_q16 - costs.expected_q16);
        max_cost_q16 = pysv_max(max_cost_q16, costs.expected_q16);
        max_gap_q4 = pysv_max(max_gap_q4, pysv_sum_speech_q4(state->rows, gap_start, gap_end));
        min_cost_q16 = pysv_min(min_cost_q16, costs.expected_q16);
        const int32_t surplus_q4 = pysv_max(
            pysv_sum_speech_q4(state->rows, first, end) - enrolled.speech_q4, -16 * PYSV_MAX_STEPS);
        min_surplus_q4 = pysv_min(min_surplus_q4, surplus_q4);
        max_surplus_q4 = pysv_max(max_surplus_q4, surplus_q4);
        first = end;
    }
    features_q16[PYSV_FEATURE_MIN_WORD_MARGIN] = min_margin_q16;
    features_q16[PYSV_FEATURE_MAX_WORD_COST] = max_cost_q16;
    features_q16[PYSV_FEATURE_MIN_WORD_COST] = min_cost_q16;
    features_q16[PYSV_FEATURE_MIN_WORD_SURPLUS] = min_surplus_q4 * 4096;
    features_q16[PYSV_FEATURE_MAX_WORD_SURPLUS] = max_surplus_q4 * 4096;
    features_q16[PYSV_FEATURE_MAX_EXTRA_SPEECH] = max_gap_q4 * 4096;
}

/* The sum, over a word's rows, of the answer's loudest band less the enrolled one. */
PYSV_COLD
static int32_t sum_level_differences(const pysv_word_template_t *word, const int8_t *spectra,
                                     const uint8_t *path)
{
    int32_t sum = 0;
    for (size_t row = 0; row < word->phonetic.row_count; row++) {
        int32_t probe_peak = INT8_MIN, enrolled_peak = INT8_MIN;
        for (size_t band = 0; band < PYSV_BANDS; band++) {
            probe_peak = pysv_max(probe_peak, pysv_get_step_mel(spectra, path[row], band));
            enrolled_peak = pysv_max(enrolled_peak, word->mel_rows[row * PYSV_BANDS + band]);
        }
        sum += probe_peak - enrolled_peak;
    }
    return sum;
}

/* Writes to `output` the linear template of the answer's aligned spectra, or of the enrolled ones
 * at the answer's level. Both are raised to the answer's noise floor, and each step is two frames.
 */
PYSV_COLD
static void build_template(const pysv_context_t *context, const pysv_profile_t *profile,
                           const int8_t *spectra, bool is_enrolled, int8_t *output)
{
    const pysv_challenge_state_t *state = context->state;
    scratch_t *scratch = context->scratch;
    template_scratch_t *stage = &scratch->stage.templates;
    const int8_t *matrices =
        (const int8_t *)pysv_find_weights_record(&context->setup, "TEMP").data +
        TEMPLATE_MATRICES_OFFSET;
    const uint8_t *path = scratch->path;
    int8_t *frame = stage->rows;
    for (size_t i = 0; i < state->prompt.length; i++) {
        const pysv_word_template_t word = pysv_find_word(profile, state->prompt.words[i]);
        const size_t row_count = word.phonetic.row_count;
        const int32_t gain =
            pysv_round_divide(sum_level_differences(&word, spectra, path), (int32_t)row_count);
        for (size_t row = 0; row < row_count; row++, path++, frame += 2 * WIDTH) {
            for (size_t band = 0; band < PYSV_BANDS; band++) {
                int32_t value = is_enrolled ? word.mel_rows[row * PYSV_BANDS + band] + gain
                                            : pysv_get_step_mel(spectra, *path, band);
                stage->spectrum[band] = (int8_t)pysv_clamp(value, stage->floor[band], INT8_MAX);
            }
            pysv_template_project(matrices, stage->spectrum, frame, stage->builder.sums);
            pysv_copy(frame + WIDTH, frame, WIDTH);
        }
    }
    const size_t frame_count = (size_t)(frame - stage->rows) / WIDTH;
    pysv_template_begin(&stage->builder, matrices, stage->rows, frame_count, WIDTH);
    pysv_template_build_all(&stage->builder, frame_count, output);
}

PYSV_COLD
static void compare_templates(const pysv_context_t *context, const pysv_utterance_t *utterance,
                              const pysv_profile_t *profile, size_t row_count,
                              int32_t *features_q16)
{
    const pysv_prompt_t *prompt = &((const pysv_challenge_state_t *)context->state)->prompt;
    template_scratch_t *stage = &((scratch_t *)context->scratch)->stage.templates;
    uint32_t sum = 0, max_mean = 0; /* 114 squared distances, each below 2^21 */
    pysv_template_estimate_floor(utterance->rows, utterance->row_count, stage->floor);
    build_template(context, profile, utterance->rows, false, stage->probe_rows);
    build_template(context, profile, utterance->rows, true, stage->rows);
    for (size_t i = 0, offset = 0; i < prompt->length; i++) {
        const uint32_t word_row_count =
            (uint32_t)pysv_find_word(profile, prompt->words[i]).phonetic.row_count;
        uint32_t word_sum = 0;
        for (uint32_t row = 0; row < word_row_count; row++, offset += WIDTH) {
            word_sum += pysv_compute_squared_distance(stage->probe_rows + offset,
                                                      stage->rows + offset, WIDTH);
        }
        sum += word_sum;
        max_mean = word_sum / word_row_count > max_mean ? word_sum / word_row_count : max_mean;
    }
    features_q16[PYSV_FEATURE_MAX_WORD_DISTANCE] =
        (int32_t)max_mean << (16 - PYSV_TEMPLATE_DISTANCE_BITS);
    features_q16[PYSV_FEATURE_MEAN_DISTANCE] =
        (int32_t)(sum / (uint32_t)row_count) << (16 - PYSV_TEMPLATE_DISTANCE_BITS);
}

PYSV_COLD
const pysv_embedding_t *pysv_challenge_average_embeddings(const pysv_context_t *context,
                                                          const pysv_profile_t *profile,
                                                          uint32_t mask)
{
    scratch_t *scratch = context->scratch;
    pysv_embedding_average_t *average = &scratch->stage.embeddings.average;
    pysv_zero(average, sizeof *average);
    for (unsigned i = 0; i < profile->takes; i++) {
        if (mask >> i & 1) {
            pysv_word_template_t word = pysv_read_word(profile, i);
            pysv_embedding_average_add(average, word.embedding, word.frame_count);
        }
    }
    (void)pysv_embedding_average_finalize(average, &scratch->stage.embeddings.embedding);
    return &scratch->stage.embeddings.embedding;
}

PYSV_COLD
static void compare_embeddings(const pysv_context_t *context, const pysv_profile_t *profile,
                               int32_t *features_q16)
{
    const pysv_challenge_state_t *state = context->state;
    pysv_span_t network = pysv_find_weights_record(&context->setup, PYSV_ENCODER_TAG);
    uint32_t prompt_mask = 0;
    for (size_t i = 0; i < state->prompt.length; i++) {
        prompt_mask |= FIRST_WORD_MASK << state->prompt.words[i];
    }
    const pysv_embedding_t *average =
        pysv_challenge_average_embeddings(context, profile, prompt_mask);
    features_q16[PYSV_FEATURE_PHRASE_COSINE] = pysv_compute_cosine_q16(&state->embedding, average);
    average = pysv_challenge_average_embeddings(context, profile, ALL_WORDS_MASK);
    features_q16[PYSV_FEATURE_ALL_WORDS_COSINE] =
        pysv_compute_cosine_q16(&state->embedding, average);
    features_q16[PYSV_FEATURE_EMBEDDING_LOG_NORM] = state->log_norm_q16;
    features_q16[PYSV_FEATURE_PHRASE_COHORT_SCORE] =
        pysv_compute_cohort_score_q16(network, &state->embedding) +
        pysv_compute_cohort_score_q16(network, average);
}

PYSV_COLD
void pysv_challenge_compare(const pysv_context_t *context, const pysv_utterance_t *utterance,
                            const pysv_profile_t *profile, int32_t *features_q16)
{
    const size_t step_count = utterance->row_count / PYSV_SPOTTER_STRIDE;
    const size_t row_count = align_prompt(context, profile, step_count, features_q16);
    check_words(context, profile, step_count, features_q16);
    compare_templates(context, utterance, profile, row_count, features_q16);
    compare_embeddings(context, profile, features_q16);
    pysv_compute_spectrum_statistics(utterance->rows, utterance->row_count,
                                     features_q16 + PYSV_FEATURE_BAND_LEVEL_0);
}
