/* What a method with a phrase spotter implements, in place of frame selection and `score`. The
 * session reaches it only through these pointers, so other methods do not link it. */
#ifndef PYSV_STREAM_H
#define PYSV_STREAM_H

#include "../frontend/frame_selection.h"
#include "method.h"

/* One frame, after the VADs. */
typedef struct {
    int16_t *samples;
    const int16_t *mel_q7; /* NULL if the energy VAD rejected the frame */
    const pysv_energy_vad_t *energy_vad;
    int8_t speech_logit_q3;
} pysv_stream_frame_t;

/* A scored phrase, before a threshold is applied. */
typedef struct {
    pysv_status_t status; /* with any but PYSV_OK, there is no score */
    int32_t score_q16;
    bool is_triggered; /* false for a recording's closest match, which must be rejected */
    uint8_t profile_index;
    uint32_t first_frame, end_frame; /* from the start of the watch */
    const pysv_profile_t *profile;
    const pysv_policy_t *policy; /* as given to `watch` */
} pysv_stream_result_t;

/* `recording` is the capture's frame selection. It holds only the newest frames, and gathers the
 * statistics of them all. */
struct pysv_stream_hooks {
    /* Returns the number of frames that it dropped from `recording`. */
    uint32_t (*push_frame)(const pysv_context_t *context, const pysv_stream_frame_t *frame,
                         pysv_frame_selection_t *recording);
    /* Ends the capture. The utterance is the nearest talker's speech. */
    pysv_status_t (*end)(const pysv_context_t *context, const pysv_frame_selection_t *recording,
                         pysv_utterance_t *utterance);
    /* As the method's `score`, with threshold_q16 set: finds the phrase in the ended capture, and
     * makes that the utterance. */
    pysv_status_t (*score)(const pysv_context_t *context, pysv_utterance_t *utterance,
                           const pysv_profile_t *profile, pysv_result_t *result);
    /* The fusion features behind the last score. */
    const int32_t *(*get_features)(const pysv_context_t *context);
    /* Whether the ended capture fitted the history. */
    bool (*holds_recording)(const pysv_context_t *context);

    /* Follows a restart of the capture. Bit i of `usable_mask` is set if profile i may be used. */
    pysv_status_t (*watch)(const pysv_context_t *context, const pysv_profile_t *profiles,
                           unsigned usable_mask, const pysv_policy_t *policy,
                           bool is_single_attempt);
    /* Does one slice of work. A frame may be pushed only after PYSV_POLL_NEEDS_AUDIO. With
     * PYSV_POLL_ATTEMPT, `utterance` and `result` are filled in. */
    pysv_poll_state_t (*advance)(const pysv_context_t *context,
                                 const pysv_frame_selection_t *recording,
                                 pysv_utterance_t *utterance, pysv_stream_result_t *result);
    /* No more frames will come. */
    void (*end_watch)(const pysv_context_t *context);
    pysv_watch_state_t (*get_watch_state)(const pysv_context_t *context);
};

/* A phrase that did not trigger is not counted as an attempt, so it may never be accepted. */
static inline void pysv_stream_set_score(const pysv_stream_result_t *scored, pysv_result_t *result)
{
    bool must_lower = !scored->is_triggered && scored->score_q16 >= result->threshold_q16;
    result->same_words = scored->is_triggered;
    result->score_q16 = scored->score_q16;
    if (must_lower) {
        result->threshold_q16 += result->threshold_q16 == INT32_MIN;
        result->score_q16 = result->threshold_q16 - 1;
    }
}

#endif
