/* Memon and Lech's `gmm-kmeans`, `gmm-lbg` and `gmm-vqit`. The profile's summary is a score
 * offset (int32, Q16) and one mixture of all the utterances. pysv/reference/methods/gmm.py defines
 * the score. */
#include "../models/gmm.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../frontend/lynch_vad.h"
#include "../models/kmeans.h"
#include "../models/lbg.h"
#include "../models/frame_reservoir.h"
#include "../models/vqit.h"
#include "paper_features.h"

#define WIDTH PYSV_PAPER_WIDTH

/* The record BACK: the kind of features, then these. */
typedef struct {
    int32_t floor_q6;              /* the minimum log2 density that a frame counts for */
    int32_t narrowband_offset_q16; /* subtracted from the score of a narrowband probe */
    pysv_gmm_t gmm;
} background_t;

typedef struct {
    pysv_lynch_vad_t lynch;
    pysv_frame_reservoir_t utterance_frames, enrollment_frames;
    background_t background;
    int32_t background_q16; /* the ended utterance's mean log2 density under it */
} state_t;                  /* The memory of the two reservoirs follows. */

static bool is_valid_offset(int32_t bits_q16)
{
    return bits_q16 >= 0 && bits_q16 <= PYSV_MAX_SCORE_BITS * 65536;
}

static bool open_background(const pysv_setup_t *setup, background_t *background)
{
    pysv_span_t record = pysv_find_weights_record(setup, "BACK");
    if (record.size < 12 || pysv_get_u32(record.data) != setup->options.features) return false;
    background->floor_q6 = pysv_get_i32(record.data + 4);
    background->narrowband_offset_q16 = pysv_get_i32(record.data + 8);
    return background->floor_q6 <= 0 && background->floor_q6 >= -PYSV_MAX_SCORE_BITS * 64 &&
           is_valid_offset(background->narrowband_offset_q16) &&
           pysv_gmm_open(&background->gmm, record.data + 12, record.size - 12, WIDTH);
}

static pysv_status_t get_requirements(const pysv_setup_t *setup,
                                      pysv_memory_requirements_t *requirements)
{
    const pysv_options_t *options = &setup->options;
    if (options->features > PYSV_LPC || options->rule || options->probe_size ||
        options->size - 1u >= PYSV_MAX_CENTROIDS || options->max_frames - 1u >= UINT16_MAX) {
        return PYSV_BAD_ARGUMENT;
    }
    requirements->width = WIDTH;
    requirements->state_size =
        sizeof(state_t) + 2 * pysv_reservoir_get_size(options->max_frames, WIDTH);
    requirements->utterance_size = 0;
    requirements->summary_size = 4 + options->size * pysv_gmm_get_component_size(WIDTH);
    requirements->scratch_size =
        options->size * (pysv_gmm_get_component_size(WIDTH) + WIDTH) +
        pysv_get_training_scratch_size(options->max_frames, WIDTH, options->size);
    if (requirements->scratch_size < PYSV_PAPER_SCRATCH)
        requirements->scratch_size = PYSV_PAPER_SCRATCH;

    background_t background;
    return open_background(setup, &background) ? PYSV_OK : PYSV_BAD_WEIGHTS;
}

static void reset_reservoir(const pysv_context_t *context, pysv_frame_reservoir_t *reservoir,
                            size_t index)
{
    size_t capacity = context->setup.options.max_frames;
    uint8_t *memory = (uint8_t *)context->state + sizeof(state_t);
    pysv_reservoir_init(reservoir, memory + index * pysv_reservoir_get_size(capacity, WIDTH),
                        capacity, WIDTH);
}

static void begin_utterance(const pysv_context_t *context)
{
    state_t *state = context->state;
    pysv_lynch_vad_init(&state->lynch);
    reset_reservoir(context, &state->utterance_frames, 0);
}

static bool filter_hop(const pysv_context_t *context, const int16_t *hop)
{
    state_t *state = context->state;
    return pysv_lynch_vad_process(&state->lynch, hop);
}

static void process_block(const pysv_context_t *context, int8_t *rows, size_t count)
{
    state_t *state = context->state;
    pysv_reservoir_push(&state->utterance_frames, rows, count);
}

static int32_t score_background_q16(const background_t *background,
                                    const pysv_frame_reservoir_t *reservoir)
{
    return pysv_gmm_score_q16(&background->gmm, reservoir->rows, reservoir->count,
                              background->floor_q6);
}

static int32_t score_speaker_q16(const pysv_gmm_t *speaker, const background_t *background,
                                 const pysv_frame_reservoir_t *reservoir)
{
    int32_t floor_q6 = background->floor_q6 - PYSV_OUTLIER_BITS * 64;
    return pysv_gmm_score_q16(speaker, reservoir->rows, reservoir->count, floor_q6);
}

static void end_utterance(const pysv_context_t *context, const pysv_utterance_t *utterance)
{
    state_t *state = context->state;
    (void)utterance;
    open_background(&context->setup, &state->background);
    state->background_q16 = score_background_q16(&state->background, &state->utterance_frames);
}

static pysv_status_t score_utterance(const pysv_context_t *context,
                                     const pysv_utterance_t *utterance,
                                     const pysv_profile_t *profile, pysv_result_t *result)
{
    const state_t *state = context->state;
    pysv_span_t summary = pysv_profile_get_summary(profile);
    pysv_gmm_t speaker;
    if (summary.size < 4 || !is_valid_offset(pysv_get_i32(summary.data)) ||
        !pysv_gmm_open(&speaker, summary.data + 4, summary.size - 4, WIDTH)) {
        return PYSV_DAMAGED;
    }
    int32_t ratio_q16 = score_speaker_q16(&speaker, &state->background, &state->utterance_frames) -
                        state->background_q16;
    int32_t uncertainty_q16 =
        PYSV_UNCERTAINTY_BITS * 65536 / (int32_t)state->utterance_frames.count;
    bool is_narrowband = utterance->quality.treble_db < PYSV_NARROWBAND_LEVEL_DB;
    result->score_q16 = ratio_q16 - uncertainty_q16 - pysv_get_i32(summary.data) -
                        (is_narrowband ? state->background.narrowband_offset_q16 : 0);
    return PYSV_OK;
}

static pysv_status_t begin_enrollment(const pysv_context_t *context, const pysv_profile_t *earlier)
{
    state_t *state = context->state;
    reset_reservoir(context, &state->enrollment_frames, 1);
    return earlier ? PYSV_UNSUPPORTED : PYSV_OK; /* a mixture does not keep its frames */
}

static pysv_status_t add_utterance(const pysv_context_t *context, const pysv_utterance_t *utterance,
                                   pysv_profile_writer_t *writer)
{
    state_t *state = context->state;
    pysv_writer_begin_utterance(writer, &utterance->quality, utterance->fingerprint, 0);
    pysv_reservoir_merge(&state->enrollment_frames, &state->utterance_frames);
    return PYSV_OK;
}

static pysv_status_t write_mixture(const pysv_context_t *context, pysv_profile_writer_t *writer,
                                   void (*train)(pysv_training_job_t *))
{
    const pysv_options_t *options = &context->setup.options;
    const state_t *state = context->state;
    const pysv_frame_reservoir_t *reservoir = &state->enrollment_frames;
    uint8_t *components = context->scratch;
    int8_t *centroids = (int8_t *)components + options->size * pysv_gmm_get_component_size(WIDTH);
    pysv_training_job_t job = {
        .rows = reservoir->rows,
        .count = reservoir->count,
        .width = WIDTH,
        .centroids = centroids,
        .size = options->size,
        .seed = options->seed,
        .tolerance_q16 = PYSV_TOLERANCE_Q16,
        .scratch = centroids + options->size * WIDTH,
    };
    train(&job);
    size_t feature_count = options->features == PYSV_MFCC ? PYSV_PAPER_MFCC_COUNT : PYSV_LPC_ORDER;
    pysv_gmm_t speaker = {components, pysv_gmm_build_from_codebook(&job, feature_count, components),
                          WIDTH};
    int32_t enrollment_ratio_q16 = score_speaker_q16(&speaker, &state->background, reservoir) -
                                   score_background_q16(&state->background, reservoir);
    int32_t size_deficit_q16 = PYSV_FITTED_SIZE_BITS * 65536 - pysv_log2_q16(options->size);
    int32_t score_offset_q16 =
        pysv_min(pysv_max(enrollment_ratio_q16 - PYSV_TYPICAL_BITS * 65536, 0) +
                     pysv_clamp(size_deficit_q16, 0, PYSV_COARSE_BITS * 65536),
                 PYSV_MAX_SCORE_BITS * 65536);

    size_t size = speaker.size * pysv_gmm_get_component_size(WIDTH);
    pysv_writer_begin_summary(writer, 4 + size);
    pysv_write_u32(writer, (uint32_t)score_offset_q16);
    pysv_write(writer, components, size);
    return PYSV_OK;
}

/* Only these name a trainer, so a build links no other. */
static pysv_status_t finish_kmeans(const pysv_context_t *context, pysv_profile_writer_t *writer)
{
    return write_mixture(context, writer, pysv_train_kmeans);
}

static pysv_status_t finish_lbg(const pysv_context_t *context, pysv_profile_writer_t *writer)
{
    return write_mixture(context, writer, pysv_train_lbg);
}

static pysv_status_t finish_vqit(const pysv_context_t *context, pysv_profile_writer_t *writer)
{
    return write_mixture(context, writer, pysv_train_vqit);
}

#define SHARED_HOOKS                                                                          \
    .get_requirements = get_requirements, .begin = begin_utterance, .filter_hop = filter_hop, \
    .extract_features = pysv_extract_paper_features, .process_block = process_block,          \
    .end = end_utterance, .score = score_utterance, .begin_enrollment = begin_enrollment,     \
    .add = add_utterance

const pysv_method_t pysv_gmm_kmeans = {.id = 9, SHARED_HOOKS, .finish = finish_kmeans};
const pysv_method_t pysv_gmm_lbg = {.id = 10, SHARED_HOOKS, .finish = finish_lbg};
const pysv_method_t pysv_gmm_vqit = {.id = 11, SHARED_HOOKS, .finish = finish_vqit};
