/* The public calls that watch a stream for enrolled phrases. */
#include "../base/bytes.h"
#include "../methods/stream.h"
#include "session.h"

bool pysv_has_spotter(const pysv_t *sv) { return sv->context.requirements.stream; }

bool pysv_holds_recording(const pysv_t *sv)
{
    const pysv_stream_hooks_t *stream = sv->context.requirements.stream;
    return !stream || stream->holds_recording(&sv->context);
}

PYSV_COLD
pysv_status_t pysv_watch(pysv_t *sv, const pysv_profile_t *profiles, size_t count,
                         const pysv_policy_t *policy, bool is_single_attempt)
{
    const pysv_stream_hooks_t *stream = sv->context.requirements.stream;
    if (!stream) {
        return PYSV_UNSUPPORTED;
    }
    if (!profiles || !count || count > PYSV_MAX_WATCHED) {
        return PYSV_BAD_ARGUMENT;
    }
    pysv_status_t status = pysv_again(sv);
    if (status) {
        return status;
    }
    unsigned usable_mask = 0;
    for (size_t i = 0; i < count; i++) {
        status = pysv_check_profile(sv, &profiles[i]);
        status = status ? status : pysv_check_policy(sv, &profiles[i], policy);
        usable_mask |= (unsigned)!status << i;
    }
    /* Frame 0 starts with the next sample. */
    sv->capture.sample_count = 0;
    sv->capture.energy_vad.has_last_sum = false;
    return usable_mask
               ? stream->watch(&sv->context, profiles, usable_mask, policy, is_single_attempt)
               : status;
}

/* The input sample at which a frame starts, modulo 2^32. Five hops are a whole number of samples
 * at every rate. */
static uint32_t convert_to_sample(const pysv_t *sv, uint32_t frame)
{
    uint32_t rate_khz = sv->capture.resampler.rate_khz;
    uint32_t rate_hz = rate_khz == 44 ? 44100 : 1000 * rate_khz;
    uint32_t five_hops = 5 * PYSV_HOP * rate_hz / PYSV_SAMPLE_RATE;
    return frame / 5 * five_hops + frame % 5 * five_hops / 5;
}

PYSV_COLD PYSV_NOINLINE
static void decide_attempt(pysv_t *sv, const pysv_stream_result_t *scored, pysv_attempt_t *attempt)
{
    pysv_result_t *result = &attempt->result;
    pysv_zero(attempt, sizeof *attempt);
    attempt->profile_index = scored->profile_index;
    attempt->status = scored->status ? scored->status
                                     : pysv_select_threshold(sv, scored->profile, scored->policy,
                                                             &result->threshold_q16);
    if (attempt->status) {
        *result = (pysv_result_t){.score_q16 = INT32_MIN, .threshold_q16 = INT32_MAX};
        return;
    }
    pysv_stream_set_score(scored, result);
    attempt->status = pysv_decide(&sv->utterance.quality, scored->profile, result);
    attempt->first_sample = convert_to_sample(sv, scored->first_frame);
    attempt->last_sample = convert_to_sample(sv, scored->end_frame + 1) - 1;
    sv->utterance_status = scored->is_triggered ? PYSV_OK : PYSV_BAD_ORDER;
}

/* Pushes the samples that complete about one frame, and never two. */
static void push_frame_samples(pysv_t *sv, const int16_t **samples, size_t *count)
{
    size_t missing_count = PYSV_FRAME - (size_t)sv->capture.sample_count;
    size_t input_count = missing_count * sv->capture.resampler.rate_khz / 16 + 3;
    input_count = input_count < *count ? input_count : *count;
    (void)pysv_push(sv, *samples, input_count);
    *samples += input_count;
    *count -= input_count;
}

pysv_poll_state_t pysv_watch_poll(pysv_t *sv, const int16_t **samples, size_t *count,
                                  uint32_t budget, pysv_attempt_t *attempt)
{
    const pysv_stream_hooks_t *stream = sv->context.requirements.stream;
    for (uint32_t slice_count = 0; !budget || slice_count < budget; slice_count++) {
        pysv_stream_result_t scored;
        if (pysv_get_watch_state(sv) == PYSV_WATCH_STOPPED) {
            *count = 0;
            return PYSV_POLL_NEEDS_AUDIO;
        }
        sv->utterance_status = PYSV_BAD_ORDER;
        pysv_poll_state_t state =
            stream->advance(&sv->context, &sv->capture.selection, &sv->utterance, &scored);
        if (state == PYSV_POLL_ATTEMPT) {
            decide_attempt(sv, &scored, attempt);
            return state;
        }
        if (state == PYSV_POLL_NEEDS_AUDIO) {
            if (!*count) {
                return state;
            }
            push_frame_samples(sv, samples, count);
        }
    }
    return PYSV_POLL_BUSY;
}

void pysv_watch_end(pysv_t *sv)
{
    if (pysv_has_spotter(sv)) {
        sv->context.requirements.stream->end_watch(&sv->context);
    }
}

pysv_watch_state_t pysv_get_watch_state(const pysv_t *sv)
{
    const pysv_stream_hooks_t *stream = sv->context.requirements.stream;
    return stream ? stream->get_watch_state(&sv->context) : PYSV_WATCH_STOPPED;
}
