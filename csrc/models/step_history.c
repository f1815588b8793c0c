#include "step_history.h"

#include "../base/bytes.h"
#include "../base/fixed.h"

#define STRIDE PYSV_SPOTTER_STRIDE
#define STEP_SIZE (STRIDE * PYSV_BANDS)

PYSV_COLD
void pysv_history_reset(pysv_step_history_t *history)
{
    pysv_spotter_reset(&history->spotter, history->layer_history);
    history->time = 0;
    history->speech_time = 0u - (PYSV_STREAM_MAX_PAUSE_FRAMES + 1);
    history->count = history->tile_frame_count = history->nonspeech_count = 0;
    for (size_t step = 0; step < history->spotter.delay; step++) { /* They precede the stream. */
        int8_t *logits_q3 = history->infos[step].speech_logits_q3;
        logits_q3[0] = logits_q3[1] = PYSV_INACTIVE_LOGIT;
    }
}

static int32_t get_max_logit_q3(const pysv_step_info_t *info)
{
    return pysv_max(info->speech_logits_q3[0], info->speech_logits_q3[1]);
}

/* The first active step that the spotter has read but not described, or NULL. */
static const pysv_step_info_t *find_delayed_step(const pysv_step_history_t *history)
{
    const pysv_step_info_t *info = &history->infos[history->count];
    for (size_t i = 0; i < history->spotter.delay; i++, info++) {
        if (get_max_logit_q3(info) != PYSV_INACTIVE_LOGIT) {
            return info;
        }
    }
    return NULL;
}

bool pysv_history_needs_frame(const pysv_step_history_t *history)
{
    return history->tile_frame_count || find_delayed_step(history);
}

bool pysv_history_is_full(const pysv_step_history_t *history)
{
    return history->count + history->spotter.delay + PYSV_TILE > PYSV_STREAM_HISTORY_STEPS;
}

uint16_t pysv_history_get_next_time(const pysv_step_history_t *history)
{
    const pysv_step_info_t *delayed = find_delayed_step(history);
    return delayed ? delayed->time : (uint16_t)(history->time - history->tile_frame_count);
}

/* Moves the steps from `first + count` up to `end` down to `first`. */
static void close_gap(pysv_step_history_t *history, size_t first, size_t count, size_t end)
{
    size_t source = first + count, moved_count = end - source;
    pysv_copy(history->infos + first, history->infos + source,
              moved_count * sizeof *history->infos);
    pysv_copy(history->mel_rows + first * STEP_SIZE, history->mel_rows + source * STEP_SIZE,
              moved_count * STEP_SIZE);
    pysv_copy(history->rows + first, history->rows + source, moved_count * sizeof *history->rows);
}

void pysv_history_remove(pysv_step_history_t *history, size_t first, size_t count)
{
    close_gap(history, first, count, (size_t)history->count + history->spotter.delay);
    history->count = (uint8_t)(history->count - count);
}

/* Updates the pause counters with the step at index `count`. Returns whether to store it. */
static bool classify_step(pysv_step_history_t *history)
{
    pysv_step_info_t *info = &history->infos[history->count];
    int32_t vad_logit_q3 = get_max_logit_q3(info);
    int32_t spotter_logit_q3 = history->rows[history->count].values[0];
    if (vad_logit_q3 == PYSV_INACTIVE_LOGIT) {
        return false;
    }
    uint32_t time = history->time - (uint16_t)(history->time - info->time);
    info->follows_pause = time - history->speech_time > PYSV_STREAM_MAX_PAUSE_FRAMES;
    if (vad_logit_q3 > 0 || spotter_logit_q3 >= PYSV_STREAM_NONSPEECH_LOGIT_Q3) {
        history->speech_time = time;
        history->nonspeech_count = 0;
        return true;
    }
    if (history->nonspeech_count == PYSV_STREAM_MAX_NONSPEECH_STEPS) {
        return false;
    }
    history->nonspeech_count++;
    return true;
}

static void process_tile(pysv_step_history_t *history, uint8_t *scratch)
{
    size_t tile_step = (size_t)history->count + history->spotter.delay, end = tile_step + PYSV_TILE;
    pysv_spotter_process_tile(&history->spotter, history->mel_rows + tile_step * STEP_SIZE,
                              history->rows + history->count, history->layer_history, scratch);
    for (size_t i = 0; i < PYSV_TILE; i++) {
        if (classify_step(history)) {
            history->count++;
        } else {
            close_gap(history, history->count, 1, end--);
        }
    }
    history->tile_frame_count = 0;
}

void pysv_history_append(pysv_step_history_t *history, const int8_t *mel_row, uint8_t level,
                         uint8_t floor, int8_t speech_logit_q3, uint8_t *scratch)
{
    size_t frame = STRIDE * ((size_t)history->count + history->spotter.delay) +
                   history->tile_frame_count;
    int8_t *row = history->mel_rows + frame * PYSV_BANDS;
    pysv_step_info_t *info = &history->infos[frame / STRIDE];
    pysv_copy(row, mel_row ? mel_row : row - PYSV_BANDS, PYSV_BANDS);
    info->time = (uint16_t)(history->time++ - frame % STRIDE);
    info->floor = floor;
    info->levels[frame % STRIDE] = level;
    info->speech_logits_q3[frame % STRIDE] = speech_logit_q3;
    if (++history->tile_frame_count == PYSV_SPOTTER_TILE_FRAMES) {
        process_tile(history, scratch);
    }
}

PYSV_COLD
void pysv_history_load(pysv_step_history_t *history, const int8_t *mel_rows, size_t frame_count,
                       uint8_t level, uint8_t floor, uint8_t *scratch)
{
    pysv_copy(history->mel_rows, mel_rows, frame_count * PYSV_BANDS);
    pysv_spotter_process_utterance(&history->spotter, mel_rows, frame_count, history->rows,
                                   history->layer_history, scratch);
    history->count = (uint8_t)(frame_count / STRIDE);
    history->tile_frame_count = 0;
    history->time = (uint32_t)frame_count;
    for (size_t step = 0; step < (size_t)history->count + history->spotter.delay; step++) {
        int8_t logit_q3 = step < history->count ? INT8_MAX : PYSV_INACTIVE_LOGIT;
        history->infos[step] = (pysv_step_info_t){
            (uint16_t)(STRIDE * step), {level, level}, floor, {logit_q3, logit_q3}, false};
    }
}
