#include "phrase_stream.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../frontend/declip.h"
#include "../frontend/mel.h"
#include "phrase_attempt.h"

#define NO_TARGET PYSV_MAX_WATCHED

/* What is being scored, if anything. */
enum { STOPPED, MATCHING, SCORING_DETECTION, SCORING_ALTERNATIVE, SCORING_CLOSEST, SCORING_LAST };

/* A watch, or the replay of an ended capture for pysv_verify. */
typedef struct {
    const pysv_profile_t *profiles;
    const pysv_policy_t *policy;
    pysv_stream_result_t result; /* the best of a detection, or of a recording so far */
    pysv_segment_t segment;      /* of a triggered `result` */
    uint8_t phase;
    bool has_result, is_single_attempt, is_replay, is_ending;
} watch_t;

/* The spotter's layer history follows it. */
typedef struct {
    pysv_phrase_buffers_t buffers;
    pysv_match_column_t *columns; /* in the scratch, so scoring overwrites them */
    pysv_overflow_t overflow;
    pysv_segment_t foreground; /* of an ended capture */
    bool has_foreground;
    bool has_lost_utterance;
    uint8_t first_replay_step; /* after a watch's attempt, earlier steps are another attempt's */
    pysv_phrase_attempt_t attempt;
    watch_t watch;
} state_t;

static size_t get_max_size(size_t a, size_t b) { return a > b ? a : b; }

/* The scratch that listening needs ahead of the matcher's columns. */
static size_t get_columns_offset(const pysv_spotter_t *spotter)
{
    size_t size = get_max_size(sizeof(pysv_alignment_scratch_t), sizeof(pysv_segment_scratch_t));
    return get_max_size(get_max_size(size, PYSV_MEL_SCRATCH), spotter->layers.scratch_size);
}

/* Leaves frame_layer->count 0 if there is none. Adds to *extra_size the scratch that it needs
 * beyond the encoder's, in whose output tile it runs. */
PYSV_COLD PYSV_NOINLINE
static bool open_frame_layer(const pysv_setup_t *setup, pysv_layer_stack_t *frame_layer,
                             size_t *extra_size)
{
    pysv_span_t record = pysv_find_weights_record(setup, PYSV_FRAME_LAYER_TAG);
    pysv_network_t encoder;
    frame_layer->count = 0;
    if (!record.data) {
        return true;
    }
    if (!pysv_network_open(&encoder, pysv_find_weights_record(setup, PYSV_ENCODER_TAG)) ||
        encoder.layers.stride != PYSV_SPOTTER_STRIDE ||
        !pysv_frame_layer_open(frame_layer, record, encoder.layers.output_width)) {
        return false;
    }
    int32_t available_size = encoder.layers.scratch_size - encoder.layers.tile_offset;
    *extra_size += (size_t)pysv_max(frame_layer->scratch_size - available_size, 0);
    return true;
}

/* The records have passed pysv_phrase_stream_get_requirements. */
PYSV_COLD
static void open_networks(const pysv_context_t *context)
{
    state_t *state = context->state;
    pysv_step_history_t *history = &state->buffers.history;
    size_t unused_size = 0;
    (void)pysv_spotter_open(&history->spotter,
                            pysv_find_weights_record(&context->setup, PYSV_SPOTTER_TAG));
    (void)open_frame_layer(&context->setup, &state->buffers.frame_layer, &unused_size);
    history->layer_history = (uint8_t *)(state + 1);
    state->columns = (void *)((uint8_t *)context->scratch + get_columns_offset(&history->spotter));
}

/* Empties the history, and ends any watch. */
PYSV_COLD
static void reset_capture(state_t *state)
{
    pysv_history_reset(&state->buffers.history);
    pysv_zero(&state->overflow, sizeof state->overflow);
    state->buffers.segment.utterance.row_count = 0;
    state->has_foreground = state->has_lost_utterance = false;
    state->first_replay_step = 0;
    state->watch.phase = STOPPED;
}

PYSV_COLD
void pysv_phrase_stream_begin(const pysv_context_t *context)
{
    open_networks(context);
    reset_capture(context->state);
}

/* ---- Capture ---- */

/* Keeps the newest frames, which the selection needs to find sustained speech. */
static uint32_t record_frame(pysv_frame_selection_t *recording, const pysv_stream_frame_t *frame)
{
    uint32_t dropped_count = recording->count == recording->capacity;
    if (dropped_count) {
        pysv_copy(recording->frame_infos, recording->frame_infos + 1,
                  --recording->count * sizeof *recording->frame_infos);
    }
    (void)pysv_selection_append(recording, frame->energy_vad, frame->speech_logit_q3);
    return dropped_count;
}

/* Prepares the history for a frame outside a watch. pysv_push ends a watch that has work pending.
 */
static void prepare_append(const pysv_context_t *context)
{
    state_t *state = context->state;
    pysv_step_history_t *history = &state->buffers.history;
    bool is_full = pysv_history_is_full(history);
    if (is_full || state->watch.phase != MATCHING || state->buffers.detector.is_aligning) {
        state->watch.phase = STOPPED;
    }
    pysv_phrase_set_segment(&state->buffers, NULL);
    if (is_full) {
        pysv_segment_discard_background(history, &state->overflow, context->scratch);
    }
}

PYSV_NOINLINE static void quantize_frame(const pysv_context_t *context,
                                         const pysv_stream_frame_t *frame, int8_t *row)
{
    int16_t mel_q7[PYSV_BANDS];
    if (!frame->mel_q7) {
        pysv_compute_declipped_mel(frame->samples, mel_q7, context->scratch);
    }
    pysv_quantize_mel(frame->mel_q7 ? frame->mel_q7 : mel_q7, row);
}

static uint32_t push_frame(const pysv_context_t *context, const pysv_stream_frame_t *frame,
                           pysv_frame_selection_t *recording)
{
    pysv_step_history_t *history = &((state_t *)context->state)->buffers.history;
    uint32_t row[PYSV_BANDS / 4];
    if (!frame->mel_q7 && !pysv_history_needs_frame(history)) {
        history->time++;
        return 0;
    }
    int32_t logit_q3 = frame->mel_q7 ? pysv_max(frame->speech_logit_q3, PYSV_INACTIVE_LOGIT + 1)
                                     : PYSV_INACTIVE_LOGIT;
    prepare_append(context);
    quantize_frame(context, frame, (int8_t *)row);
    pysv_history_append(history, (int8_t *)row, frame->energy_vad->level, frame->energy_vad->floor,
                        (int8_t)logit_q3, context->scratch);
    return frame->mel_q7 ? record_frame(recording, frame) : 0;
}

/* Completes the spotter's tile with copies of the last frame. */
PYSV_COLD
static void pad_tile(const pysv_context_t *context)
{
    pysv_step_history_t *history = &((state_t *)context->state)->buffers.history;
    prepare_append(context);
    do {
        pysv_history_append(history, NULL, 0, 0, PYSV_INACTIVE_LOGIT, context->scratch);
    } while (history->tile_frame_count);
}

PYSV_COLD
static void select_foreground(const pysv_context_t *context,
                              const pysv_frame_selection_t *recording)
{
    state_t *state = context->state;
    pysv_phrase_set_segment(&state->buffers, NULL);
    pysv_segment_select_foreground(&state->foreground, &state->buffers.history, recording,
                                   &state->overflow, context->scratch);
    state->has_foreground = true;
}

PYSV_COLD
static pysv_status_t end_capture(const pysv_context_t *context,
                                 const pysv_frame_selection_t *recording,
                                 pysv_utterance_t *utterance)
{
    state_t *state = context->state;
    state->watch.phase = STOPPED;
    while (pysv_history_needs_frame(&state->buffers.history)) {
        pad_tile(context);
    }
    select_foreground(context, recording);
    pysv_phrase_set_segment(&state->buffers, &state->foreground);
    pysv_copy(utterance, &state->foreground.utterance, sizeof *utterance);
    state->first_replay_step = 0;
    return state->foreground.status;
}

static bool holds_recording(const pysv_context_t *context)
{
    const state_t *state = context->state;
    return !state->overflow.has_discarded && !pysv_history_is_full(&state->buffers.history);
}

/* ---- Watching ---- */

PYSV_COLD
static pysv_status_t begin_watch(const pysv_context_t *context, const pysv_profile_t *profiles,
                                 unsigned usable_mask, const pysv_policy_t *policy,
                                 bool is_single_attempt)
{
    state_t *state = context->state;
    pysv_detector_t *detector = &state->buffers.detector;
    watch_t *watch = &state->watch;
    pysv_zero(watch, sizeof *watch);
    watch->profiles = profiles;
    watch->policy = policy;
    watch->is_single_attempt = is_single_attempt;
    pysv_detector_reset(detector, pysv_find_weights_record(&context->setup, PYSV_TRIGGER_TAG));
    for (uint8_t i = 0; usable_mask >> i; i++) {
        pysv_phrase_summary_t summary;
        if (usable_mask >> i & 1 &&
            !pysv_summary_read(&summary, &profiles[i], state->buffers.frame_layer.count)) {
            detector->targets[i].phrase = summary.phrase;
            detector->targets[i].enrolled_mean_cost_q16 = summary.mean_cost_q16;
            detector->targets[i].enrolled_worst_cost_q16 = summary.worst_cost_q16;
            detector->target_count = (uint8_t)(i + 1);
            watch->phase = MATCHING;
        }
    }
    return watch->phase == MATCHING ? PYSV_OK : PYSV_DAMAGED;
}

PYSV_COLD
static void begin_scoring(state_t *state, uint8_t phase, size_t index)
{
    pysv_detector_t *detector = &state->buffers.detector;
    bool is_triggered = phase <= SCORING_ALTERNATIVE;
    size_t last_step = is_triggered ? detector->targets[index].last_step : detector->closest_step;
    pysv_phrase_begin_attempt(&state->attempt, &state->watch.profiles[index], index, last_step,
                              !state->watch.is_replay,
                              phase == SCORING_LAST ? &state->foreground : NULL);
    state->attempt.result.is_triggered = is_triggered;
    detector->has_new_closest &= is_triggered;
    state->watch.phase = phase;
}

/* The detected target whose embedding is nearest to `probe`, or with NULL whose cost is lowest. */
PYSV_COLD
static size_t find_best_detection(const pysv_detector_t *detector, const pysv_embedding_t *probe)
{
    size_t best_index = NO_TARGET;
    int32_t best_similarity = INT32_MIN;
    for (size_t i = 0; i < detector->target_count; i++) {
        const pysv_target_t *target = &detector->targets[i];
        if (target->state != PYSV_TARGET_DETECTED) {
            continue;
        }
        const pysv_embedding_t *enrolled = pysv_summary_get_embedding(&target->phrase);
        int32_t similarity = probe ? pysv_compute_cosine_q16(probe, enrolled) : -target->cost_q12;
        if (similarity > best_similarity) {
            best_similarity = similarity;
            best_index = i;
        }
    }
    return best_index;
}

/* Ends a recording that did not trigger: with its closest match, or else with its refusal. */
PYSV_COLD
static pysv_poll_state_t report_recording(state_t *state)
{
    if (!state->watch.has_result) {
        state->watch.result.status = state->foreground.status;
    }
    pysv_phrase_set_segment(&state->buffers, &state->foreground);
    state->watch.phase = STOPPED;
    return PYSV_POLL_ATTEMPT;
}

/* A result that has the phrase's words is better than any that has not. */
static bool is_better(const pysv_stream_result_t *a, const pysv_stream_result_t *b)
{
    return a->is_triggered == b->is_triggered ? a->score_q16 > b->score_q16 : a->is_triggered;
}

/* Keeps the attempt's result if it is the best, and chooses what to do next. Of several detected
 * profiles at most two are scored: the best match, and the nearest to its embedding. */
PYSV_COLD
static pysv_poll_state_t conclude_scoring(state_t *state)
{
    pysv_phrase_buffers_t *buffers = &state->buffers;
    watch_t *watch = &state->watch;
    const pysv_stream_result_t *result = &state->attempt.result;
    bool is_damaged = result->status == PYSV_DAMAGED;
    bool is_second = watch->phase == SCORING_ALTERNATIVE;
    bool is_detection = is_second || watch->phase == SCORING_DETECTION;
    bool is_best = is_second ? !result->status && is_better(result, &watch->result)
                             : !result->status || is_damaged;
    if (is_best) {
        pysv_copy(&watch->result, result, sizeof *result);
        pysv_copy(&watch->segment, &buffers->segment, sizeof watch->segment);
        watch->has_result = true;
        buffers->detector.has_new_closest &= result->is_triggered;
        state->first_replay_step = result->is_triggered ? buffers->detector.match.first_step : 0;
    } else if (is_second) {
        pysv_phrase_set_segment(buffers, &watch->segment);
    }
    if (is_damaged) {
        buffers->detector.targets[result->profile_index].phrase.row_count = 0;
        buffers->detector.targets[result->profile_index].state = PYSV_TARGET_IDLE;
    }
    if (watch->phase == SCORING_LAST) {
        return report_recording(state);
    }
    if (watch->phase == SCORING_DETECTION && !result->status) {
        size_t nearest = find_best_detection(&buffers->detector, &buffers->probe.data.embedding);
        if (nearest != result->profile_index) {
            begin_scoring(state, SCORING_ALTERNATIVE, nearest);
            return PYSV_POLL_BUSY;
        }
    }
    bool is_reported = is_second ? watch->result.is_triggered
                                 : is_damaged || (result->is_triggered && !result->status);
    pysv_detection_action_t action = PYSV_DETECTION_KEEP;
    if (is_detection && (is_second || !is_damaged)) {
        action = is_reported ? PYSV_DETECTION_CONSUME : PYSV_DETECTION_DISCARD;
    }
    pysv_detector_resume(&buffers->detector, action);
    watch->phase = is_reported && watch->is_single_attempt ? STOPPED : MATCHING;
    return is_reported ? PYSV_POLL_ATTEMPT : PYSV_POLL_BUSY;
}

/* Drops the oldest tile. A recording's closest match is scored before it loses its start. */
static void shift_history(state_t *state)
{
    pysv_detector_t *detector = &state->buffers.detector;
    int32_t row_count = (int32_t)detector->targets[detector->closest_target].phrase.row_count;
    int32_t retained_count =
        pysv_min(row_count + row_count / 4 + 2 * PYSV_TILE, PYSV_STREAM_MAX_RETAINED_STEPS);
    if (state->watch.is_single_attempt && detector->has_new_closest &&
        detector->closest_step < retained_count) {
        begin_scoring(state, SCORING_CLOSEST, detector->closest_target);
        return;
    }
    pysv_history_remove(&state->buffers.history, 0, PYSV_TILE);
    pysv_detector_shift(detector, PYSV_TILE);
    state->overflow.has_discarded = true;
}

/* The stream has ended and every step is matched. */
PYSV_COLD
static pysv_poll_state_t advance_ending(const pysv_context_t *context,
                                        const pysv_frame_selection_t *recording)
{
    state_t *state = context->state;
    pysv_detector_t *detector = &state->buffers.detector;
    pysv_status_t status = state->foreground.status;
    if (!state->watch.is_replay && pysv_history_needs_frame(&state->buffers.history)) {
        pad_tile(context);
    } else if (!detector->has_ended) {
        detector->has_ended = true;
    } else if (!state->watch.is_single_attempt) {
        state->watch.phase = STOPPED;
    } else if (!state->has_foreground) {
        select_foreground(context, recording);
    } else if ((!status || status == PYSV_TOO_LONG) &&
               (detector->has_new_closest || !state->watch.has_result)) {
        begin_scoring(state, SCORING_LAST, detector->closest_target);
    } else {
        return report_recording(state);
    }
    return PYSV_POLL_BUSY;
}

static pysv_poll_state_t advance_matching(const pysv_context_t *context,
                                          const pysv_frame_selection_t *recording)
{
    state_t *state = context->state;
    pysv_phrase_buffers_t *buffers = &state->buffers;
    pysv_phrase_set_segment(buffers, NULL);
    pysv_detector_state_t detection = pysv_detector_advance(&buffers->detector, &buffers->history,
                                                            state->columns, context->scratch);
    if (detection == PYSV_DETECTOR_FIRED) {
        begin_scoring(state, SCORING_DETECTION, find_best_detection(&buffers->detector, NULL));
    } else if (detection == PYSV_DETECTOR_BUSY) {
        return PYSV_POLL_BUSY;
    } else if (!state->watch.is_replay && pysv_history_is_full(&buffers->history)) {
        shift_history(state);
    } else {
        return state->watch.is_ending ? advance_ending(context, recording) : PYSV_POLL_NEEDS_AUDIO;
    }
    return PYSV_POLL_BUSY;
}

static pysv_poll_state_t advance_watch(const pysv_context_t *context,
                                       const pysv_frame_selection_t *recording,
                                       pysv_utterance_t *utterance, pysv_stream_result_t *result)
{
    state_t *state = context->state;
    pysv_poll_state_t poll_state = PYSV_POLL_BUSY;
    if (state->watch.phase == STOPPED) {
        poll_state = PYSV_POLL_NEEDS_AUDIO;
    } else if (state->watch.phase == MATCHING) {
        poll_state = advance_matching(context, recording);
    } else if (!pysv_phrase_advance_attempt(context, &state->buffers, &state->attempt)) {
        poll_state = conclude_scoring(state);
    }
    if (poll_state == PYSV_POLL_ATTEMPT) {
        pysv_copy(utterance, &state->buffers.segment.utterance, sizeof *utterance);
        pysv_copy(result, &state->watch.result, sizeof *result);
        result->policy = state->watch.policy;
    }
    return poll_state;
}

static void end_watch(const pysv_context_t *context)
{
    ((state_t *)context->state)->watch.is_ending = true;
}

PYSV_COLD
static pysv_watch_state_t get_watch_state(const pysv_context_t *context)
{
    const state_t *state = context->state;
    const pysv_step_history_t *history = &state->buffers.history;
    if (state->watch.phase == STOPPED) {
        return PYSV_WATCH_STOPPED;
    }
    bool is_idle = state->watch.phase == MATCHING && !state->watch.is_ending &&
                   state->buffers.detector.next_step == history->count &&
                   !pysv_history_needs_frame(history) &&
                   history->time - history->speech_time > PYSV_STREAM_MAX_PAUSE_FRAMES;
    return is_idle ? PYSV_WATCH_IDLE : PYSV_WATCH_ACTIVE;
}

/* ---- An ended capture ---- */

/* Watches the stored steps from their start, so that the result is that of a single attempt. */
PYSV_COLD
static pysv_status_t score_capture(const pysv_context_t *context, pysv_utterance_t *utterance,
                                   const pysv_profile_t *profile, pysv_result_t *result)
{
    state_t *state = context->state;
    uint8_t first_step = state->first_replay_step;
    pysv_stream_result_t scored;
    pysv_status_t status =
        state->has_lost_utterance ? PYSV_BAD_ORDER : begin_watch(context, profile, 1, NULL, true);
    if (status) {
        return status;
    }
    if (!state->has_foreground) { /* The utterance is a watch's attempt. */
        pysv_copy(&state->foreground, &state->buffers.segment, sizeof state->foreground);
        state->has_foreground = true;
    }
    state->watch.is_replay = state->watch.is_ending = true;
    state->buffers.detector.targets[0].first_usable_step = first_step;
    while (advance_watch(context, NULL, utterance, &scored) == PYSV_POLL_BUSY) {
    }
    state->first_replay_step = first_step;
    pysv_stream_set_score(&scored, result);
    return scored.status;
}

static const int32_t *get_features(const pysv_context_t *context)
{
    return ((const state_t *)context->state)->attempt.features_q16;
}

bool pysv_phrase_stream_has_lost(const pysv_context_t *context, const pysv_utterance_t *utterance)
{
    const state_t *state = context->state;
    return state->has_lost_utterance && utterance->rows == state->buffers.history.mel_rows;
}

/* Building the summary overwrites the history. If the session's utterance was the last one
 * enrolled, it is restored from the profile, so that it can still be verified. */
PYSV_COLD
pysv_status_t pysv_phrase_stream_finish(const pysv_context_t *context,
                                        pysv_profile_writer_t *writer)
{
    state_t *state = context->state;
    pysv_phrase_buffers_t *buffers = &state->buffers;
    const pysv_utterance_t *utterance = &buffers->segment.utterance;
    size_t frame_count = utterance->row_count;
    open_networks(context);
    const pysv_layer_stack_t *frame_layer =
        buffers->frame_layer.count ? &buffers->frame_layer : NULL;
    pysv_status_t status = pysv_summary_write(context, &buffers->history, frame_layer, writer);
    pysv_enrolled_utterance_t last =
        pysv_profile_get_utterance(&writer->written, writer->written.takes - 1u);
    reset_capture(state);
    if (status || last.quality.frames != frame_count ||
        last.fingerprint != utterance->fingerprint) {
        state->has_lost_utterance = true;
        return status;
    }
    pysv_segment_load(&buffers->segment, &buffers->history, pysv_phrase_get_spectra(&last),
                      context->scratch);
    return PYSV_OK;
}

static const pysv_stream_hooks_t stream_hooks = {
    .push_frame = push_frame,
    .end = end_capture,
    .score = score_capture,
    .get_features = get_features,
    .holds_recording = holds_recording,
    .watch = begin_watch,
    .advance = advance_watch,
    .end_watch = end_watch,
    .get_watch_state = get_watch_state,
};

PYSV_COLD
pysv_status_t pysv_phrase_stream_get_requirements(const pysv_setup_t *setup,
                                                  pysv_memory_requirements_t *requirements)
{
    pysv_spotter_t spotter;
    pysv_layer_stack_t frame_layer;
    if (!pysv_spotter_open(&spotter, pysv_find_weights_record(setup, PYSV_SPOTTER_TAG)) ||
        !open_frame_layer(setup, &frame_layer, &requirements->scratch_size) ||
        !pysv_trigger_is_valid(pysv_find_weights_record(setup, PYSV_TRIGGER_TAG))) {
        return PYSV_BAD_WEIGHTS;
    }
    size_t listening_size =
        get_columns_offset(&spotter) + PYSV_MAX_WATCHED * sizeof(pysv_match_column_t);
    size_t template_size = PYSV_MATCHER_MAX_ROWS * sizeof(pysv_unit_row_t);
    requirements->stream = &stream_hooks;
    requirements->block_frames = PYSV_ENERGY_VAD_ONSET_FRAMES;
    requirements->state_size = sizeof(state_t) + spotter.layers.history_size;
    requirements->scratch_size = get_max_size(requirements->scratch_size, listening_size);
    requirements->summary_size =
        PYSV_SUMMARY_HEADER_SIZE + (1u + frame_layer.count) * template_size;
    return PYSV_OK;
}
