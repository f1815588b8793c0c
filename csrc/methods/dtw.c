/* Pop and Lupu's `dtw`. The profile is the utterances' rows; the distance is to the nearest. */
#include "../base/bytes.h"
#include "../models/codebook.h"
#include "paper_features.h"
#include "threshold_rules.h"

#define WIDTH PYSV_PAPER_WIDTH

/* The scratch of `summarize` is LBG's, then the codebook, then the rows. No other call needs
 * as much. */
static size_t get_training_size(void)
{
    return pysv_get_training_scratch_size(PYSV_BLOCK_FRAMES, WIDTH, PYSV_SPACING_SIZE);
}

static pysv_status_t get_requirements(const pysv_setup_t *setup,
                                      pysv_memory_requirements_t *requirements)
{
    if (setup->options.size || setup->options.probe_size) {
        return PYSV_BAD_ARGUMENT;
    }
    requirements->width = WIDTH;
    requirements->state_size = sizeof(pysv_rule_state_t);
    requirements->scratch_size =
        get_training_size() + (PYSV_SPACING_SIZE + PYSV_BLOCK_FRAMES) * WIDTH;
    requirements->utterance_size = PYSV_RULES_UTTERANCE_SIZE;
    requirements->summary_size = PYSV_RULES_HEADER_SIZE;
    return pysv_rules_check(setup, 1);
}

static pysv_sequence_t get_frames(const pysv_utterance_t *utterance)
{
    return (pysv_sequence_t){utterance->rows, utterance->row_count};
}

static uint32_t measure_from_utterance_q8(const pysv_context_t *context, pysv_sequence_t reference,
                                          pysv_sequence_t frames)
{
    return pysv_compute_dtw_distance_q8(reference, frames, context->scratch);
}

/* The distance to the nearest enrolled utterance, leaving out the one at `index`. */
static uint32_t measure_from_enrollment_q8(const pysv_context_t *context,
                                           const pysv_profile_t *enrolled, pysv_sequence_t frames,
                                           unsigned index)
{
    uint32_t min_q8 = UINT32_MAX;
    for (unsigned i = 0; i < enrolled->takes; i++) {
        if (i != index) {
            pysv_sequence_t reference = pysv_rules_get_utterance(enrolled, i);
            uint32_t distance_q8 = measure_from_utterance_q8(context, reference, frames);
            min_q8 = distance_q8 < min_q8 ? distance_q8 : min_q8;
        }
    }
    return min_q8;
}

/* From at most a block of the utterances' rows, evenly spaced. */
static pysv_sequence_t summarize(const pysv_context_t *context, const pysv_profile_t *enrolled)
{
    int8_t *codebook = (int8_t *)context->scratch + get_training_size();
    int8_t *rows = codebook + PYSV_SPACING_SIZE * WIDTH;
    size_t total_count = 0, first_row = 0, chosen_count = 0;
    for (unsigned i = 0; i < enrolled->takes; i++) {
        total_count += pysv_rules_get_utterance(enrolled, i).count;
    }
    size_t count = total_count < PYSV_BLOCK_FRAMES ? total_count : PYSV_BLOCK_FRAMES;
    for (unsigned i = 0; i < enrolled->takes; i++) {
        pysv_sequence_t frames = pysv_rules_get_utterance(enrolled, i);
        for (size_t row; (row = chosen_count * total_count / count - first_row) < frames.count;
             chosen_count++) {
            pysv_copy(rows + chosen_count * WIDTH, frames.rows + row * WIDTH, WIDTH);
        }
        first_row += frames.count;
    }
    return pysv_rules_quantize((pysv_sequence_t){rows, count}, PYSV_SPACING_SIZE, codebook,
                               context->scratch);
}

static const pysv_rule_callbacks_t callbacks = {measure_from_utterance_q8,
                                                measure_from_enrollment_q8, summarize};

static bool is_valid_profile(const pysv_profile_t *profile)
{
    bool is_valid = profile->takes <= PYSV_MAX_PHRASE_TAKES &&
                    pysv_profile_get_summary(profile).size == PYSV_RULES_HEADER_SIZE;
    for (unsigned i = 0; is_valid && i < profile->takes; i++) {
        is_valid = pysv_rules_get_utterance(profile, i).count > 0;
    }
    return is_valid;
}

static pysv_status_t score_utterance(const pysv_context_t *context,
                                     const pysv_utterance_t *utterance,
                                     const pysv_profile_t *profile, pysv_result_t *result)
{
    if (!is_valid_profile(profile)) {
        return PYSV_DAMAGED;
    }
    uint32_t distance_q8 =
        measure_from_enrollment_q8(context, profile, get_frames(utterance), PYSV_NOT_ENROLLED);
    pysv_rules_score(profile, distance_q8, result);
    return PYSV_OK;
}

static pysv_status_t begin_enrollment(const pysv_context_t *context, const pysv_profile_t *earlier)
{
    pysv_zero(context->state, sizeof(pysv_rule_state_t));
    if (!earlier) {
        return PYSV_OK;
    }
    /* The other speakers' utterances behind Th1 or Th2 are not kept. */
    if (context->setup.options.rule != PYSV_CALIBRATED) {
        return PYSV_UNSUPPORTED;
    }
    return is_valid_profile(earlier) ? PYSV_OK : PYSV_DAMAGED;
}

static pysv_status_t add_utterance(const pysv_context_t *context, const pysv_utterance_t *utterance,
                                   pysv_profile_writer_t *writer)
{
    const pysv_rule_state_t *rules = context->state;
    if (rules->target.count) {
        return PYSV_BAD_ORDER;
    }
    pysv_rules_write_utterance(writer, utterance, get_frames(utterance), PYSV_BLOCK_FRAMES);
    return PYSV_OK;
}

static pysv_status_t add_cohort_utterance(const pysv_context_t *context,
                                          const pysv_utterance_t *utterance,
                                          const pysv_profile_t *enrolled)
{
    return pysv_rules_add_cohort_utterance(context, &callbacks, enrolled, get_frames(utterance));
}

static pysv_status_t finish_enrollment(const pysv_context_t *context, pysv_profile_writer_t *writer)
{
    return pysv_rules_finish(context, &callbacks, writer, 0);
}

const pysv_method_t pysv_dtw = {
    .id = 6,
    .is_text_dependent = true,
    .get_requirements = get_requirements,
    .extract_features = pysv_extract_paper_features,
    .score = score_utterance,
    .get_threshold_scale_q8 = pysv_rules_get_header_q8,
    .begin_enrollment = begin_enrollment,
    .add = add_utterance,
    .add_cohort_utterance = add_cohort_utterance,
    .finish = finish_enrollment,
};
