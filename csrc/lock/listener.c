/* Feeds a session from the ring. With a spotter and profiles, the session watches for their
 * phrases. Otherwise the endpointer cuts the stream into utterances, and each is verified. */
#include "../generated/params.h"
#include "endpointer.h"

enum { STOPPED, LISTENING, REPORTED, FLUSHING };

#define RECOVERY_HOPS 12 /* of quiet after lost audio: the next onset is captured */

void pysv_listener_init(pysv_listener_t *listener, pysv_t *sv, pysv_ring_t *ring)
{
    *listener = (pysv_listener_t){.sv = sv, .ring = ring, .state = STOPPED};
}

static uint16_t get_hop_samples(const pysv_listener_t *listener)
{
    return (uint16_t)(listener->ring->mic.rate_hz * PYSV_HOP / PYSV_SAMPLE_RATE);
}

static bool uses_spotter(const pysv_listener_t *listener)
{
    return listener->profile_count && pysv_has_spotter(listener->sv);
}

/* Starts the next utterance or watch. Unless the listener was stopped, the noise floor is kept. */
static pysv_status_t restart_session(pysv_listener_t *listener)
{
    pysv_status_t status = listener->state == STOPPED
                               ? pysv_begin(listener->sv, listener->ring->mic.rate_hz)
                               : pysv_again(listener->sv);
    if (!status && uses_spotter(listener)) {
        status = pysv_watch(listener->sv, listener->profiles, listener->profile_count,
                            listener->policy, listener->prompted);
    }
    if (listener->state == STOPPED) {
        listener->endpointer.previous_speech_level = 0;
    }
    pysv_endpointer_reset(&listener->endpointer);
    listener->state = status ? STOPPED : LISTENING;
    listener->origin = pysv_ring_get_position(listener->ring);
    listener->samples_until_hop = get_hop_samples(listener);
    listener->has_speech = false;
    return status;
}

void pysv_listener_stop(pysv_listener_t *listener)
{
    if (listener->state != STOPPED) {
        (void)pysv_end(listener->sv);
    }
    listener->state = STOPPED;
}

/* PYSV_OK if there are no profiles or any of them can be used, or else the last one's status. */
static pysv_status_t check_profiles(const pysv_listener_t *listener)
{
    pysv_status_t status = PYSV_OK;
    for (size_t i = 0; i < listener->profile_count && (!i || status); i++) {
        const pysv_profile_t *profile = &listener->profiles[i];
        status = pysv_check_profile(listener->sv, profile);
        status = status ? status : pysv_check_policy(listener->sv, profile, listener->policy);
    }
    return status;
}

pysv_status_t pysv_listener_watch(pysv_listener_t *listener, const pysv_profile_t *profiles,
                                  size_t count, const pysv_policy_t *policy, bool prompted)
{
    if (!prompted && !pysv_is_text_dependent(listener->sv)) {
        return PYSV_UNSUPPORTED;
    }
    if (count > PYSV_MAX_WATCHED || (count && !profiles)) {
        return PYSV_BAD_ARGUMENT;
    }
    listener->profiles = profiles;
    listener->profile_count = (uint8_t)count;
    listener->policy = policy;
    listener->prompted = prompted;
    listener->had_overrun = listener->is_ending = false;
    pysv_status_t status = check_profiles(listener);
    if (status) {
        pysv_listener_stop(listener);
        return status;
    }
    pysv_ring_clear(listener->ring);
    return restart_session(listener);
}

pysv_status_t pysv_listener_start(pysv_listener_t *listener, bool prompted)
{
    return pysv_listener_watch(listener, NULL, 0, NULL, prompted);
}

void pysv_listener_end(pysv_listener_t *listener) { listener->is_ending = true; }

bool pysv_listener_is_idle(const pysv_listener_t *listener)
{
    const int16_t *samples;
    if (listener->state != LISTENING || pysv_ring_peek(listener->ring, &samples)) {
        return listener->state == STOPPED;
    }
    if (uses_spotter(listener)) {
        return pysv_get_watch_state(listener->sv) == PYSV_WATCH_IDLE;
    }
    return !listener->has_speech && pysv_activity(listener->sv) != PYSV_SPEAKING;
}

/* ---- Utterances ---- */

static pysv_poll_state_t report_status(pysv_listener_t *listener, pysv_status_t status,
                                       pysv_attempt_t *attempt)
{
    *attempt = (pysv_attempt_t){.status = status,
                                .result = {.score_q16 = INT32_MIN, .threshold_q16 = INT32_MAX},
                                .first_sample = listener->first_sample,
                                .last_sample = listener->last_sample};
    listener->state = REPORTED;
    return PYSV_POLL_ATTEMPT;
}

static bool has_result(pysv_status_t status) { return !status || status == PYSV_OTHER_BANDWIDTH; }

static bool is_closer(const pysv_result_t *a, const pysv_result_t *b)
{
    return (int64_t)a->score_q16 - a->threshold_q16 > (int64_t)b->score_q16 - b->threshold_q16;
}

/* Verifies the ended utterance against each profile. Returns whether there is anything to report:
 * an attempt that counts, or else the status if no profile could be compared. */
static bool verify_profiles(const pysv_listener_t *listener, pysv_attempt_t *attempt)
{
    bool has_compared = false, has_attempt = false;
    for (uint8_t i = 0; i < listener->profile_count; i++) {
        const pysv_profile_t *opened = &listener->profiles[i];
        pysv_profile_t profile; /* opened again, in case a bit of flash has flipped */
        pysv_result_t result;
        pysv_status_t status = pysv_profile_open(&profile, opened->bytes, opened->size);
        status = status ? status : pysv_verify(listener->sv, &profile, listener->policy, &result);
        if (!has_result(status)) {
            attempt->status = has_compared ? attempt->status : status;
            continue;
        }
        has_compared = true;
        if ((result.same_words || listener->prompted) &&
            (!has_attempt || is_closer(&result, &attempt->result))) {
            has_attempt = true;
            attempt->status = status;
            attempt->result = result;
            attempt->profile_index = i;
        }
    }
    return has_attempt || !has_compared;
}

static pysv_poll_state_t end_utterance(pysv_listener_t *listener, pysv_attempt_t *attempt)
{
    uint8_t speech_level = pysv_get_vad_state(listener->sv).speech_level;
    pysv_status_t status = pysv_end(listener->sv);
    status = listener->had_overrun ? PYSV_OVERRUN : status;
    (void)report_status(listener, status, attempt);
    if (!status && listener->prompted) {
        listener->endpointer.previous_speech_level = speech_level;
    }
    bool is_reported = !listener->profile_count ||
                       (status ? listener->prompted || status == PYSV_OVERRUN
                               : verify_profiles(listener, attempt));
    return is_reported ? PYSV_POLL_ATTEMPT : PYSV_POLL_BUSY;
}

static void track_speech_samples(pysv_listener_t *listener)
{
    if (listener->endpointer.voiced_hop_count == PYSV_ENDPOINTER_ONSET_HOPS) {
        uint32_t position = pysv_ring_get_position(listener->ring);
        if (!listener->has_speech) { /* A frame is two hops long. */
            uint32_t onset_samples = (PYSV_ENDPOINTER_ONSET_HOPS + 1u) * get_hop_samples(listener);
            listener->first_sample = position - onset_samples;
        }
        listener->last_sample = position - 1;
        listener->has_speech = true;
    }
}

/* One hop has been pushed, with `status`. */
static pysv_poll_state_t end_hop(pysv_listener_t *listener, pysv_status_t status,
                                 pysv_attempt_t *attempt)
{
    pysv_activity_t activity = pysv_activity(listener->sv);
    track_speech_samples(listener);
    if (activity == PYSV_QUIET && listener->endpointer.silent_hop_count >= RECOVERY_HOPS) {
        listener->had_overrun = false;
    }
    bool has_overrun_ended = listener->had_overrun && activity == PYSV_PAUSED;
    bool has_failed_in_silence = status && activity == PYSV_QUIET; /* It would never pause. */
    if (has_overrun_ended || has_failed_in_silence) {
        listener->had_overrun = false;
        (void)restart_session(listener);
        return PYSV_POLL_BUSY;
    }
    if (pysv_endpointer_holds_only_noise(listener->sv)) {
        (void)pysv_again(listener->sv);
    }
    bool has_ended =
        pysv_endpointer_has_ended(&listener->endpointer, listener->sv, listener->prompted);
    return has_ended ? end_utterance(listener, attempt) : PYSV_POLL_BUSY;
}

/* ---- Polling ---- */

/* One slice of the watch. Samples are consumed only when it has no other work. */
static pysv_poll_state_t poll_watch(pysv_listener_t *listener, const int16_t *samples,
                                    size_t *count, pysv_attempt_t *attempt)
{
    pysv_poll_state_t state = pysv_watch_poll(listener->sv, &samples, count, 1, attempt);
    if (state == PYSV_POLL_ATTEMPT) {
        attempt->first_sample += listener->origin;
        attempt->last_sample += listener->origin;
        listener->state = listener->state == FLUSHING && listener->is_ending ? FLUSHING : REPORTED;
    }
    return state;
}

static void flush_watch(pysv_listener_t *listener)
{
    pysv_watch_end(listener->sv);
    listener->state = FLUSHING;
}

/* Passes the session up to one hop of `count` samples. */
static pysv_poll_state_t feed_session(pysv_listener_t *listener, const int16_t *samples,
                                      size_t count, pysv_attempt_t *attempt)
{
    pysv_status_t status = PYSV_OK;
    count = count < listener->samples_until_hop ? count : listener->samples_until_hop;
    if (uses_spotter(listener)) {
        size_t remaining_count = count;
        (void)poll_watch(listener, samples, &remaining_count, attempt);
        count -= remaining_count;
    } else {
        status = pysv_push(listener->sv, samples, count);
    }
    pysv_ring_consume(listener->ring, count);
    listener->samples_until_hop = (uint16_t)(listener->samples_until_hop - count);
    if (listener->samples_until_hop) {
        return PYSV_POLL_BUSY;
    }
    listener->samples_until_hop = get_hop_samples(listener);
    pysv_endpointer_update(&listener->endpointer, listener->sv, listener->prompted, status);
    if (!uses_spotter(listener)) {
        return end_hop(listener, status, attempt);
    }
    if (listener->prompted && pysv_endpointer_has_timed_out(&listener->endpointer, listener->sv)) {
        flush_watch(listener);
    }
    return PYSV_POLL_BUSY;
}

/* Audio that was lost while the caller was busy belonged to no attempt. A prompted speaker starts
 * after the prompt, but anyone else may be in the middle of a word. */
static void resume_listening(pysv_listener_t *listener)
{
    bool has_overrun = pysv_ring_overran(listener->ring);
    listener->had_overrun |= has_overrun && !listener->prompted;
    if (!has_overrun && pysv_get_watch_state(listener->sv) != PYSV_WATCH_STOPPED) {
        listener->state = LISTENING;
    } else {
        (void)restart_session(listener);
    }
}

static pysv_poll_state_t poll_slice(pysv_listener_t *listener, pysv_attempt_t *attempt)
{
    const int16_t *samples;
    size_t count = 0;
    if (listener->state == REPORTED) {
        resume_listening(listener);
    }
    if (listener->state != STOPPED && uses_spotter(listener)) {
        pysv_poll_state_t state = poll_watch(listener, NULL, &count, attempt);
        if (state != PYSV_POLL_NEEDS_AUDIO) {
            return state;
        }
    }
    if (listener->state == STOPPED || listener->state == FLUSHING) {
        listener->state = STOPPED;
        pysv_ring_clear(listener->ring);
        return PYSV_POLL_NEEDS_AUDIO;
    }
    count = pysv_ring_peek(listener->ring, &samples);
    /* After the peek, so that the samples are known to follow on from the last ones. */
    if (pysv_ring_overran(listener->ring)) {
        (void)pysv_end(listener->sv);
        listener->had_overrun = true;
        return report_status(listener, PYSV_OVERRUN, attempt);
    }
    if (count) {
        return feed_session(listener, samples, count, attempt);
    }
    if (!listener->is_ending) {
        return PYSV_POLL_NEEDS_AUDIO;
    }
    if (uses_spotter(listener)) {
        flush_watch(listener);
        return PYSV_POLL_BUSY;
    }
    pysv_poll_state_t state = end_utterance(listener, attempt);
    listener->state = STOPPED;
    return state;
}

pysv_poll_state_t pysv_listener_poll_attempt(pysv_listener_t *listener, uint32_t budget,
                                             pysv_attempt_t *attempt)
{
    pysv_poll_state_t state;
    do {
        state = poll_slice(listener, attempt);
    } while (state == PYSV_POLL_BUSY && (!budget || --budget));
    return state;
}

bool pysv_listener_poll(pysv_listener_t *listener, pysv_status_t *status)
{
    pysv_attempt_t attempt;
    if (pysv_listener_poll_attempt(listener, 0, &attempt) != PYSV_POLL_ATTEMPT) {
        return false;
    }
    *status = attempt.status;
    return true;
}
