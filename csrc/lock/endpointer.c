#include "endpointer.h"

#include "../generated/frame_selection.h"
#include "../generated/params.h"
#include "../generated/stream.h"

/* In hops of 16 ms. */
#define START_TIMEOUT 500    /* for a prompted speaker to begin */
#define MAX_DURATION 1875    /* of a prompted utterance */
#define MAX_WATCH_DURATION 750
#define ENOUGH_FRAMES 125    /* of free speech, for a short pause to end it */
#define LONG_PAUSE 94        /* more, to end free speech that is shorter than that */
#define UNVOICED_PAUSE 44    /* to end a phrase in noise that keeps the energy VAD active */
#define WATCH_PAUSE 63       /* to end a prompted watch: longer than a hesitation */
#define BACKGROUND_PAUSE 75  /* to end a phrase over another talker: longer than their pauses */
#define ANSWER_PAUSE 88      /* to end the answer to a prompt: longer than reading the next word */
#define REACTION_TIME 24     /* earlier speech is probably not the answer to a prompt */
#define MIN_BACKGROUND_HOPS 60

#define MAX_LEVEL_DROP 24 /* half dB, from one prompted utterance of a speaker to the next */

void pysv_endpointer_reset(pysv_endpointer_t *endpointer)
{
    *endpointer = (pysv_endpointer_t){.previous_speech_level = endpointer->previous_speech_level};
}

/* A spotter's session can separate a prompted speaker from a quieter talker. Returns whether the
 * newest frame, which is speech, is that talker's. */
static bool classify_talker(pysv_endpointer_t *endpointer, const pysv_vad_state_t *vad)
{
    bool is_quiet = vad->level < vad->speech_level - PYSV_STREAM_FOREGROUND_RANGE;
    if (is_quiet && endpointer->background_hop_count < MIN_BACKGROUND_HOPS) {
        endpointer->background_hop_count++;
    }
    bool is_early = endpointer->hop_count <= REACTION_TIME && vad->speech_level;
    endpointer->has_background_talker |=
        is_early || endpointer->background_hop_count == MIN_BACKGROUND_HOPS;
    return is_quiet && endpointer->has_background_talker;
}

/* The energy VAD fires on rising noise too, so sustained speech is judged by the neural VAD. */
void pysv_endpointer_update(pysv_endpointer_t *endpointer, const pysv_t *sv, bool prompted,
                            pysv_status_t push_status)
{
    pysv_vad_state_t vad = pysv_get_vad_state(sv);
    /* Unprompted, the counts may wrap, and nothing then depends on them. */
    endpointer->hop_count++;
    endpointer->silent_hop_count++;
    endpointer->unvoiced_hop_count++;
    if (pysv_activity(sv) == PYSV_SPEAKING) {
        endpointer->silent_hop_count = 0;
    }
    if (!vad.is_speech || (prompted && pysv_has_spotter(sv) && classify_talker(endpointer, &vad))) {
        endpointer->voiced_hop_count = 0;
    } else if (endpointer->voiced_hop_count < PYSV_ENDPOINTER_ONSET_HOPS) {
        endpointer->voiced_hop_count++;
    }
    /* After a failure, the neural VAD sees no more frames. */
    if (push_status || endpointer->voiced_hop_count == PYSV_ENDPOINTER_ONSET_HOPS) {
        endpointer->unvoiced_hop_count = 0;
    }
}

/* A loud frame during a pause may be the start of the next word. */
static bool has_paused(const pysv_t *sv)
{
    return pysv_activity(sv) == PYSV_PAUSED && !pysv_get_vad_state(sv).is_loud;
}

static bool is_unvoiced_for(const pysv_endpointer_t *endpointer, unsigned hop_count)
{
    return endpointer->unvoiced_hop_count >= hop_count && !endpointer->voiced_hop_count;
}

static bool has_phrase_ended(const pysv_endpointer_t *endpointer, const pysv_t *sv, bool prompted)
{
    int32_t speech_level = pysv_get_vad_state(sv).speech_level;
    bool is_other_talker = prompted && pysv_has_spotter(sv) &&
                           speech_level < endpointer->previous_speech_level - MAX_LEVEL_DROP;
    if (!speech_level || is_other_talker) {
        return prompted && endpointer->hop_count >= START_TIMEOUT;
    }
    if (pysv_has_prompt(sv)) {
        return is_unvoiced_for(endpointer, ANSWER_PAUSE);
    }
    if (endpointer->has_background_talker) {
        return is_unvoiced_for(endpointer, BACKGROUND_PAUSE);
    }
    /* A short sound is likelier to continue, and quicker to score: it gets up to 256 ms more. */
    bool is_pause_complete =
        16u * endpointer->silent_hop_count + pysv_quality(sv).frames >= PYSV_BLOCK_FRAMES;
    return (has_paused(sv) && is_pause_complete) || is_unvoiced_for(endpointer, UNVOICED_PAUSE);
}

bool pysv_endpointer_has_ended(const pysv_endpointer_t *endpointer, const pysv_t *sv, bool prompted)
{
    if (prompted &&
        (endpointer->silent_hop_count >= START_TIMEOUT || endpointer->hop_count >= MAX_DURATION)) {
        return true;
    }
    if (pysv_is_text_dependent(sv)) {
        return has_phrase_ended(endpointer, sv, prompted);
    }
    uint32_t frame_count = pysv_quality(sv).frames;
    bool is_long_enough =
        frame_count >= ENOUGH_FRAMES || endpointer->silent_hop_count >= LONG_PAUSE;
    return frame_count >= PYSV_RECOMMENDED_FRAMES ||
           (pysv_activity(sv) == PYSV_PAUSED && is_long_enough);
}

bool pysv_endpointer_has_timed_out(const pysv_endpointer_t *endpointer, const pysv_t *sv)
{
    if (!pysv_get_vad_state(sv).speech_level) {
        return endpointer->hop_count >= START_TIMEOUT;
    }
    unsigned pause = endpointer->has_background_talker ? BACKGROUND_PAUSE : WATCH_PAUSE;
    return endpointer->hop_count >= MAX_WATCH_DURATION || is_unvoiced_for(endpointer, pause);
}

bool pysv_endpointer_holds_only_noise(const pysv_t *sv)
{
    pysv_vad_state_t vad = pysv_get_vad_state(sv);
    return pysv_is_text_dependent(sv) && vad.has_frames && !vad.speech_level &&
           (vad.frame_gap > PYSV_SELECTION_CONTEXT_FRAMES || has_paused(sv));
}
