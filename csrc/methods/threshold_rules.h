/* What vq, dtw and vq-dtw share: their three threshold rules. A score is a negated distance.
 *
 * Under Th1 or Th2, a profile keeps the rows of its first PYSV_MAX_PHRASE_TAKES utterances, and its
 * summary starts with that threshold.
 *
 * Under the calibrated rule, the summary starts with the scale of the weights' thresholds. Noise
 * and a narrow band shrink every distance, an impostor's too, so the scale follows the centroid
 * spacing of a codebook of the enrollment. The weights' record UN holds, in Q16, the maximum
 * spacing and then factors for the method's sizes. */
#ifndef PYSV_THRESHOLD_RULES_H
#define PYSV_THRESHOLD_RULES_H

#include "../models/distances.h"
#include "../models/thresholds.h"
#include "method.h"

#define PYSV_RULES_HEADER_SIZE 4
#define PYSV_RULES_UTTERANCE_SIZE (PYSV_BLOCK_FRAMES * PYSV_PAPER_WIDTH)

#define PYSV_NOT_ENROLLED (~0u) /* in place of an utterance's index */

/* How a method measures distances during an enrollment. `enrolled` holds its utterances. */
typedef struct {
    /* From a reference made of one utterance. */
    uint32_t (*measure_from_utterance_q8)(const pysv_context_t *context, pysv_sequence_t reference,
                                          pysv_sequence_t frames);
    /* From the whole enrollment. `index` is that of `frames` in it, or PYSV_NOT_ENROLLED. */
    uint32_t (*measure_from_enrollment_q8)(const pysv_context_t *context,
                                           const pysv_profile_t *enrolled, pysv_sequence_t frames,
                                           unsigned index);
    /* The enrollment as a codebook of PYSV_SPACING_SIZE. */
    pysv_sequence_t (*summarize)(const pysv_context_t *context, const pysv_profile_t *enrolled);
} pysv_rule_callbacks_t;

/* The first member of each of these methods' state. */
typedef struct {
    pysv_distance_stats_t target, impostor; /* `target` is empty until the owner has finished */
    unsigned best; /* Th2's reference: the utterance nearest to the owner's others */
} pysv_rule_state_t;

/* Checks the features, the rule, the cohort, and that the weights hold this many factors. */
pysv_status_t pysv_rules_check(const pysv_setup_t *setup, size_t factor_count);

/* Trains a codebook of `size` centroids by LBG. */
pysv_sequence_t pysv_rules_quantize(pysv_sequence_t frames, size_t size, int8_t *centroids,
                                    void *scratch);

/* An enrolled utterance's rows; none if the record is not whole rows, or has too many. */
pysv_sequence_t pysv_rules_get_utterance(const pysv_profile_t *profile, unsigned index);

/* Writes the utterance's record, with at most `max_count` of `frames`, evenly spaced. */
void pysv_rules_write_utterance(pysv_profile_writer_t *writer, const pysv_utterance_t *utterance,
                                pysv_sequence_t frames, size_t max_count);

pysv_status_t pysv_rules_add_cohort_utterance(const pysv_context_t *context,
                                              const pysv_rule_callbacks_t *callbacks,
                                              const pysv_profile_t *enrolled,
                                              pysv_sequence_t frames);

/* Starts a summary that has `size` more bytes after its header. */
pysv_status_t pysv_rules_finish(const pysv_context_t *context,
                                const pysv_rule_callbacks_t *callbacks,
                                pysv_profile_writer_t *writer, size_t size);

void pysv_rules_score(const pysv_profile_t *profile, uint32_t distance_q8, pysv_result_t *result);

/* The summary's header, or 0 if it has none: the hook `get_threshold_scale_q8`. */
uint32_t pysv_rules_get_header_q8(const pysv_profile_t *profile);

#endif
