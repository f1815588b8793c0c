#include "detector.h"

#include "../base/bytes.h"
#include "../base/fixed.h"

#define CONSTRAINT_SIZE (4u * (1 + PYSV_MATCH_FEATURE_COUNT))
#define STEPS_PER_SLICE 16 /* of an alignment */

bool pysv_trigger_is_valid(pysv_span_t trigger)
{
    return trigger.size > 4 && (trigger.size - 4) % CONSTRAINT_SIZE == 0 &&
           trigger.size <= 4 + PYSV_MATCHER_MAX_CONSTRAINTS * CONSTRAINT_SIZE;
}

PYSV_COLD
static bool satisfies_constraints(pysv_span_t trigger, const int32_t *features_q16)
{
    for (size_t offset = 4; offset < trigger.size; offset += CONSTRAINT_SIZE) {
        const uint8_t *weights_q16 = trigger.data + offset;
        int64_t sum_q32 = (int64_t)pysv_get_i32(weights_q16) * 65536; /* 10 terms within 2^56 */
        for (size_t i = 0; i < PYSV_MATCH_FEATURE_COUNT; i++) {
            sum_q32 += (int64_t)features_q16[i] * pysv_get_i32(weights_q16 + 4 * (1 + i));
        }
        if (sum_q32 < 0) {
            return false;
        }
    }
    return true;
}

/* Sets the state of the target whose candidate has been aligned. */
PYSV_COLD
static void classify_match(pysv_detector_t *detector)
{
    pysv_target_t *target = &detector->targets[detector->match.target];
    const int32_t *features_q16 = detector->match.features_q16;
    int32_t excess_q8 =
        (features_q16[PYSV_MATCH_LAST_COST] - features_q16[PYSV_MATCH_MEAN_COST]) >> 8;
    if (!satisfies_constraints(detector->trigger, features_q16)) {
        target->state = PYSV_TARGET_IDLE;
    } else if (excess_q8 < PYSV_STREAM_WEAK_END_EXCESS_Q8) {
        target->state = PYSV_TARGET_DETECTED;
    } else {
        target->state = PYSV_TARGET_DEFERRED;
        target->deferral_frames = (uint8_t)pysv_min(2 * excess_q8, PYSV_STREAM_MAX_DEFERRAL_FRAMES);
    }
}

PYSV_COLD
void pysv_detector_reset(pysv_detector_t *detector, pysv_span_t trigger)
{
    pysv_zero(detector, sizeof *detector);
    detector->trigger = trigger;
    detector->closest_cost_q12 = UINT16_MAX;
}

PYSV_COLD
void pysv_detector_begin_alignment(pysv_detector_t *detector, const pysv_step_history_t *history,
                                   size_t target_index, size_t last_step)
{
    pysv_match_t *match = &detector->match;
    if (detector->has_match && match->target == target_index && match->last_step == last_step) {
        return;
    }
    const pysv_target_t *target = &detector->targets[target_index];
    size_t max_count = 2 * target->phrase.row_count + PYSV_STREAM_WINDOW_MARGIN_STEPS;
    size_t first_step = last_step;
    while (first_step > target->first_usable_step && last_step - first_step + 1 < max_count &&
           !history->infos[first_step].follows_pause) {
        first_step--;
    }
    match->target = (uint8_t)target_index;
    match->first_step = match->next_step = (uint8_t)first_step;
    match->last_step = (uint8_t)last_step;
    detector->has_match = false;
}

bool pysv_detector_align(pysv_detector_t *detector, const pysv_step_history_t *history,
                         pysv_alignment_scratch_t *scratch)
{
    pysv_match_t *match = &detector->match;
    const pysv_target_t *target = &detector->targets[match->target];
    if (detector->has_match) {
        return false;
    }
    if (match->next_step == match->first_step) {
        pysv_matcher_reset(&scratch->column);
    }
    for (size_t i = 0; i < STEPS_PER_SLICE && match->next_step <= match->last_step; i++) {
        size_t step = match->next_step++;
        (void)pysv_matcher_advance(&target->phrase, &history->rows[step], &scratch->column,
                                   &scratch->decisions[step]);
    }
    if (match->next_step <= match->last_step) {
        return true;
    }
    pysv_matcher_trace_path(scratch->decisions, target->phrase.row_count, match->last_step,
                            match->path);
    pysv_matcher_describe_path(&target->phrase, history->rows, match->path, match->features_q16);
    match->features_q16[PYSV_MATCH_ENROLLED_MEAN_COST] = target->enrolled_mean_cost_q16;
    match->features_q16[PYSV_MATCH_ENROLLED_WORST_COST] = target->enrolled_worst_cost_q16;
    detector->has_match = true;
    return false;
}

/* Frames from `step` to the next step to be matched, or the largest value if none can follow. */
static uint32_t get_step_age(const pysv_detector_t *detector, const pysv_step_history_t *history,
                             size_t step)
{
    uint16_t time = history->infos[step].time;
    if (detector->next_step < history->count) {
        return (uint16_t)(history->infos[detector->next_step].time - time);
    }
    return detector->has_ended ? UINT32_MAX
                               : (uint16_t)(pysv_history_get_next_time(history) - time);
}

/* Starts the alignment of a confirmed candidate, or else reports the detections once no other
 * target is about to join them. */
static pysv_detector_state_t check_candidates(pysv_detector_t *detector,
                                              const pysv_step_history_t *history)
{
    uint32_t detection_age = 0;
    bool has_candidate = false;
    for (size_t i = 0; i < detector->target_count; i++) {
        pysv_target_t *target = &detector->targets[i];
        if (target->state == PYSV_TARGET_IDLE) {
            continue;
        }
        uint32_t age = get_step_age(detector, history, target->last_step);
        if (target->state == PYSV_TARGET_DEFERRED && age > target->deferral_frames) {
            target->state = PYSV_TARGET_DETECTED;
        }
        if (target->state == PYSV_TARGET_DETECTED) {
            detection_age = age > detection_age ? age : detection_age;
        } else if (target->state == PYSV_TARGET_DEFERRED) {
            has_candidate = true;
        } else if (age > PYSV_STREAM_CONFIRM_FRAMES) {
            pysv_detector_begin_alignment(detector, history, i, target->last_step);
            detector->is_aligning = true;
            return PYSV_DETECTOR_BUSY;
        } else {
            has_candidate = true;
        }
    }
    uint32_t merge_frames = has_candidate ? PYSV_STREAM_MAX_MERGE_FRAMES : PYSV_STREAM_MERGE_FRAMES;
    uint32_t min_age = PYSV_STREAM_CONFIRM_FRAMES + (detector->target_count > 1 ? merge_frames : 0);
    if (detection_age <= min_age) {
        return PYSV_DETECTOR_IDLE;
    }
    for (size_t i = 0; i < detector->target_count; i++) { /* or they would be a second attempt */
        if (detector->targets[i].state == PYSV_TARGET_DEFERRED) {
            detector->targets[i].state = PYSV_TARGET_DETECTED;
        }
    }
    return PYSV_DETECTOR_FIRED;
}

static void update_candidate(pysv_detector_t *detector, size_t index, uint8_t step,
                             uint16_t cost_q12)
{
    pysv_target_t *target = &detector->targets[index];
    bool is_best = cost_q12 < (target->state == PYSV_TARGET_IDLE ? target->previous_cost_q12
                                                                 : target->cost_q12);
    if (is_best && 16 * cost_q12 <= pysv_get_i32(detector->trigger.data)) {
        target->state = PYSV_TARGET_CANDIDATE;
        target->cost_q12 = cost_q12;
        target->last_step = step;
    }
    if (cost_q12 < detector->closest_cost_q12) {
        detector->closest_cost_q12 = cost_q12;
        detector->closest_target = (uint8_t)index;
        detector->closest_step = step;
        detector->has_new_closest = true;
    }
}

static void match_step(pysv_detector_t *detector, const pysv_step_history_t *history,
                       pysv_match_column_t *columns)
{
    uint8_t step = detector->next_step++;
    for (size_t i = 0; i < detector->target_count; i++) {
        pysv_target_t *target = &detector->targets[i];
        if (!target->phrase.row_count || target->state == PYSV_TARGET_DETECTED ||
            step < target->first_usable_step) {
            continue;
        }
        if (step == target->first_usable_step || history->infos[step].follows_pause) {
            pysv_matcher_reset(&columns[i]);
            target->previous_cost_q12 = UINT16_MAX;
        }
        uint16_t cost_q12 = (uint16_t)pysv_matcher_advance(&target->phrase, &history->rows[step],
                                                           &columns[i], NULL);
        if (step >= detector->first_new_step) {
            update_candidate(detector, i, step, cost_q12);
        }
        target->previous_cost_q12 = cost_q12;
    }
}

pysv_detector_state_t pysv_detector_advance(pysv_detector_t *detector,
                                            const pysv_step_history_t *history,
                                            pysv_match_column_t *columns,
                                            pysv_alignment_scratch_t *scratch)
{
    if (detector->is_aligning) {
        detector->is_aligning = pysv_detector_align(detector, history, scratch);
        if (!detector->is_aligning) {
            classify_match(detector);
        }
        return PYSV_DETECTOR_BUSY;
    }
    if (detector->next_step >= detector->first_new_step) {
        pysv_detector_state_t state = check_candidates(detector, history);
        if (state != PYSV_DETECTOR_IDLE || detector->next_step == history->count) {
            return state;
        }
    }
    match_step(detector, history, columns);
    return PYSV_DETECTOR_BUSY;
}

PYSV_COLD
void pysv_detector_resume(pysv_detector_t *detector, pysv_detection_action_t action)
{
    uint8_t first_step = detector->first_new_step = detector->next_step;
    for (size_t i = 0; i < detector->target_count; i++) {
        pysv_target_t *target = &detector->targets[i];
        if (action != PYSV_DETECTION_KEEP && target->state == PYSV_TARGET_DETECTED) {
            target->state = PYSV_TARGET_IDLE;
            if (action == PYSV_DETECTION_CONSUME) {
                target->first_usable_step = (uint8_t)(target->last_step + 1);
            }
        }
        first_step = (uint8_t)pysv_min(first_step, target->first_usable_step);
    }
    detector->next_step = first_step;
}

static void shift_index(uint8_t *step, size_t count)
{
    *step = (uint8_t)pysv_max(*step - (int32_t)count, 0);
}

void pysv_detector_shift(pysv_detector_t *detector, size_t count)
{
    for (size_t i = 0; i < detector->target_count; i++) {
        shift_index(&detector->targets[i].last_step, count);
        shift_index(&detector->targets[i].first_usable_step, count);
    }
    shift_index(&detector->next_step, count);
    shift_index(&detector->first_new_step, count);
    shift_index(&detector->closest_step, count);
    detector->has_match = false;
}
