#include "fusion.h"

#include "../base/bytes.h"
#include "../base/fixed.h"

#define FEATURES_SIZE (4u * PYSV_FUSION_FEATURE_COUNT)
#define DENSE_ROW_SIZE (4u * PYSV_FUSION_DENSE_FEATURE_COUNT)
/* From the lowest bit: destination register (4), gate register (4), feature (8), weight (16, Q8). */
#define TERM_SIZE 4u

/* log2(full_frame_count / frame_count), or 0 for a longer utterance. */
PYSV_COLD static int32_t compute_duration_deficit_q16(uint32_t frame_count,
                                                      uint32_t full_frame_count)
{
    frame_count = frame_count < PYSV_FUSION_MIN_FRAMES ? PYSV_FUSION_MIN_FRAMES : frame_count;
    return pysv_max(pysv_log2_q16(full_frame_count) - pysv_log2_q16(frame_count), 0);
}

/* (full_db - db) / PYSV_FUSION_SPAN_DB, clamped to 0 to 1. */
PYSV_COLD PYSV_NOINLINE static int32_t compute_level_deficit_q16(int32_t db, int32_t full_db)
{
    return pysv_clamp(full_db - db, 0, PYSV_FUSION_SPAN_DB) * (65536 / PYSV_FUSION_SPAN_DB);
}

PYSV_COLD void pysv_compute_quality_features(const pysv_quality_t *probe,
                                             const pysv_profile_t *profile, int32_t *features_q16)
{
    uint32_t frame_count = 0, snr_deficit_sum_q16 = 0;
    int32_t high_band_db = probe->treble_db;
    for (unsigned i = 0; i < profile->takes; i++) {
        pysv_quality_t enrolled = pysv_profile_get_utterance(profile, i).quality;
        frame_count += enrolled.frames < PYSV_FUSION_ENROLLED_FRAMES ? enrolled.frames
                                                                     : PYSV_FUSION_ENROLLED_FRAMES;
        snr_deficit_sum_q16 +=
            (uint32_t)compute_level_deficit_q16(enrolled.snr_db, PYSV_FUSION_CLEAN_SNR_DB);
        high_band_db = pysv_max(high_band_db, enrolled.treble_db);
    }
    int32_t probe_deficit_q16 = compute_level_deficit_q16(probe->snr_db, PYSV_FUSION_CLEAN_SNR_DB);
    int32_t enrolled_deficit_q16 = (int32_t)(snr_deficit_sum_q16 / profile->takes);
    features_q16[PYSV_FEATURE_BIAS] = 65536;
    features_q16[PYSV_FEATURE_ENROLLMENT_COUNT_RECIPROCAL] = 65536 / profile->takes;
    features_q16[PYSV_FEATURE_PROBE_DURATION_DEFICIT] =
        compute_duration_deficit_q16(probe->frames, PYSV_FUSION_PROBE_FRAMES);
    features_q16[PYSV_FEATURE_ENROLLMENT_DURATION_DEFICIT] =
        compute_duration_deficit_q16(frame_count, PYSV_FUSION_ENROLLED_FRAMES);
    features_q16[PYSV_FEATURE_PROBE_SNR_DEFICIT] = probe_deficit_q16;
    features_q16[PYSV_FEATURE_ENROLLMENT_SNR_DEFICIT] = enrolled_deficit_q16;
    features_q16[PYSV_FEATURE_SHARED_SNR_DEFICIT] =
        pysv_min(probe_deficit_q16, enrolled_deficit_q16);
    features_q16[PYSV_FEATURE_HIGH_BAND_DEFICIT] =
        compute_level_deficit_q16(high_band_db, PYSV_FUSION_FULL_HIGH_BAND_DB);
    features_q16[PYSV_FEATURE_PROBE_LOW_SNR_DEFICIT] =
        compute_level_deficit_q16(probe->snr_db, PYSV_FUSION_POOR_SNR_DB);
    features_q16[PYSV_FEATURE_PROBE_WORD_DURATION_DEFICIT] =
        compute_duration_deficit_q16(probe->frames, PYSV_FUSION_WORD_FRAMES);
}

/* Inlined, which saves one stack frame in enrollment, the deepest call chain. */
PYSV_INLINE pysv_status_t compute_features(const pysv_context_t *context,
                                           const pysv_utterance_t *utterance,
                                           const pysv_profile_t *profile, int32_t *features_q16)
{
    pysv_zero(features_q16, FEATURES_SIZE);
    pysv_compute_quality_features(&utterance->quality, profile, features_q16);
    return context->setup.method->compare(context, utterance, profile, features_q16);
}

PYSV_COLD pysv_status_t pysv_compute_fusion_features(const pysv_context_t *context,
                                                     const pysv_utterance_t *utterance,
                                                     const pysv_profile_t *profile,
                                                     int32_t *features_q16)
{
    return compute_features(context, utterance, profile, features_q16);
}

static size_t get_output_count(const pysv_setup_t *setup)
{
    return setup->method->is_text_dependent ? PYSV_FUSION_TEXT_DEPENDENT_OUTPUTS
                                            : PYSV_FUSION_TEXT_INDEPENDENT_OUTPUTS;
}

/* Sets PYSV_FUSION_REGISTER_COUNT values, which start with the outputs' log odds. */
PYSV_COLD PYSV_NOINLINE static void compute_logits(const pysv_setup_t *setup,
                                                   const int32_t *features_q16,
                                                   int32_t *registers_q16)
{
    const uint8_t *weights_q16 = pysv_find_method_record(setup, "FU").data;
    pysv_zero(registers_q16, PYSV_FUSION_REGISTER_COUNT * sizeof *registers_q16);
    for (size_t output = 0; output < get_output_count(setup); output++) {
        int64_t sum_q32 = 0; /* 18 products, each within 2^55 */
        for (size_t i = 0; i < PYSV_FUSION_DENSE_FEATURE_COUNT; i++, weights_q16 += 4) {
            sum_q32 += (int64_t)features_q16[i] * (int32_t)pysv_get_aligned_u32(weights_q16);
        }
        int64_t sum_q16 = sum_q32 >> 16;
        registers_q16[output] = sum_q16 == (int32_t)sum_q16 ? (int32_t)sum_q16 : INT32_MIN;
    }
    registers_q16[PYSV_FUSION_NO_GATE] = 65536;
    pysv_span_t terms = pysv_find_method_record(setup, "FG");
    for (size_t offset = 0; offset < terms.size; offset += TERM_SIZE) {
        uint32_t term = pysv_get_aligned_u32(terms.data + offset);
        int32_t gate_q16 = pysv_clamp(registers_q16[term >> 4 & 15], 0, 65536);
        int32_t weight_q24 = ((int32_t)term >> 16) * gate_q16; /* -2^31 to 2^31 - 2^16 */
        int64_t product_q40 = (int64_t)weight_q24 * features_q16[term >> 8 & 255];
        /* Fitted weights stay far inside 32 bits; the unsigned sum is defined for any others. */
        int32_t *sum_q16 = &registers_q16[term & 15];
        *sum_q16 = (int32_t)((uint32_t)*sum_q16 + (uint32_t)(product_q40 >> 24));
    }
}

PYSV_COLD bool pysv_fusion_is_valid(const pysv_setup_t *setup)
{
    pysv_span_t terms = pysv_find_method_record(setup, "FG");
    for (size_t offset = 1; offset < terms.size; offset += TERM_SIZE) {
        if (terms.data[offset] >= PYSV_FUSION_FEATURE_COUNT) {
            return false;
        }
    }
    return terms.size % TERM_SIZE == 0 &&
           pysv_find_method_record(setup, "FU").size == get_output_count(setup) * DENSE_ROW_SIZE;
}

PYSV_COLD PYSV_NOINLINE bool pysv_compute_fusion_score(const pysv_setup_t *setup,
                                                       const int32_t *features_q16,
                                                       pysv_result_t *result)
{
    int32_t logits_q16[PYSV_FUSION_REGISTER_COUNT];
    compute_logits(setup, features_q16, logits_q16);
    result->score_q16 = logits_q16[PYSV_OUTPUT_SPEAKER];
    if (setup->method->is_text_dependent) {
        result->score_q16 = pysv_min(result->score_q16, logits_q16[PYSV_OUTPUT_PHRASE]);
    }
    bool is_phrase = logits_q16[PYSV_OUTPUT_PHRASE_ANY_SPEAKER] >= 0; /* 0 for free speech */
    result->same_words = is_phrase || result->score_q16 >= 0;
    return is_phrase;
}

/* Not inlined, so that its registers are not on the stack during the comparison. */
PYSV_COLD PYSV_NOINLINE static bool has_agreement(const pysv_setup_t *setup,
                                                  const int32_t *features_q16)
{
    int32_t logits_q16[PYSV_FUSION_REGISTER_COUNT]; /* 0 for an output that the method lacks */
    compute_logits(setup, features_q16, logits_q16);
    return logits_q16[PYSV_OUTPUT_SPEAKER_AGREEMENT] >= 0 &&
           logits_q16[PYSV_OUTPUT_PHRASE_AGREEMENT] >= 0;
}

PYSV_COLD pysv_status_t pysv_score_with_fusion(const pysv_context_t *context,
                                               const pysv_utterance_t *utterance,
                                               const pysv_profile_t *profile, pysv_result_t *result)
{
    int32_t *features_q16 = pysv_get_feature_buffer(context);
    pysv_status_t status = compute_features(context, utterance, profile, features_q16);
    if (!status) {
        pysv_compute_fusion_score(&context->setup, features_q16, result);
    }
    return status;
}

PYSV_COLD pysv_status_t pysv_check_agreement(const pysv_context_t *context,
                                             const pysv_utterance_t *utterance,
                                             const pysv_profile_t *enrolled, int32_t *features_q16)
{
    const pysv_setup_t *setup = &context->setup;
    if (!enrolled->takes) {
        pysv_zero(features_q16, FEATURES_SIZE);
        return PYSV_OK;
    }
    pysv_status_t status = compute_features(context, utterance, enrolled, features_q16);
    if (status || utterance->is_trusted) {
        return status;
    }
    return has_agreement(setup, features_q16) ? PYSV_OK : PYSV_TAKES_DISAGREE;
}
