#include "text_independent.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../generated/shared_segment.h"

#define MODEL_SIZE sizeof(pysv_map_model_t)

PYSV_COLD
pysv_status_t pysv_text_independent_get_requirements(const pysv_setup_t *setup,
                                                     size_t method_data_size,
                                                     pysv_memory_requirements_t *requirements)
{
    requirements->utterance_size = MODEL_SIZE + method_data_size;
    requirements->summary_size = MODEL_SIZE;
    if (requirements->scratch_size < MODEL_SIZE) {
        requirements->scratch_size = MODEL_SIZE;
    }
    bool is_valid = pysv_find_weights_record(setup, "BACK").size == sizeof(pysv_background_t);
    return is_valid && pysv_fusion_is_valid(setup) ? PYSV_OK : PYSV_BAD_WEIGHTS;
}

PYSV_COLD
void pysv_text_independent_begin(const pysv_context_t *context)
{
    pysv_text_independent_t *state = context->state;
    pysv_zero(state, sizeof *state);
    state->background = (const void *)pysv_find_weights_record(&context->setup, "BACK").data;
}

void pysv_text_independent_process_block(const pysv_context_t *context, int8_t *rows, size_t count)
{
    pysv_text_independent_t *state = context->state;
    pysv_map_accumulate(&state->accumulator, state->background, rows, count, context->scratch);
}

void pysv_text_independent_end(const pysv_context_t *context, const pysv_utterance_t *utterance)
{
    pysv_text_independent_t *state = context->state;
    (void)utterance;
    pysv_map_finalize(&state->accumulator);
}

PYSV_COLD
pysv_status_t pysv_text_independent_check(const pysv_context_t *context,
                                          const pysv_profile_t *profile)
{
    for (unsigned i = 0; profile && i < profile->takes; i++) {
        if (pysv_profile_get_utterance(profile, i).data.size !=
            context->requirements.utterance_size) {
            return PYSV_DAMAGED;
        }
    }
    return PYSV_OK;
}

/* The model that adapting to all of the profile's utterances would give. One codeword at a time
 * needs no more memory, and the sums of 200 utterances stay under 2^30. */
PYSV_COLD
static void merge_models(const pysv_profile_t *profile, pysv_map_model_t *merged)
{
    int32_t means_q2[PYSV_MAP_WIDTH], sums_q3[PYSV_MAP_WIDTH], total_occupancy_q2 = 0;
    pysv_zero(means_q2, sizeof means_q2);
    for (size_t codeword = 0; codeword < PYSV_MAP_CODEWORD_COUNT; codeword++) {
        int32_t merged_occupancy_q2 = 0;
        pysv_zero(sums_q3, sizeof sums_q3);
        for (unsigned index = 0; index < profile->takes; index++) {
            const void *bytes = pysv_profile_get_utterance(profile, index).data.data;
            const pysv_map_model_t *model = bytes;
            int32_t occupancy_q2 = model->occupancy_q2[codeword];
            merged_occupancy_q2 += occupancy_q2;
            for (size_t i = 0; i < PYSV_MAP_WIDTH; i++) {
                sums_q3[i] +=
                    model->offsets_q1[codeword][i] * (occupancy_q2 + 4 * PYSV_MAP_RELEVANCE);
                means_q2[i] += model->mean[i] * occupancy_q2;
            }
        }
        total_occupancy_q2 += merged_occupancy_q2;
        merged->occupancy_q2[codeword] = (uint8_t)pysv_min(merged_occupancy_q2, UINT8_MAX);
        for (size_t i = 0; i < PYSV_MAP_WIDTH; i++) {
            int32_t offset_q1 =
                pysv_round_divide(sums_q3[i], merged_occupancy_q2 + 4 * PYSV_MAP_RELEVANCE);
            merged->offsets_q1[codeword][i] = pysv_saturate_i8(offset_q1);
        }
    }
    for (size_t i = 0; i < PYSV_MAP_WIDTH; i++) {
        merged->mean[i] = (int8_t)pysv_round_divide(means_q2[i], pysv_max(total_occupancy_q2, 4));
    }
}

PYSV_COLD
pysv_status_t pysv_text_independent_compare(const pysv_context_t *context,
                                            const pysv_utterance_t *utterance,
                                            const pysv_profile_t *profile, int32_t *features_q16)
{
    const pysv_text_independent_t *state = context->state;
    pysv_span_t summary = pysv_profile_get_summary(profile);
    const void *enrolled_model = summary.data;
    (void)utterance;
    if ((summary.data && summary.size != MODEL_SIZE) ||
        pysv_text_independent_check(context, profile)) {
        return PYSV_DAMAGED;
    }
    if (!enrolled_model) { /* The enrollment is still open. */
        merge_models(profile, context->scratch);
        enrolled_model = context->scratch;
    }
    pysv_map_similarity_t similarity =
        pysv_map_compare(state->background, enrolled_model, &state->accumulator.as.model);
    features_q16[PYSV_FEATURE_MAP_COSINE] = similarity.cosine_q16;
    features_q16[PYSV_FEATURE_MAP_COHORT_SCORE] = similarity.cohort_score_q16;
    features_q16[PYSV_FEATURE_MAP_MEAN_DISTANCE] = similarity.mean_distance_q16;
    features_q16[PYSV_FEATURE_ENROLLMENT_OFFSETS_LOG_NORM] = similarity.offsets_log_norms_q16[0];
    features_q16[PYSV_FEATURE_PROBE_OFFSETS_LOG_NORM] = similarity.offsets_log_norms_q16[1];
    return PYSV_OK;
}

/* Whether an utterance is probably an enrolled one's recording, played again. */
PYSV_COLD
static bool is_replay(uint32_t frame_count, int32_t cosine_q16, const pysv_profile_t *profile)
{
    if (cosine_q16 < PYSV_SHARED_SEGMENT_MIN_MAP_COSINE_Q16 ||
        frame_count > PYSV_SHARED_SEGMENT_MAX_REPLAY_FRAMES) {
        return false;
    }
    uint32_t tolerance = frame_count / PYSV_SHARED_SEGMENT_LENGTH_TOLERANCE_DIVISOR;
    for (unsigned i = 0; i < profile->takes; i++) {
        uint32_t difference = pysv_profile_get_utterance(profile, i).quality.frames - frame_count;
        if (difference + tolerance <= 2 * tolerance) { /* modulo 2^32, so either sign */
            return true;
        }
    }
    return false;
}

PYSV_COLD
pysv_status_t pysv_text_independent_add(const pysv_context_t *context,
                                        const pysv_utterance_t *utterance,
                                        pysv_profile_writer_t *writer, pysv_span_t method_data)
{
    const pysv_text_independent_t *state = context->state;
    int32_t *features_q16 = pysv_get_feature_buffer(context);
    pysv_status_t status = pysv_check_agreement(context, utterance, &writer->written, features_q16);
    if (status) {
        return status;
    }
    if (!utterance->is_trusted &&
        is_replay(utterance->quality.frames, features_q16[PYSV_FEATURE_MAP_COSINE],
                  &writer->written)) {
        return PYSV_REPEATED_TAKE;
    }
    pysv_writer_begin_utterance(writer, &utterance->quality, utterance->fingerprint,
                                MODEL_SIZE + method_data.size);
    pysv_write(writer, &state->accumulator.as.model, MODEL_SIZE);
    pysv_write(writer, method_data.data, method_data.size);
    return PYSV_OK;
}

PYSV_COLD
pysv_status_t pysv_text_independent_finish(const pysv_context_t *context,
                                           pysv_profile_writer_t *writer)
{
    merge_models(&writer->written, context->scratch);
    pysv_writer_begin_summary(writer, MODEL_SIZE);
    pysv_write(writer, context->scratch, MODEL_SIZE);
    return PYSV_OK;
}
