/* The fusion features of a trial, for fitting and testing a back end. */
#ifndef PYSV_FUSION_FEATURES_H
#define PYSV_FUSION_FEATURES_H

#include "../generated/fusion.h"
#include "../include/pysv.h"

/* cffi: begin */
/* The PYSV_FUSION_FEATURE_COUNT values that pysv_verify would weight for this profile. */
pysv_status_t pysv_get_fusion_features(pysv_t *sv, const pysv_profile_t *profile,
                                       int32_t *features_q16);

/* With a spotter: those of the phrase that was scored last, by pysv_verify or by a watch. */
pysv_status_t pysv_get_attempt_features(const pysv_t *sv, int32_t *features_q16);

/* For `challenge`: the ended take's cost against the word that the open enrollment expects, and
 * then its lowest cost against the other words. */
pysv_status_t pysv_get_word_costs(const pysv_t *sv, int32_t *costs_q16);
/* cffi: end */

#endif
