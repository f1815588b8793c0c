/* Finds enrolled phrases in the history, whoever speaks them. Each new step advances the matcher
 * of every target. A local minimum of the cost is a candidate; once it has stayed the best for
 * PYSV_STREAM_CONFIRM_FRAMES it is aligned, and the trigger's constraints decide on its features.
 * The results depend only on the steps, not on when they arrive. */
#ifndef PYSV_DETECTOR_H
#define PYSV_DETECTOR_H

#include "matcher.h"
#include "step_history.h"

#define PYSV_TRIGGER_TAG "TRIG" /* of the thresholds' record */

typedef enum {
    PYSV_TARGET_IDLE,
    PYSV_TARGET_CANDIDATE,
    PYSV_TARGET_DEFERRED, /* it triggered with a weak end, and a better match may still replace it
                           */
    PYSV_TARGET_DETECTED
} pysv_target_state_t;

typedef struct {
    pysv_match_template_t phrase; /* with no rows, the target is ignored */
    int32_t enrolled_mean_cost_q16, enrolled_worst_cost_q16;
    uint16_t previous_cost_q12, cost_q12; /* at the last step, and of the candidate */
    uint8_t last_step;                    /* of the candidate */
    uint8_t first_usable_step;            /* earlier steps belong to an earlier detection */
    uint8_t deferral_frames;              /* the age at which a deferred candidate is detected */
    uint8_t state;                        /* a pysv_target_state_t */
} pysv_target_t;

/* The best match of one target that ends at `last_step`. It is computed in slices. */
typedef struct {
    int32_t features_q16[PYSV_MATCH_FEATURE_COUNT];
    uint8_t path[PYSV_MATCHER_MAX_ROWS]; /* indices of steps */
    uint8_t target, first_step, next_step, last_step;
} pysv_match_t;

typedef struct {
    pysv_span_t trigger;
    pysv_target_t targets[PYSV_MAX_WATCHED];
    pysv_match_t match;
    uint8_t target_count;
    uint8_t next_step;      /* to be matched */
    uint8_t first_new_step; /* earlier steps are matched again only to rebuild the columns */
    bool is_aligning;       /* a candidate is being aligned into `match` */
    bool has_match;         /* `match` is complete, and no step has been removed since */
    bool has_ended;         /* no more steps will come */
    /* The lowest cost so far, even if it is over the trigger's limit. */
    uint16_t closest_cost_q12;
    uint8_t closest_target, closest_step;
    bool has_new_closest; /* set when those change, and cleared by the caller */
} pysv_detector_t;

typedef struct {
    pysv_match_column_t column;
    pysv_match_decisions_t decisions[PYSV_STREAM_HISTORY_STEPS];
} pysv_alignment_scratch_t;

typedef enum {
    PYSV_DETECTOR_IDLE, /* every step is matched */
    PYSV_DETECTOR_BUSY,
    PYSV_DETECTOR_FIRED /* one or more targets are PYSV_TARGET_DETECTED */
} pysv_detector_state_t;

typedef enum {
    PYSV_DETECTION_KEEP,
    PYSV_DETECTION_DISCARD, /* not an attempt: its steps may still begin the whole phrase */
    PYSV_DETECTION_CONSUME  /* its steps are not matched again */
} pysv_detection_action_t;

/* Whether the record has a valid size. */
bool pysv_trigger_is_valid(pysv_span_t trigger);

/* Removes all targets. The caller then fills in `targets` and `target_count`. */
void pysv_detector_reset(pysv_detector_t *detector, pysv_span_t trigger);

/* Does one slice of work. `columns` has one for each target. It is initialized here, and must be
 * preserved until pysv_detector_resume; `scratch` only while the result is PYSV_DETECTOR_BUSY. */
pysv_detector_state_t pysv_detector_advance(pysv_detector_t *detector,
                                            const pysv_step_history_t *history,
                                            pysv_match_column_t *columns,
                                            pysv_alignment_scratch_t *scratch);

/* Has the columns rebuilt from the history, and applies `action` to every detected target. */
void pysv_detector_resume(pysv_detector_t *detector, pysv_detection_action_t action);

/* The `count` oldest steps have been removed from the history. */
void pysv_detector_shift(pysv_detector_t *detector, size_t count);

/* Computes detector->match: call pysv_detector_align until it returns false. */
void pysv_detector_begin_alignment(pysv_detector_t *detector, const pysv_step_history_t *history,
                                   size_t target, size_t last_step);
bool pysv_detector_align(pysv_detector_t *detector, const pysv_step_history_t *history,
                         pysv_alignment_scratch_t *scratch);

#endif
