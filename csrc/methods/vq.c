/* Pop and Lupu's `vq` and `vq-dtw`. The profile's summary holds one LBG codebook of all the
 * utterances. `vq` measures a probe's frames against it. `vq-dtw`, which has a probe_size, measures
 * a codebook of those frames. */
#include "../base/bytes.h"
#include "../models/codebook.h"
#include "../models/frame_reservoir.h"
#include "paper_features.h"
#include "threshold_rules.h"

#define WIDTH PYSV_PAPER_WIDTH

typedef struct {
    pysv_rule_state_t rules;
    pysv_distance_function_t *compute_distance_q8;
    pysv_frame_reservoir_t utterance_frames, enrollment_frames;
    pysv_sequence_t probe;    /* of the ended utterance */
    pysv_sequence_t codebook; /* of the enrollment; empty until it is needed */
} state_t;

/* What follows state_t in memory, in order. */
enum {
    UTTERANCE_RESERVOIR,
    ENROLLMENT_RESERVOIR,
    CODEBOOK,
    PROBE,
    TEMPORARY_CODEBOOK,
    TEMPORARY_PROBE,
    REGION_COUNT
};

static size_t max_size(size_t a, size_t b) { return a > b ? a : b; }

static size_t get_region_offset(const pysv_options_t *options, unsigned region)
{
    size_t reservoir = pysv_reservoir_get_size(options->max_frames, WIDTH),
           offset = sizeof(state_t);
    size_t codebook = options->size * (size_t)WIDTH, probe = options->probe_size * (size_t)WIDTH;
    size_t temporary = max_size(codebook, PYSV_SPACING_SIZE * WIDTH);
    const size_t sizes[REGION_COUNT] = {reservoir, reservoir, codebook, probe, temporary, probe};
    for (unsigned i = 0; i < region; i++) {
        offset += sizes[i];
    }
    return offset;
}

static int8_t *get_region(const pysv_context_t *context, unsigned region)
{
    return (int8_t *)context->state + get_region_offset(&context->setup.options, region);
}

/* `dtw_scratch_size` is that of vq-dtw's distance, and 0 for vq. */
static pysv_status_t get_shared_requirements(const pysv_setup_t *setup,
                                             pysv_memory_requirements_t *requirements,
                                             size_t dtw_scratch_size)
{
    const pysv_options_t *options = &setup->options;
    size_t max_centroids =
        max_size(max_size(options->size, options->probe_size), PYSV_SPACING_SIZE);
    bool has_probe_codebook = options->probe_size > 0,
         stores_rows = options->rule != PYSV_CALIBRATED;
    if (has_probe_codebook != (dtw_scratch_size > 0) || options->size == 0 ||
        max_centroids > PYSV_MAX_CENTROIDS || options->max_frames == 0 ||
        options->max_frames > UINT16_MAX) {
        return PYSV_BAD_ARGUMENT;
    }
    size_t rows = max_size(options->max_frames, PYSV_COHORT_FRAMES);
    requirements->width = WIDTH;
    requirements->needs_calibration =
        options->max_frames <
        (has_probe_codebook ? PYSV_VQ_DTW_MIN_CALIBRATED_FRAMES : PYSV_VQ_MIN_CALIBRATED_FRAMES);
    requirements->min_frames = PYSV_MIN_FRAMES; /* they serve short phrases too */
    requirements->state_size = get_region_offset(options, REGION_COUNT);
    requirements->scratch_size =
        max_size(pysv_get_training_scratch_size(rows, WIDTH, max_centroids), dtw_scratch_size);
    requirements->scratch_size = max_size(requirements->scratch_size, PYSV_PAPER_SCRATCH);
    requirements->utterance_size = stores_rows ? PYSV_RULES_UTTERANCE_SIZE : 0;
    requirements->summary_size = PYSV_RULES_HEADER_SIZE + options->size * (size_t)WIDTH;
    return pysv_rules_check(setup, has_probe_codebook ? PYSV_SIZE_STEPS * PYSV_SIZE_STEPS
                                                      : PYSV_SIZE_STEPS);
}

static pysv_sequence_t get_rows(const pysv_frame_reservoir_t *reservoir)
{
    return (pysv_sequence_t){reservoir->rows, reservoir->count};
}

static pysv_sequence_t train_codebook(const pysv_context_t *context, pysv_sequence_t frames,
                                      size_t size, unsigned region)
{
    return pysv_rules_quantize(frames, size, get_region(context, region), context->scratch);
}

static pysv_sequence_t build_probe(const pysv_context_t *context, pysv_sequence_t frames,
                                   unsigned region)
{
    size_t size = context->setup.options.probe_size;
    return size ? train_codebook(context, frames, size, region) : frames;
}

static uint32_t measure_distance_q8(const pysv_context_t *context, pysv_sequence_t codebook,
                                    pysv_sequence_t probe)
{
    const state_t *state = context->state;
    return state->compute_distance_q8(codebook, probe, context->scratch);
}

static void begin_utterance(const pysv_context_t *context, pysv_distance_function_t *distance)
{
    state_t *state = context->state;
    state->compute_distance_q8 = distance;
    pysv_reservoir_init(&state->utterance_frames, get_region(context, UTTERANCE_RESERVOIR),
                        context->setup.options.max_frames, WIDTH);
}

static void process_block(const pysv_context_t *context, int8_t *rows, size_t count)
{
    state_t *state = context->state;
    pysv_reservoir_push(&state->utterance_frames, rows, count);
}

static void end_utterance(const pysv_context_t *context, const pysv_utterance_t *utterance)
{
    state_t *state = context->state;
    (void)utterance;
    state->probe = build_probe(context, get_rows(&state->utterance_frames), PROBE);
}

static pysv_status_t score_utterance(const pysv_context_t *context,
                                     const pysv_utterance_t *utterance,
                                     const pysv_profile_t *profile, pysv_result_t *result)
{
    const state_t *state = context->state;
    pysv_span_t summary = pysv_profile_get_summary(profile);
    (void)utterance;
    if (summary.size % WIDTH != PYSV_RULES_HEADER_SIZE || summary.size < WIDTH ||
        summary.size > context->requirements.summary_size) {
        return PYSV_DAMAGED;
    }
    pysv_sequence_t codebook = {(const int8_t *)summary.data + PYSV_RULES_HEADER_SIZE,
                                summary.size / WIDTH};
    uint32_t distance_q8 = measure_distance_q8(context, codebook, state->probe);
    pysv_rules_score(profile, distance_q8, result);

    /* Noise can lie near a few centroids, but leaves the rest far from any frame. */
    if (profile->options.rule == PYSV_CALIBRATED && !profile->options.probe_size &&
        16 * measure_distance_q8(context, state->probe, codebook) >
            PYSV_COVERAGE_RATIO_Q4 * distance_q8) {
        result->threshold_q16 = PYSV_SCORE_ONE; /* no score is above 0 */
    }
    return PYSV_OK;
}

static pysv_sequence_t get_enrollment_codebook(const pysv_context_t *context)
{
    state_t *state = context->state;
    if (state->codebook.count == 0) {
        state->codebook = train_codebook(context, get_rows(&state->enrollment_frames),
                                         context->setup.options.size, CODEBOOK);
    }
    return state->codebook;
}

static uint32_t measure_from_utterance_q8(const pysv_context_t *context, pysv_sequence_t reference,
                                          pysv_sequence_t frames)
{
    pysv_sequence_t codebook =
        train_codebook(context, reference, context->setup.options.size, TEMPORARY_CODEBOOK);
    return measure_distance_q8(context, codebook, build_probe(context, frames, TEMPORARY_PROBE));
}

static uint32_t measure_from_enrollment_q8(const pysv_context_t *context,
                                           const pysv_profile_t *enrolled, pysv_sequence_t frames,
                                           unsigned index)
{
    (void)enrolled, (void)index;
    return measure_distance_q8(context, get_enrollment_codebook(context),
                               build_probe(context, frames, TEMPORARY_PROBE));
}

static pysv_sequence_t summarize(const pysv_context_t *context, const pysv_profile_t *enrolled)
{
    const state_t *state = context->state;
    (void)enrolled;
    if (context->setup.options.size == PYSV_SPACING_SIZE) {
        return get_enrollment_codebook(context);
    }
    return train_codebook(context, get_rows(&state->enrollment_frames), PYSV_SPACING_SIZE,
                          TEMPORARY_CODEBOOK);
}

static const pysv_rule_callbacks_t callbacks = {measure_from_utterance_q8,
                                                measure_from_enrollment_q8, summarize};

static pysv_status_t begin_enrollment(const pysv_context_t *context, const pysv_profile_t *earlier)
{
    state_t *state = context->state;
    if (earlier) {
        return PYSV_UNSUPPORTED; /* a codebook does not keep its frames */
    }
    pysv_zero(&state->rules, sizeof state->rules);
    pysv_reservoir_init(&state->enrollment_frames, get_region(context, ENROLLMENT_RESERVOIR),
                        context->setup.options.max_frames, WIDTH);
    return PYSV_OK;
}

static pysv_status_t add_utterance(const pysv_context_t *context, const pysv_utterance_t *utterance,
                                   pysv_profile_writer_t *writer)
{
    state_t *state = context->state;
    if (state->rules.target.count) {
        return PYSV_BAD_ORDER;
    }
    bool stores_rows =
        context->requirements.utterance_size && writer->written.takes < PYSV_MAX_PHRASE_TAKES;
    pysv_rules_write_utterance(writer, utterance, get_rows(&state->utterance_frames),
                               stores_rows ? PYSV_BLOCK_FRAMES : 0);
    pysv_reservoir_merge(&state->enrollment_frames, &state->utterance_frames);
    state->codebook.count = 0;
    return PYSV_OK;
}

static pysv_status_t add_cohort_utterance(const pysv_context_t *context,
                                          const pysv_utterance_t *utterance,
                                          const pysv_profile_t *enrolled)
{
    const state_t *state = context->state;
    (void)utterance;
    return pysv_rules_add_cohort_utterance(context, &callbacks, enrolled,
                                           get_rows(&state->utterance_frames));
}

static pysv_status_t finish_enrollment(const pysv_context_t *context, pysv_profile_writer_t *writer)
{
    pysv_sequence_t codebook = get_enrollment_codebook(context);
    pysv_status_t status = pysv_rules_finish(context, &callbacks, writer, codebook.count * WIDTH);
    if (status == PYSV_OK) {
        pysv_write(writer, codebook.rows, codebook.count * WIDTH);
    }
    return status;
}

/* Only these name a distance, so a build with `vq` alone links no time warping. */
static void begin_vq(const pysv_context_t *context)
{
    begin_utterance(context, pysv_compute_vq_distance_q8);
}
static void begin_vq_dtw(const pysv_context_t *context)
{
    begin_utterance(context, pysv_compute_vq_dtw_distance_q8);
}

static pysv_status_t get_vq_requirements(const pysv_setup_t *setup,
                                         pysv_memory_requirements_t *requirements)
{
    return get_shared_requirements(setup, requirements, 0);
}

static pysv_status_t get_vq_dtw_requirements(const pysv_setup_t *setup,
                                             pysv_memory_requirements_t *requirements)
{
    return get_shared_requirements(setup, requirements,
                                   pysv_get_vq_dtw_distance_scratch_size(setup->options.size));
}

#define SHARED_HOOKS                                                                          \
    .extract_features = pysv_extract_paper_features, .process_block = process_block,          \
    .end = end_utterance, .score = score_utterance,                                           \
    .get_threshold_scale_q8 = pysv_rules_get_header_q8, .begin_enrollment = begin_enrollment, \
    .add = add_utterance, .add_cohort_utterance = add_cohort_utterance,                       \
    .finish = finish_enrollment

const pysv_method_t pysv_vq = {
    .id = 5, .get_requirements = get_vq_requirements, .begin = begin_vq, SHARED_HOOKS};
const pysv_method_t pysv_vq_dtw = {
    .id = 7, .get_requirements = get_vq_dtw_requirements, .begin = begin_vq_dtw, SHARED_HOOKS};
