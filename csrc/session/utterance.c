/* The public calls that capture an utterance. */
#include "session.h"

PYSV_COLD
pysv_status_t pysv_begin(pysv_t *sv, uint32_t rate_hz)
{
    pysv_status_t status = pysv_capture_begin(&sv->capture, &sv->context, rate_hz);
    sv->utterance_status = status ? status : PYSV_BAD_ORDER;
    return status;
}

PYSV_COLD
pysv_status_t pysv_again(pysv_t *sv)
{
    pysv_status_t status = pysv_capture_restart(&sv->capture, &sv->context);
    if (!status) {
        sv->utterance_status = PYSV_BAD_ORDER;
    }
    return status;
}

pysv_status_t pysv_push(pysv_t *sv, const int16_t *samples, size_t count)
{
    return pysv_capture_push(&sv->capture, &sv->context, samples, count);
}

PYSV_COLD
pysv_status_t pysv_end(pysv_t *sv)
{
    const pysv_method_t *method = sv->context.setup.method;
    if (!sv->capture.is_active) {
        return PYSV_BAD_ORDER;
    }
    sv->utterance_status = pysv_capture_end(&sv->capture, &sv->context, &sv->utterance);
    /* One word gives the neural VAD little evidence. Its other repetitions check it instead. */
    if (sv->utterance_status == PYSV_NOT_SPEECH && method->required_utterance_count &&
        !sv->writer.status && sv->utterance.row_count >= PYSV_MIN_FRAMES) {
        sv->utterance_status = PYSV_OK;
    }
    if (!sv->utterance_status && method->end) {
        method->end(&sv->context, &sv->utterance);
    }
    return sv->utterance_status;
}

PYSV_COLD
pysv_quality_t pysv_quality(const pysv_t *sv)
{
    pysv_quality_t quality = sv->utterance.quality;
    if (sv->capture.is_active && sv->utterance_status) {
        pysv_capture_get_quality(&sv->capture, &quality);
    }
    return quality;
}

pysv_activity_t pysv_activity(const pysv_t *sv)
{
    return (pysv_activity_t)sv->capture.energy_vad.activity;
}

PYSV_COLD
pysv_vad_state_t pysv_get_vad_state(const pysv_t *sv)
{
    const pysv_frame_selection_t *selection = &sv->capture.selection;
    pysv_vad_state_t state = {.speech_level = selection->peak,
                              .level = sv->capture.energy_vad.level,
                              .frame_gap = selection->frame_gap,
                              .has_frames = selection->count > 0,
                              .is_loud = sv->capture.energy_vad.strong_frame_count > 0};
    if (selection->count && !selection->frame_gap) {
        const pysv_frame_info_t *newest = &selection->frame_infos[selection->count - 1];
        state.is_speech =
            pysv_selection_is_strong(selection, newest->level, newest->speech_logit_q3);
    }
    return state;
}
