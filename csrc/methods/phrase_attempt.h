/* Scores one match of the detector, in slices: check the profile, align, select the segment, run
 * the speaker model on it, and fuse. */
#ifndef PYSV_PHRASE_ATTEMPT_H
#define PYSV_PHRASE_ATTEMPT_H

#include "phrase_segment.h"
#include "phrase_summary.h"
#include "stream.h"

/* The history, and the segment of it that is the session's utterance. */
typedef struct {
    pysv_phrase_probe_t probe; /* of the segment */
    pysv_segment_t segment;    /* gathered; it has no frames while the history is in time order */
    pysv_layer_stack_t frame_layer; /* with a count of 0 if the weights have none */
    pysv_detector_t detector;
    pysv_step_history_t history;
} pysv_phrase_buffers_t;

typedef struct {
    pysv_stream_result_t result;
    const pysv_segment_t *default_segment;
    pysv_phrase_summary_t summary;
    pysv_frame_comparison_t frames;
    pysv_phrase_progress_t progress;
    uint8_t stage, last_step;
    size_t checked_size;
    uint32_t crc;
    int32_t features_q16[PYSV_FUSION_FEATURE_COUNT];
} pysv_phrase_attempt_t;

/* Makes `segment` the gathered one, or with NULL restores the history's time order. */
void pysv_phrase_set_segment(pysv_phrase_buffers_t *buffers, const pysv_segment_t *segment);

/* Starts on the match of target `index` that ends at `last_step`. With `verifies_checksum`, the
 * profile's bytes are checked first. `default_segment`, if not NULL, replaces a match that holds
 * too little speech. */
void pysv_phrase_begin_attempt(pysv_phrase_attempt_t *attempt, const pysv_profile_t *profile,
                               size_t index, size_t last_step, bool verifies_checksum,
                               const pysv_segment_t *default_segment);

/* Does one slice, and returns whether more remain. It needs context->scratch preserved. Then
 * attempt->result has the status, the score and the frames. */
bool pysv_phrase_advance_attempt(const pysv_context_t *context, pysv_phrase_buffers_t *buffers,
                                 pysv_phrase_attempt_t *attempt);

#endif
