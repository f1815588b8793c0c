#include "capture.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../frontend/declip.h"
#include "../methods/stream.h"

#define MAX_FRAMES (PYSV_MAX_HOURS * 3600u * PYSV_SAMPLE_RATE / PYSV_HOP)

PYSV_COLD
pysv_status_t pysv_capture_restart(pysv_capture_t *capture, const pysv_context_t *context)
{
    if (!capture->resampler.rate_khz) {
        return PYSV_BAD_ORDER;
    }
    capture->status = PYSV_OK;
    capture->is_active = true;
    capture->frame_count = capture->fingerprint = 0;
    capture->low_band_level_q7 = capture->high_band_level_q7 = 0;
    capture->energy_vad.activity = PYSV_QUIET;
    pysv_zero(&capture->neural_vad, sizeof capture->neural_vad);
    pysv_zero(&capture->signal_check, sizeof capture->signal_check);
    pysv_selection_reset(&capture->selection);
    if (context->setup.method->begin) {
        context->setup.method->begin(context);
    }
    return PYSV_OK;
}

PYSV_COLD
pysv_status_t pysv_capture_begin(pysv_capture_t *capture, const pysv_context_t *context,
                                 uint32_t rate_hz)
{
    if (!pysv_resampler_init(&capture->resampler, rate_hz)) {
        capture->resampler.rate_khz = 0;
        capture->is_active = false;
        return capture->status = PYSV_BAD_RATE;
    }
    capture->sample_count = 0;
    pysv_energy_vad_init(&capture->energy_vad);
    return pysv_capture_restart(capture, context);
}

/* Passes the selected rows to the method. */
PYSV_COLD
static void flush_block(pysv_capture_t *capture, const pysv_context_t *context)
{
    const pysv_frame_selection_t *selection = &capture->selection;
    for (size_t row = 0; row < selection->count; row++) {
        capture->fingerprint =
            pysv_crc32(capture->fingerprint, &selection->frame_infos[row].level, 1);
    }
    capture->frame_count += selection->count;
    if (selection->count && context->setup.method->process_block) {
        context->setup.method->process_block(context, selection->rows, selection->count);
    }
}

/* Prunes or flushes a full selection. Returns whether the newest frame now fits. */
PYSV_COLD PYSV_NOINLINE
static bool free_row(pysv_capture_t *capture, const pysv_context_t *context, int8_t speech_logit_q3)
{
    pysv_frame_selection_t *selection = &capture->selection;
    bool is_text_dependent = context->setup.method->is_text_dependent;
    pysv_selection_prune(selection, false);
    if (selection->count <
        (is_text_dependent ? selection->capacity : selection->capacity / 4 * 3)) {
        return true;
    }
    pysv_selection_prune(selection, true);
    if (!is_text_dependent) {
        flush_block(capture, context);
        selection->count = 0;
        selection->peak = (uint8_t)pysv_max(selection->peak - PYSV_SELECTION_BLOCK_DECAY, 0);
        capture->status = capture->frame_count > MAX_FRAMES ? PYSV_TOO_MUCH_AUDIO : PYSV_OK;
    } else if (selection->count + PYSV_ENERGY_VAD_ONSET_FRAMES > selection->capacity &&
               pysv_selection_is_strong(selection, capture->energy_vad.level, speech_logit_q3)) {
        capture->status = PYSV_TOO_LONG; /* more speech, and no space for its onset */
    }
    return selection->count < selection->capacity;
}

/* Raises *max_level_q7 to the mean of `band_count` bands. */
PYSV_COLD
static void track_band_level(int16_t *max_level_q7, const int16_t *mel_q7, uint32_t band_count)
{
    uint32_t sum_q7 = 0;
    for (size_t band = 0; band < band_count; band++) {
        sum_q7 += (uint16_t)mel_q7[band];
    }
    *max_level_q7 = (int16_t)pysv_max(*max_level_q7, (int32_t)(sum_q7 / band_count));
}

PYSV_COLD
static void analyze_frame(pysv_capture_t *capture, const pysv_context_t *context)
{
    const pysv_method_t *method = context->setup.method;
    pysv_frame_selection_t *selection = &capture->selection;
    bool may_be_speech = pysv_energy_vad_process(&capture->energy_vad, capture->frame);
    if (method->filter_hop && !method->filter_hop(context, capture->frame + PYSV_HOP)) {
        may_be_speech = false;
    }
    selection->frame_gap = (uint8_t)pysv_min(selection->frame_gap + 1, UINT8_MAX);
    int16_t mel_q7[PYSV_BANDS];
    pysv_stream_frame_t frame = {capture->frame, NULL, &capture->energy_vad, 0};
    if (may_be_speech && !capture->status) {
        frame.mel_q7 = mel_q7;
        pysv_compute_declipped_mel(capture->frame, mel_q7, context->scratch);
        frame.speech_logit_q3 =
            pysv_neural_vad_process(&capture->neural_vad, mel_q7, context->scratch);
    }
    if (frame.speech_logit_q3 > 0) {
        pysv_signal_check_add(&capture->signal_check, capture->frame, &capture->neural_vad);
        track_band_level(&capture->low_band_level_q7, mel_q7 + PYSV_LOW_BAND_FIRST,
                         PYSV_LOW_BAND_COUNT);
        track_band_level(&capture->high_band_level_q7, mel_q7 + PYSV_HIGH_BAND_FIRST,
                         PYSV_HIGH_BAND_COUNT);
    }
    if (context->requirements.stream) {
        capture->frame_count +=
            context->requirements.stream->push_frame(context, &frame, selection);
    } else if (frame.mel_q7 && (selection->count < selection->capacity ||
                                free_row(capture, context, frame.speech_logit_q3))) {
        int8_t *row = pysv_selection_append(selection, &capture->energy_vad, frame.speech_logit_q3);
        method->extract_features(context, capture->frame, mel_q7, row);
    }
}

PYSV_COLD
pysv_status_t pysv_capture_push(pysv_capture_t *capture, const pysv_context_t *context,
                                const int16_t *samples, size_t count)
{
    if (!capture->is_active) {
        return PYSV_BAD_ORDER;
    }
    while (count) {
        size_t filled = capture->sample_count;
        filled += pysv_resampler_process(&capture->resampler, &samples, &count,
                                         capture->frame + filled, PYSV_FRAME - filled);
        if (filled == PYSV_FRAME) {
            analyze_frame(capture, context);
            pysv_copy(capture->frame, capture->frame + PYSV_HOP, PYSV_HOP * sizeof *capture->frame);
            filled = PYSV_HOP;
        }
        capture->sample_count = (uint16_t)filled;
    }
    return capture->status;
}

PYSV_COLD
void pysv_capture_get_quality(const pysv_capture_t *capture, pysv_quality_t *quality)
{
    const pysv_frame_selection_t *selection = &capture->selection;
    bool has_pending_rows = capture->is_active || capture->status == PYSV_TOO_LONG;
    quality->frames = capture->frame_count + (has_pending_rows ? selection->count : 0u);
    pysv_selection_get_levels(selection, capture->high_band_level_q7 - capture->low_band_level_q7,
                              quality);
}

PYSV_COLD
pysv_status_t pysv_capture_end(pysv_capture_t *capture, const pysv_context_t *context,
                               pysv_utterance_t *utterance)
{
    pysv_frame_selection_t *selection = &capture->selection;
    capture->is_active = false;
    if (context->requirements.stream) {
        return capture->status = context->requirements.stream->end(context, selection, utterance);
    }
    if (!capture->status) {
        pysv_selection_prune(selection, true);
        flush_block(capture, context);
        capture->status = pysv_selection_check_speech(selection, capture->frame_count,
                                                      &utterance->speech_logit_q3);
    }
    utterance->rows = selection->rows;
    utterance->row_count = selection->count;
    utterance->fingerprint = capture->fingerprint;
    pysv_capture_get_quality(capture, &utterance->quality);
    return capture->status;
}
