#include "phrase_segment.h"

#include "../base/bytes.h"
#include "../base/fixed.h"

#define STRIDE PYSV_SPOTTER_STRIDE
#define NO_SPEECH (-1)

static bool has_frame(const pysv_segment_t *segment, size_t frame)
{
    return segment->mask[frame / 8] >> frame % 8 & 1;
}

static uint32_t get_frames_between(const pysv_step_history_t *history, size_t first, size_t last)
{
    return (uint16_t)(history->infos[last].time - history->infos[first].time);
}

/* Sets is_eligible for the steps from `before` frames before a marked step to `after` after one. */
PYSV_COLD
static void dilate_marks(const pysv_step_history_t *history, uint32_t before, uint32_t after,
                         pysv_segment_scratch_t *scratch)
{
    size_t count = history->count, marked = count;
    for (size_t step = 0; step < count; step++) {
        marked = scratch->is_marked[step] ? step : marked;
        scratch->is_eligible[step] =
            marked < count && get_frames_between(history, marked, step) <= after;
    }
    marked = count;
    for (size_t step = count; step--;) {
        marked = scratch->is_marked[step] ? step : marked;
        scratch->is_eligible[step] |=
            marked < count && get_frames_between(history, step, marked) <= before;
    }
}

/* Runs frame selection on the active frames of the eligible steps, with their log odds of speech
 * raised to `min_logit_q3`. */
PYSV_COLD
static void select_eligible_frames(const pysv_step_history_t *history, int8_t min_logit_q3,
                                   pysv_segment_scratch_t *scratch)
{
    pysv_frame_selection_t *selection = &scratch->selection;
    pysv_energy_vad_t vad = {.activity = PYSV_SPEAKING};
    uint16_t previous_time = 0;
    selection->rows = (int8_t *)scratch->frame_indices;
    selection->frame_infos = scratch->frame_infos;
    selection->width = sizeof *scratch->frame_indices;
    selection->capacity = PYSV_HISTORY_FRAMES;
    pysv_selection_reset(selection);
    for (uint16_t frame = 0; frame < STRIDE * history->count; frame++) {
        const pysv_step_info_t *info = &history->infos[frame / STRIDE];
        int8_t logit_q3 = info->speech_logits_q3[frame % STRIDE];
        uint16_t time = (uint16_t)(info->time + frame % STRIDE);
        if (!scratch->is_eligible[frame / STRIDE] || logit_q3 == PYSV_INACTIVE_LOGIT) {
            continue;
        }
        if (selection->count) {
            selection->frame_gap = (uint8_t)pysv_min((uint16_t)(time - previous_time), UINT8_MAX);
        }
        previous_time = time;
        vad.level = info->levels[frame % STRIDE];
        vad.floor = info->floor;
        scratch->frame_indices[selection->count] = frame;
        (void)pysv_selection_append(selection, &vad, (int8_t)pysv_max(logit_q3, min_logit_q3));
    }
    pysv_selection_prune(selection, true);
}

/* The mean of `band_count` bands of a mel row, in dB and Q7. */
static int32_t compute_band_level_q7(const int8_t *bands, int32_t band_count)
{
    int32_t sum = 0;
    for (int32_t band = 0; band < band_count; band++) {
        sum += bands[band] - INT8_MIN;
    }
    return 64 * sum / band_count;
}

/* Describes the newest PYSV_BLOCK_FRAMES of the selected frames. `statistics` gives the status. */
PYSV_COLD
static void fill_segment(pysv_segment_t *segment, pysv_step_history_t *history,
                         const pysv_frame_selection_t *statistics,
                         const pysv_segment_scratch_t *scratch)
{
    pysv_utterance_t *utterance = &segment->utterance;
    size_t count = scratch->selection.count;
    size_t first = count > PYSV_BLOCK_FRAMES ? count - PYSV_BLOCK_FRAMES : 0;
    int32_t low_band_level_q7 = 0, high_band_level_q7 = 0;
    pysv_zero(segment, sizeof *segment);
    for (size_t i = first; i < count; i++) {
        size_t frame = scratch->frame_indices[i];
        const int8_t *row = history->mel_rows + frame * PYSV_BANDS;
        segment->mask[frame / 8] |= (uint8_t)(1 << frame % 8);
        utterance->fingerprint =
            pysv_crc32(utterance->fingerprint, &scratch->frame_infos[i].level, 1);
        if (scratch->frame_infos[i].speech_logit_q3 > 0) {
            int32_t low_q7 = compute_band_level_q7(row + PYSV_LOW_BAND_FIRST, PYSV_LOW_BAND_COUNT);
            int32_t high_q7 =
                compute_band_level_q7(row + PYSV_HIGH_BAND_FIRST, PYSV_HIGH_BAND_COUNT);
            low_band_level_q7 = pysv_max(low_band_level_q7, low_q7);
            high_band_level_q7 = pysv_max(high_band_level_q7, high_q7);
        }
    }
    utterance->rows = history->mel_rows;
    utterance->row_count = count - first;
    utterance->quality.frames = (uint32_t)utterance->row_count;
    pysv_selection_get_levels(&scratch->selection, high_band_level_q7 - low_band_level_q7,
                              &utterance->quality);
    segment->status = pysv_selection_check_speech(statistics, utterance->quality.frames,
                                                  &utterance->speech_logit_q3);
}

PYSV_COLD
void pysv_segment_select_match(pysv_segment_t *segment, pysv_step_history_t *history,
                               const uint8_t *path, size_t row_count, bool is_triggered,
                               pysv_segment_scratch_t *scratch)
{
    pysv_zero(scratch->is_marked, sizeof scratch->is_marked);
    for (size_t i = 0; i < row_count; i++) {
        scratch->is_marked[path[i]] = true;
    }
    dilate_marks(history, PYSV_STREAM_LEADING_FRAMES, PYSV_STREAM_TRAILING_FRAMES, scratch);
    select_eligible_frames(history, INT8_MIN, scratch);
    fill_segment(segment, history, &scratch->selection, scratch);
    if (segment->status && is_triggered) {
        select_eligible_frames(history, 1, scratch);
        fill_segment(segment, history, &scratch->selection, scratch);
        segment->status = segment->utterance.row_count < PYSV_MIN_FRAMES ? PYSV_TOO_SHORT : PYSV_OK;
    }
}

/* The lowest level of a step's frames if all are speech, or else NO_SPEECH. */
static int32_t get_sustained_level(const pysv_step_history_t *history, size_t step)
{
    const pysv_step_info_t *info = &history->infos[step];
    int32_t level = UINT8_MAX;
    for (size_t frame = 0; frame < STRIDE; frame++) {
        if (info->speech_logits_q3[frame] <= 0) {
            return NO_SPEECH;
        }
        level = pysv_min(level, info->levels[frame]);
    }
    return level;
}

/* Whether there is quieter speech far from all speech near the `peak` level. */
PYSV_COLD
static bool detect_background_talker(const pysv_step_history_t *history, int32_t peak,
                                     pysv_segment_scratch_t *scratch)
{
    size_t background_count = 0;
    for (size_t step = 0; step < history->count; step++) {
        scratch->is_marked[step] =
            get_sustained_level(history, step) >= pysv_max(peak - PYSV_STREAM_FOREGROUND_RANGE, 0);
    }
    dilate_marks(history, PYSV_STREAM_BACKGROUND_DISTANCE_FRAMES,
                 PYSV_STREAM_BACKGROUND_DISTANCE_FRAMES, scratch);
    for (size_t step = 0; step < history->count; step++) {
        background_count +=
            !scratch->is_eligible[step] &&
            get_sustained_level(history, step) >= pysv_max(peak - PYSV_STREAM_BACKGROUND_RANGE, 0);
    }
    return background_count >= PYSV_STREAM_MIN_BACKGROUND_STEPS;
}

/* Marks the run of steps with the largest sum of levels over a threshold, less a penalty for its
 * duration. Isolated loud syllables of the other talker stay outside it. */
PYSV_COLD
static void mark_loudest_run(const pysv_step_history_t *history, int32_t peak, bool *is_marked)
{
    int32_t sum = 0, best_sum = 0, threshold = pysv_max(peak - PYSV_STREAM_RUN_RANGE, 0);
    size_t first = 0, best_first = 0, best_end = 0;
    for (size_t step = 0; step < history->count; step++) {
        sum -= step ? (int32_t)get_frames_between(history, step - 1, step) : 0;
        if (sum <= 0) {
            sum = 0;
            first = step;
        }
        sum += PYSV_STREAM_FRAMES_PER_LEVEL *
               pysv_max(get_sustained_level(history, step) - threshold, 0);
        if (sum > best_sum) {
            best_sum = sum;
            best_first = first;
            best_end = step + 1;
        }
    }
    for (size_t step = 0; step < history->count; step++) {
        is_marked[step] = step >= best_first && step < best_end;
    }
}

/* Runs frame selection on the foreground. Returns whether there is a background talker. */
PYSV_COLD
static bool select_foreground_frames(const pysv_step_history_t *history,
                                     const pysv_overflow_t *overflow,
                                     pysv_segment_scratch_t *scratch)
{
    int32_t peak = 0;
    for (size_t step = 0; step < history->count; step++) {
        peak = pysv_max(peak, get_sustained_level(history, step));
    }
    bool has_talker =
        overflow->has_background_talker || detect_background_talker(history, peak, scratch);
    if (has_talker) {
        mark_loudest_run(history, peak, scratch->is_marked);
        dilate_marks(history, PYSV_STREAM_FOREGROUND_MARGIN_FRAMES,
                     PYSV_STREAM_FOREGROUND_MARGIN_FRAMES, scratch);
    } else {
        for (size_t step = 0; step < history->count; step++) {
            scratch->is_eligible[step] = true;
        }
    }
    select_eligible_frames(history, INT8_MIN, scratch);
    return has_talker;
}

PYSV_COLD
void pysv_segment_select_foreground(pysv_segment_t *segment, pysv_step_history_t *history,
                                    const pysv_frame_selection_t *recording,
                                    const pysv_overflow_t *overflow,
                                    pysv_segment_scratch_t *scratch)
{
    (void)select_foreground_frames(history, overflow, scratch);
    fill_segment(segment, history, recording, scratch);
    bool is_truncated =
        overflow->discarded_peak &&
        overflow->discarded_peak >= scratch->selection.peak - PYSV_STREAM_TRUNCATION_RANGE;
    if (segment->status != PYSV_SILENT && segment->status != PYSV_NOT_SPEECH &&
        (is_truncated || scratch->selection.count > PYSV_BLOCK_FRAMES)) {
        segment->status = PYSV_TOO_LONG;
    }
}

/* Removes the steps from `first` up to `end`, and records the loudest speech among them. */
PYSV_COLD
static void discard_steps(pysv_step_history_t *history, size_t first, size_t end,
                          pysv_overflow_t *overflow)
{
    for (size_t step = first; step < end; step++) {
        overflow->discarded_peak =
            (uint8_t)pysv_max(overflow->discarded_peak, get_sustained_level(history, step));
    }
    pysv_history_remove(history, first, end - first);
}

PYSV_COLD
void pysv_segment_discard_background(pysv_step_history_t *history, pysv_overflow_t *overflow,
                                     pysv_segment_scratch_t *scratch)
{
    overflow->has_background_talker = select_foreground_frames(history, overflow, scratch);
    overflow->has_discarded = true;
    /* The newest steps stay, since speech may be about to follow them. */
    size_t end = (size_t)history->count - PYSV_SELECTION_CONTEXT_FRAMES / STRIDE;
    for (size_t i = scratch->selection.count + 1u; i--;) { /* the gap before selected frame i */
        size_t first = i ? scratch->frame_indices[i - 1] / STRIDE + 1u : 0;
        if (first < end) {
            discard_steps(history, first, end, overflow);
        }
        end = first <= end ? first - (i > 0) : end;
    }
    if (pysv_history_is_full(history)) {
        discard_steps(history, 0, PYSV_TILE, overflow);
    }
}

static void swap_rows(pysv_step_history_t *history, size_t first, size_t second)
{
    uint32_t saved[PYSV_BANDS / 4];
    int8_t *a = history->mel_rows + first * PYSV_BANDS,
           *b = history->mel_rows + second * PYSV_BANDS;
    if (a != b) {
        pysv_copy(saved, a, PYSV_BANDS);
        pysv_copy(a, b, PYSV_BANDS);
        pysv_copy(b, saved, PYSV_BANDS);
    }
}

void pysv_segment_gather(const pysv_segment_t *segment, pysv_step_history_t *history)
{
    for (size_t frame = 0, row = 0; frame < PYSV_HISTORY_FRAMES; frame++) {
        if (has_frame(segment, frame)) {
            swap_rows(history, row++, frame);
        }
    }
}

void pysv_segment_scatter(const pysv_segment_t *segment, pysv_step_history_t *history)
{
    for (size_t frame = PYSV_HISTORY_FRAMES, row = segment->utterance.row_count; frame--;) {
        if (has_frame(segment, frame)) {
            swap_rows(history, --row, frame);
        }
    }
}

PYSV_COLD
void pysv_segment_convert_path(const pysv_segment_t *segment, uint8_t *path, size_t row_count)
{
    int32_t last_step = (int32_t)segment->utterance.row_count / STRIDE - 1, earlier_count = 0;
    for (size_t i = 0, frame = 0; i < row_count; i++) {
        for (; frame < STRIDE * (size_t)path[i]; frame++) {
            earlier_count += has_frame(segment, frame);
        }
        path[i] = (uint8_t)pysv_min(earlier_count / STRIDE, last_step);
    }
}

PYSV_COLD
void pysv_segment_load(pysv_segment_t *segment, pysv_step_history_t *history,
                       const int8_t *mel_rows, uint8_t *scratch)
{
    const pysv_quality_t *quality = &segment->utterance.quality;
    int32_t level = 2 * quality->level_db + PYSV_ENERGY_VAD_UNIT_LEVEL;
    pysv_history_load(history, mel_rows, quality->frames, (uint8_t)level,
                      (uint8_t)pysv_max(level - 2 * quality->snr_db, 0), scratch);
    segment->utterance.row_count = quality->frames;
    pysv_zero(segment->mask, sizeof segment->mask);
    for (size_t frame = 0; frame < quality->frames; frame++) {
        segment->mask[frame / 8] |= (uint8_t)(1 << frame % 8);
    }
}
