/* speech: the encoder and the MAP-adapted codebook, which make errors on different speakers. */
#include "../base/bytes.h"
#include "../base/compiler.h"
#include "../base/fixed.h"
#include "../models/encoder.h"
#include "spectrum_statistics.h"
#include "text_independent.h"

typedef struct {
    pysv_text_independent_t common;
    pysv_embedding_t embedding;
    int32_t cohort_score_q16, log_norm_q16;
    int32_t statistics_q16[PYSV_FUSION_STATISTIC_COUNT]; /* averaged over the blocks */
    int32_t averaged_frame_count;
    pysv_encoder_t encoder;
} state_t;

/* The scratch while scoring. */
typedef struct {
    pysv_embedding_average_t average;
    pysv_embedding_t enrollment_embedding;
} scratch_t;

static pysv_span_t find_encoder(const pysv_setup_t *setup)
{
    return pysv_find_weights_record(setup, PYSV_ENCODER_TAG);
}

PYSV_COLD
static pysv_status_t get_requirements(const pysv_setup_t *setup,
                                      pysv_memory_requirements_t *requirements)
{
    size_t network_size = pysv_encoder_get_scratch_size(find_encoder(setup));
    requirements->width = PYSV_BANDS;
    requirements->block_frames = PYSV_ENCODER_BLOCK_FRAMES;
    requirements->state_size = sizeof(state_t);
    requirements->scratch_size = network_size; /* raised below to more than a scratch_t */
    if (!network_size) {
        return PYSV_BAD_WEIGHTS;
    }
    return pysv_text_independent_get_requirements(setup, sizeof(pysv_embedding_t), requirements);
}

static void begin_utterance(const pysv_context_t *context)
{
    state_t *state = context->state;
    pysv_text_independent_begin(context);
    state->averaged_frame_count = 0;
    pysv_encoder_begin(&state->encoder, find_encoder(&context->setup));
}

static void extract_features(const pysv_context_t *context, const int16_t *frame,
                             const int16_t *mel_q7, int8_t *row)
{
    (void)context, (void)frame;
    pysv_quantize_mel(mel_q7, row);
}

/* The first block replaces the average. A change (2^23) times 224 frames fits 32 bits. */
PYSV_COLD static void average_statistics(state_t *state, const int8_t *rows, size_t count,
                                         int32_t *block_q16)
{
    state->averaged_frame_count =
        pysv_min(state->averaged_frame_count, PYSV_STATISTICS_MAX_AVERAGED_FRAMES) + (int32_t)count;
    pysv_compute_spectrum_statistics(rows, count, block_q16);
    for (size_t i = 0; i < PYSV_FUSION_STATISTIC_COUNT; i++) {
        int32_t change_q16 = block_q16[i] - state->statistics_q16[i];
        state->statistics_q16[i] += change_q16 * (int32_t)count / state->averaged_frame_count;
    }
}

static void process_block(const pysv_context_t *context, int8_t *rows, size_t count)
{
    state_t *state = context->state;
    average_statistics(state, rows, count, context->scratch);
    pysv_encoder_process_block(&state->encoder, rows, count, context->scratch);
    for (size_t i = 0; i < count; i++) { /* A narrower row overwrites spectra already read. */
        pysv_map_project_frame(state->common.background, rows + i * PYSV_BANDS,
                               rows + i * PYSV_MAP_WIDTH);
    }
    pysv_text_independent_process_block(context, rows, count);
}

static void end_utterance(const pysv_context_t *context, const pysv_utterance_t *utterance)
{
    state_t *state = context->state;
    pysv_text_independent_end(context, utterance);
    state->log_norm_q16 = pysv_encoder_end(&state->encoder, &state->embedding, context->scratch);
    state->cohort_score_q16 =
        pysv_compute_cohort_score_q16(find_encoder(&context->setup), &state->embedding);
}

PYSV_COLD
static pysv_status_t compare_utterance(const pysv_context_t *context,
                                       const pysv_utterance_t *utterance,
                                       const pysv_profile_t *profile, int32_t *features_q16)
{
    const state_t *state = context->state;
    scratch_t *scratch = context->scratch;
    pysv_status_t status = pysv_text_independent_compare(context, utterance, profile, features_q16);
    if (status) {
        return status;
    }
    pysv_zero(&scratch->average, sizeof scratch->average);
    for (unsigned i = 0; i < profile->takes; i++) {
        pysv_enrolled_utterance_t enrolled = pysv_profile_get_utterance(profile, i);
        const void *embedding = enrolled.data.data + sizeof(pysv_map_model_t);
        pysv_embedding_average_add(&scratch->average, embedding, enrolled.quality.frames);
    }
    pysv_embedding_average_finalize(&scratch->average, &scratch->enrollment_embedding);
    features_q16[PYSV_FEATURE_SPEECH_COSINE] =
        pysv_compute_cosine_q16(&state->embedding, &scratch->enrollment_embedding);
    features_q16[PYSV_FEATURE_SPEECH_COHORT_SCORE] =
        state->cohort_score_q16 + pysv_compute_cohort_score_q16(find_encoder(&context->setup),
                                                                &scratch->enrollment_embedding);
    features_q16[PYSV_FEATURE_EMBEDDING_LOG_NORM] = state->log_norm_q16;
    pysv_copy(features_q16 + PYSV_FEATURE_BAND_LEVEL_0, state->statistics_q16,
              sizeof state->statistics_q16);
    return PYSV_OK;
}

static pysv_status_t add_utterance(const pysv_context_t *context, const pysv_utterance_t *utterance,
                                   pysv_profile_writer_t *writer)
{
    const state_t *state = context->state;
    pysv_span_t embedding = {(const uint8_t *)&state->embedding, sizeof state->embedding};
    return pysv_text_independent_add(context, utterance, writer, embedding);
}

const pysv_method_t pysv_speech = {
    .id = 2,
    .get_requirements = get_requirements,
    .begin = begin_utterance,
    .extract_features = extract_features,
    .process_block = process_block,
    .end = end_utterance,
    .score = pysv_score_with_fusion,
    .compare = compare_utterance,
    .begin_enrollment = pysv_text_independent_check,
    .add = add_utterance,
    .finish = pysv_text_independent_finish,
};
