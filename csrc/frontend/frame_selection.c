#include "frame_selection.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "neural_vad.h"

void pysv_selection_reset(pysv_frame_selection_t *selection)
{
    selection->count = 0;
    selection->frame_gap = UINT8_MAX;
    selection->peak = selection->floor = 0;
    selection->has_activity = false;
    pysv_zero(&selection->histogram, sizeof selection->histogram);
}

bool pysv_selection_is_strong(const pysv_frame_selection_t *selection, int32_t level,
                              int32_t speech_logit_q3)
{
    return speech_logit_q3 > 0 && level >= selection->peak - PYSV_ENERGY_VAD_STRONG_UNDER_PEAK;
}

/* The lowest level of the ONSET_FRAMES rows from `first` if they are consecutive speech, or -1. */
PYSV_COLD
static int32_t get_sustained_level(const pysv_frame_selection_t *selection, size_t first)
{
    if (first + PYSV_ENERGY_VAD_ONSET_FRAMES > selection->count) {
        return -1;
    }
    int32_t level = UINT8_MAX;
    for (size_t i = first; i < first + PYSV_ENERGY_VAD_ONSET_FRAMES; i++) {
        const pysv_frame_info_t *info = &selection->frame_infos[i];
        if (info->speech_logit_q3 <= 0 || (i > first && info->frame_gap > 1)) {
            return -1;
        }
        level = pysv_min(level, info->level);
    }
    return level;
}

PYSV_COLD
static bool is_anchor(const pysv_frame_selection_t *selection, size_t first)
{
    return get_sustained_level(selection, first) >=
           pysv_max(selection->peak - PYSV_ENERGY_VAD_STRONG_UNDER_PEAK, 0);
}

PYSV_COLD
int8_t *pysv_selection_append(pysv_frame_selection_t *selection,
                              const pysv_energy_vad_t *energy_vad, int8_t speech_logit_q3)
{
    size_t row = selection->count++;
    selection->frame_infos[row] =
        (pysv_frame_info_t){energy_vad->level, speech_logit_q3, selection->frame_gap};
    selection->frame_gap = 0;
    size_t bin = energy_vad->level / PYSV_SELECTION_BIN_WIDTH;
    if (selection->histogram.counts[bin] < PYSV_SELECTION_MAX_BIN_FRAMES) {
        selection->histogram.counts[bin]++;
        selection->histogram.logit_sums_q3[bin] +=
            pysv_max(speech_logit_q3, PYSV_SELECTION_MIN_LOGIT_Q3);
    }
    selection->has_activity |= energy_vad->activity != PYSV_QUIET;
    if (selection->count >= PYSV_ENERGY_VAD_ONSET_FRAMES &&
        is_anchor(selection, selection->count - PYSV_ENERGY_VAD_ONSET_FRAMES)) {
        int32_t level =
            get_sustained_level(selection, selection->count - PYSV_ENERGY_VAD_ONSET_FRAMES);
        selection->peak = (uint8_t)pysv_max(selection->peak, level);
        selection->floor = energy_vad->floor;
    }
    return selection->rows + row * selection->width;
}

/* Frames from `row` to the first row at or after it that reaches `loud_level`, or that starts an
 * anchor if `loud_level` is negative. Beyond `max_count`, it returns some larger number. */
PYSV_COLD
static int32_t count_frames_until(const pysv_frame_selection_t *selection, size_t row,
                                  int32_t loud_level, int32_t max_count)
{
    int32_t frame_count = 0;
    while (frame_count <= max_count &&
           !(loud_level < 0 ? is_anchor(selection, row)
                            : selection->frame_infos[row].level >= loud_level)) {
        frame_count += ++row < selection->count ? selection->frame_infos[row].frame_gap : UINT8_MAX;
    }
    return frame_count;
}

PYSV_COLD
void pysv_selection_prune(pysv_frame_selection_t *selection, bool final)
{
    int32_t over_floor = pysv_min(selection->floor + PYSV_ENERGY_VAD_OVER_FLOOR,
                                  selection->peak - PYSV_SELECTION_MIN_DYNAMIC_RANGE);
    int32_t loud_level =
        pysv_max(pysv_max(over_floor, selection->peak - PYSV_ENERGY_VAD_UNDER_PEAK), 0);
    int32_t frames_since_loud = UINT8_MAX, frames_since_anchor = UINT8_MAX, frame_gap = 0;
    size_t kept_count = 0;
    for (size_t row = 0; row < selection->count; row++) {
        pysv_frame_info_t info = selection->frame_infos[row];
        frames_since_loud = info.level >= loud_level ? 0 : frames_since_loud + info.frame_gap;
        frames_since_anchor = is_anchor(selection, row) ? 1 - PYSV_ENERGY_VAD_ONSET_FRAMES
                                                 : frames_since_anchor + info.frame_gap;
        frame_gap += info.frame_gap;
        bool is_loud =
            frames_since_loud <= PYSV_ENERGY_VAD_HANGOVER_FRAMES ||
            count_frames_until(selection, row, loud_level, PYSV_ENERGY_VAD_HANGOVER_FRAMES) <=
                PYSV_ENERGY_VAD_HANGOVER_FRAMES;
        bool is_near = frames_since_anchor <= PYSV_SELECTION_CONTEXT_FRAMES ||
                       count_frames_until(selection, row, -1, PYSV_SELECTION_CONTEXT_FRAMES) <=
                           PYSV_SELECTION_CONTEXT_FRAMES;
        if ((is_loud && is_near) ||
            (!final && row + PYSV_SELECTION_CONTEXT_FRAMES >= selection->count)) {
            info.frame_gap = (uint8_t)pysv_min(frame_gap, UINT8_MAX);
            frame_gap = 0;
            if (kept_count != row) {
                pysv_copy(selection->rows + kept_count * selection->width,
                          selection->rows + row * selection->width, selection->width);
            }
            selection->frame_infos[kept_count++] = info;
        }
    }
    selection->count = (uint16_t)kept_count;
    selection->frame_gap = (uint8_t)pysv_min(selection->frame_gap + frame_gap, UINT8_MAX);
}

PYSV_COLD
int32_t pysv_selection_get_speech_logit_q3(const pysv_frame_selection_t *selection,
                                           uint32_t frame_count)
{
    int32_t sum_q3 = PYSV_SELECTION_PRIOR_FRAMES * PYSV_SELECTION_PRIOR_LOGIT_Q3;
    uint32_t count = 0;
    for (int32_t i = PYSV_SELECTION_BIN_COUNT - 1; i >= 0; i--) {
        sum_q3 += selection->histogram.logit_sums_q3[i];
        count += selection->histogram.counts[i];
        bool is_under_peak =
            i * PYSV_SELECTION_BIN_WIDTH <= selection->peak - PYSV_SELECTION_BIN_WIDTH / 2;
        if (is_under_peak && 4 * count >= frame_count) {
            break;
        }
    }
    int32_t stationarity =
        pysv_max(PYSV_SELECTION_STATIONARY_RANGE - (selection->peak - selection->floor), 0);
    int32_t mean_q3 = pysv_round_divide(sum_q3, (int32_t)count + PYSV_SELECTION_PRIOR_FRAMES);
    return mean_q3 - stationarity * PYSV_SELECTION_STATIONARY_PENALTY_Q3;
}

PYSV_COLD
pysv_status_t pysv_selection_check_speech(const pysv_frame_selection_t *selection,
                                          uint32_t frame_count, int32_t *speech_logit_q3)
{
    *speech_logit_q3 = pysv_selection_get_speech_logit_q3(selection, frame_count);
    if (!selection->has_activity) {
        return PYSV_SILENT;
    }
    if (!frame_count || *speech_logit_q3 < PYSV_NEURAL_VAD_VERIFY_Q3) {
        return PYSV_NOT_SPEECH;
    }
    return frame_count < PYSV_MIN_FRAMES ? PYSV_TOO_SHORT : PYSV_OK;
}

PYSV_COLD
void pysv_selection_get_levels(const pysv_frame_selection_t *selection, int32_t tilt_q7,
                               pysv_quality_t *quality)
{
    int32_t noise_level = pysv_max(selection->floor, PYSV_ENERGY_VAD_MIN_NOISE_LEVEL);
    quality->level_db = (uint8_t)(pysv_max(selection->peak - PYSV_ENERGY_VAD_UNIT_LEVEL, 0) / 2);
    quality->snr_db = (uint8_t)(pysv_max(selection->peak - noise_level, 0) / 2);
    quality->treble_db = (uint8_t)pysv_clamp(100 + pysv_round_shift(tilt_q7, 7), 0, UINT8_MAX);
}
