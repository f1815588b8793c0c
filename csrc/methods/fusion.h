/* Fusion features to log odds: weighted sums of a method's similarities and of quality features
 * (duration, noise, bandwidth), so that one threshold holds on any device. pysv/tables/fusion.py
 * names the features. The weights are dense rows (record FUnn) and optional sparse terms (FGnn),
 * which a gate between 0 and 1 may scale. */
#ifndef PYSV_FUSION_H
#define PYSV_FUSION_H

#include "../generated/fusion.h"
#include "method.h"

/* The end of the scratch, which the session reserves for a method with the hook `compare`. */
static inline int32_t *pysv_get_feature_buffer(const pysv_context_t *context)
{
    return (int32_t *)context->scratch + context->requirements.scratch_size / 4 -
           PYSV_FUSION_FEATURE_COUNT;
}

/* Whether the weights hold this method's fusion weights. The calls below rely on it. */
bool pysv_fusion_is_valid(const pysv_setup_t *setup);

/* Fills PYSV_FUSION_FEATURE_COUNT values: the quality features, and those of the hook `compare`.
 * The profile has at least one utterance. */
pysv_status_t pysv_compute_fusion_features(const pysv_context_t *context,
                                           const pysv_utterance_t *utterance,
                                           const pysv_profile_t *profile, int32_t *features_q16);

/* Sets the quality features alone. */
void pysv_compute_quality_features(const pysv_quality_t *probe, const pysv_profile_t *profile,
                                   int32_t *features_q16);

/* cffi: begin */
/* Sets score_q16 and same_words. A text-dependent score is the lower of the speaker's log odds and
 * the phrase's. Returns whether the words are the phrase's, whatever the score. */
bool pysv_compute_fusion_score(const pysv_setup_t *setup, const int32_t *features_q16,
                               pysv_result_t *result);
/* cffi: end */

/* The hook `score`: pysv_compute_fusion_features, then pysv_compute_fusion_score. */
pysv_status_t pysv_score_with_fusion(const pysv_context_t *context,
                                     const pysv_utterance_t *utterance,
                                     const pysv_profile_t *profile, pysv_result_t *result);

/* PYSV_TAKES_DISAGREE unless the utterance may join those in `enrolled`. It outputs the features
 * against them, which are zeros if there are none. */
pysv_status_t pysv_check_agreement(const pysv_context_t *context, const pysv_utterance_t *utterance,
                                   const pysv_profile_t *enrolled, int32_t *features_q16);

#endif
