/* challenge: the speaker says some of ten enrolled words, which a prompt names. An enrollment
 * utterance is one word, and a probe is the whole answer. */
#include "challenge.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../models/encoder.h"
#include "../models/template.h"
#include "fusion.h"

#define WORD_COUNT PYSV_CHALLENGE_WORD_COUNT
#define MAX_ROWS PYSV_CHALLENGE_MAX_WORD_ROWS
#define TEMPLATE_RECORD_SIZE (8 + PYSV_TEMPLATE_WIDTH * (PYSV_BANDS + PYSV_TEMPLATE_TAPS))

/* The words of the record WD12, in Q16. */
enum { MIN_OTHER_COST, MIN_MARGIN, MIN_LIST_COSINE, LIMIT_COUNT };

static int32_t read_limit_q16(const pysv_context_t *context, unsigned limit)
{
    return pysv_get_i32(pysv_find_method_record(&context->setup, "WD").data + 4 * limit);
}

static size_t max_size(size_t a, size_t b) { return a > b ? a : b; }

PYSV_COLD static pysv_status_t get_requirements(const pysv_setup_t *setup,
                                                pysv_memory_requirements_t *requirements)
{
    pysv_spotter_t spotter;
    size_t encoder_size =
        pysv_encoder_get_scratch_size(pysv_find_weights_record(setup, PYSV_ENCODER_TAG));
    if (!encoder_size || !pysv_fusion_is_valid(setup) ||
        !pysv_spotter_open(&spotter, pysv_find_weights_record(setup, PYSV_SPOTTER_TAG)) ||
        pysv_find_weights_record(setup, "TEMP").size != TEMPLATE_RECORD_SIZE ||
        pysv_find_method_record(setup, "WD").size != 4 * LIMIT_COUNT) {
        return PYSV_BAD_WEIGHTS;
    }
    size_t spotter_size =
        pysv_round_up(spotter.layers.history_size, 8) + spotter.layers.scratch_size;
    requirements->width = PYSV_BANDS;
    requirements->state_size = sizeof(pysv_challenge_state_t);
    requirements->scratch_size =
        max_size(max_size(sizeof(pysv_encoder_t) + encoder_size, spotter_size),
                 pysv_challenge_get_scratch_size());
    requirements->utterance_size = PYSV_WORD_HEADER_SIZE + MAX_ROWS * PYSV_WORD_ROW_SIZE;
    return PYSV_OK;
}

static void extract_features(const pysv_context_t *context, const int16_t *frame,
                             const int16_t *mel_q7, int8_t *row)
{
    (void)context, (void)frame;
    pysv_quantize_mel(mel_q7, row);
}

PYSV_COLD static void end_utterance(const pysv_context_t *context,
                                    const pysv_utterance_t *utterance)
{
    pysv_challenge_state_t *state = context->state;
    uint8_t *history = context->scratch;
    pysv_spotter_t spotter;
    (void)pysv_spotter_open(&spotter, pysv_find_weights_record(&context->setup, PYSV_SPOTTER_TAG));
    pysv_spotter_process_utterance(&spotter, utterance->rows, utterance->row_count, state->rows,
                                   history,
                                   history + pysv_round_up(spotter.layers.history_size, 8));
    state->has_embedding = false;
}

/* Sets state->embedding. The encoder subtracts a running mean spectrum, which one word would bias,
 * so the last ten utterances of `earlier`, if that is not NULL, are first added to the mean. */
PYSV_COLD static void encode_utterance(const pysv_context_t *context,
                                       const pysv_utterance_t *utterance,
                                       const pysv_profile_t *earlier)
{
    pysv_challenge_state_t *state = context->state;
    pysv_encoder_t *encoder = context->scratch;
    const int32_t earlier_count = earlier ? earlier->takes : 0;
    pysv_encoder_begin(encoder, pysv_find_weights_record(&context->setup, PYSV_ENCODER_TAG));
    for (int32_t i = pysv_max(earlier_count - WORD_COUNT, 0); i < earlier_count; i++) {
        pysv_word_template_t word = pysv_read_word(earlier, (unsigned)i);
        pysv_encoder_begin_block(encoder, word.mel_rows, word.phonetic.row_count, encoder + 1);
    }
    pysv_encoder_process_block(encoder, utterance->rows, utterance->row_count, encoder + 1);
    state->log_norm_q16 = pysv_encoder_end(encoder, &state->embedding, encoder + 1);
    state->has_embedding = !earlier;
}

PYSV_COLD static pysv_status_t compare_utterance(const pysv_context_t *context,
                                                 const pysv_utterance_t *utterance,
                                                 const pysv_profile_t *profile,
                                                 int32_t *features_q16)
{
    const pysv_challenge_state_t *state = context->state;
    bool is_valid = profile->takes == PYSV_CHALLENGE_UTTERANCE_COUNT;
    for (unsigned i = 0; is_valid && i < profile->takes; i++) {
        is_valid = pysv_read_word(profile, i).phonetic.row_count;
    }
    if (!is_valid || !state->prompt.length) {
        return is_valid ? PYSV_NO_PROMPT : PYSV_DAMAGED;
    }
    if (!state->has_embedding) {
        encode_utterance(context, utterance, NULL);
    }
    pysv_challenge_compare(context, utterance, profile, features_q16);
    return PYSV_OK;
}

/* ---- Enrollment ---- */

static pysv_status_t begin_enrollment(const pysv_context_t *context, const pysv_profile_t *earlier)
{
    ((pysv_challenge_state_t *)context->state)->has_trusted_word = false;
    return earlier ? PYSV_UNSUPPORTED : PYSV_OK; /* the templates are running averages */
}

/* The path of a word's first utterance: evenly spaced steps from its first step of speech to its
 * last, or over all steps if that span is too short. Returns the row count. */
PYSV_COLD static size_t select_template_rows(const pysv_unit_row_t *rows, size_t step_count,
                                             uint8_t *path)
{
    size_t first = 0, end = step_count;
    for (; first < end && rows[first].values[0] <= 0; first++) {
    }
    for (; first < end && rows[end - 1].values[0] <= 0; end--) {
    }
    if (end - first < PYSV_CHALLENGE_MIN_WORD_ROWS) {
        first = 0;
        end = step_count;
    }
    const size_t row_count = end - first < MAX_ROWS ? end - first : MAX_ROWS;
    for (size_t row = 0; row < row_count; row++) {
        path[row] = (uint8_t)(first + row * (end - first - 1) / (row_count - 1));
    }
    return row_count;
}

/* Writes the average of `count` earlier utterances, whose template is `word`, and this one. */
PYSV_COLD static void write_template(const pysv_context_t *context, const int8_t *spectra,
                                     const pysv_word_template_t *word, unsigned count,
                                     const uint8_t *path, pysv_profile_writer_t *writer)
{
    const pysv_challenge_state_t *state = context->state;
    for (size_t row = 0; row < word->phonetic.row_count; row++) {
        pysv_unit_row_t mean = count ? word->phonetic.rows[row] : state->rows[path[row]];
        pysv_unit_row_accumulate(&mean, count, &state->rows[path[row]], 1);
        pysv_write(writer, &mean, sizeof mean);
    }
    for (size_t row = 0; row < word->phonetic.row_count; row++) {
        int8_t mel_row[PYSV_BANDS];
        for (size_t band = 0; band < PYSV_BANDS; band++) {
            int32_t sum = count ? (int32_t)count * word->mel_rows[row * PYSV_BANDS + band] : 0;
            sum += pysv_get_step_mel(spectra, path[row], band);
            mel_row[band] = (int8_t)pysv_round_divide(sum, (int32_t)count + 1);
        }
        pysv_write(writer, mel_row, sizeof mel_row);
    }
}

PYSV_COLD static pysv_status_t add_utterance(const pysv_context_t *context,
                                             const pysv_utterance_t *utterance,
                                             pysv_profile_writer_t *writer)
{
    pysv_challenge_state_t *state = context->state;
    const pysv_profile_t *enrolled = &writer->written;
    const unsigned index = enrolled->takes % WORD_COUNT, count = enrolled->takes / WORD_COUNT;
    const size_t step_count = utterance->row_count / PYSV_SPOTTER_STRIDE;
    pysv_word_costs_t costs =
        pysv_compute_word_costs(enrolled, index, state->rows, step_count, context->scratch);
    if (!utterance->is_trusted) {
        if (count &&
            costs.min_other_q16 - costs.expected_q16 < read_limit_q16(context, MIN_MARGIN)) {
            return PYSV_TAKES_DISAGREE;
        }
        if (costs.min_other_q16 < read_limit_q16(context, MIN_OTHER_COST)) {
            return PYSV_WORDS_ALIKE;
        }
    }
    state->has_trusted_word |= utterance->is_trusted;
    uint8_t path[MAX_ROWS];
    pysv_word_template_t word = {NULL, {NULL, 0}, NULL, 0, 0};
    if (count) {
        word = pysv_find_word(enrolled, index);
        (void)pysv_match_segment_q16(&word.phonetic, state->rows, step_count, path,
                                     context->scratch);
    } else {
        word.phonetic.row_count = select_template_rows(state->rows, step_count, path);
    }
    encode_utterance(context, utterance, enrolled);
    pysv_writer_begin_utterance(writer, &utterance->quality, utterance->fingerprint,
                                PYSV_WORD_HEADER_SIZE +
                                    word.phonetic.row_count * PYSV_WORD_ROW_SIZE);
    int32_t speech_q4 =
        (int32_t)count * word.speech_q4 + pysv_sum_speech_q4(state->rows, 0, step_count);
    pysv_write_u32(writer, (uint32_t)word.phonetic.row_count | (uint32_t)speech_q4 / (count + 1)
                                                                   << 16);
    pysv_write(writer, &state->embedding, sizeof state->embedding);
    write_template(context, utterance->rows, &word, count, path, writer);
    return PYSV_OK;
}

/* Checks that the averaged templates are distinct, and that one speaker said all the lists. The
 * summary is empty. */
PYSV_COLD static pysv_status_t finish_enrollment(const pysv_context_t *context,
                                                 pysv_profile_writer_t *writer)
{
    const pysv_profile_t *enrolled = &writer->written;
    pysv_challenge_state_t *state = context->state;
    if (enrolled->takes < PYSV_CHALLENGE_UTTERANCE_COUNT) {
        return PYSV_NEEDS_MORE;
    }
    if (!state->has_trusted_word && pysv_compute_min_pair_cost_q16(enrolled, context->scratch) <
                                        read_limit_q16(context, MIN_OTHER_COST)) {
        return PYSV_WORDS_ALIKE;
    }
    state->has_embedding = false; /* state->embedding holds one list's average below */
    for (unsigned list = 0; list < PYSV_CHALLENGE_LIST_COUNT; list++) {
        const uint32_t mask = ((UINT32_C(1) << WORD_COUNT) - 1) << list * WORD_COUNT;
        state->embedding = *pysv_challenge_average_embeddings(context, enrolled, mask);
        const pysv_embedding_t *others =
            pysv_challenge_average_embeddings(context, enrolled, ~mask);
        if (pysv_compute_cosine_q16(&state->embedding, others) <
            read_limit_q16(context, MIN_LIST_COSINE)) {
            return PYSV_TAKES_DISAGREE;
        }
    }
    pysv_writer_begin_summary(writer, 0);
    return PYSV_OK;
}

const pysv_method_t pysv_challenge = {
    .id = 12,
    .is_text_dependent = true,
    .required_utterance_count = PYSV_CHALLENGE_UTTERANCE_COUNT,
    .get_requirements = get_requirements,
    .extract_features = extract_features,
    .end = end_utterance,
    .score = pysv_score_with_fusion,
    .compare = compare_utterance,
    .begin_enrollment = begin_enrollment,
    .add = add_utterance,
    .finish = finish_enrollment,
};
