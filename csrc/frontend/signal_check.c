#include "signal_check.h"

#include "../base/fixed.h"
#include "../generated/signal_check.h"

PYSV_INLINE int32_t get_magnitude(int32_t x) { return x < 0 ? -x : x; }

PYSV_COLD
void pysv_signal_check_add(pysv_signal_check_t *check, const int16_t *frame,
                           const pysv_neural_vad_t *vad)
{
    if (check->frame_count == PYSV_SIGNAL_MAX_FRAMES) {
        return;
    }
    check->frame_count++;
    for (const int16_t *x = frame; x < frame + PYSV_SIGNAL_SAMPLE_COUNT; x++) {
        int32_t slope = x[2] - x[1], magnitude = get_magnitude(slope);
        check->slope_sums[(size_t)(x - frame) % 4] += (uint32_t)magnitude;
        /* An integer that wraps around jumps against the slope on both sides of it. */
        if (magnitude > PYSV_SIGNAL_MIN_JUMP) {
            int32_t sign = slope < 0 ? 1 : -1;
            int32_t before = sign * (x[1] - x[0]), after = sign * (x[3] - x[2]);
            int32_t ratio =
                magnitude > 32768 ? PYSV_SIGNAL_FULL_SCALE_JUMP_RATIO : PYSV_SIGNAL_JUMP_RATIO;
            if (before > 0 && after > 0 && magnitude > ratio * (before + after)) {
                check->wrap_count++;
            }
        }
    }
    const int8_t *weight = speed_weights;
    for (size_t output = 0; output < 2; output++) {
        int32_t score = speed_biases[output]; /* within 2^21 with the 68 products */
        for (size_t i = 0; i < PYSV_NEURAL_VAD_MEAN_COUNT; i++) {
            score += *weight++ * (vad->means_q12[i] >> 8);
        }
        for (size_t band = 0; band < PYSV_BANDS; band++) {
            score += *weight++ * vad->attenuations[band];
        }
        check->speed_scores[output] += score;
    }
}

PYSV_COLD
pysv_status_t pysv_signal_check_get_status(const pysv_signal_check_t *check)
{
    int32_t min_sum = INT32_MAX, max_sum = 0;
    if (check->frame_count < PYSV_SIGNAL_MIN_FRAMES) {
        return PYSV_OK;
    }
    for (size_t phase = 0; phase < 4; phase++) {
        min_sum = pysv_min(min_sum, (int32_t)check->slope_sums[phase]);
        max_sum = pysv_max(max_sum, (int32_t)check->slope_sums[phase]);
    }
    if (8 * (uint32_t)max_sum > PYSV_SIGNAL_MAX_SLOPE_RATIO_Q3 * (uint32_t)min_sum ||
        PYSV_SIGNAL_FRAMES_PER_WRAP * (check->wrap_count - 1) > check->frame_count) {
        return PYSV_BROKEN_SIGNAL;
    }
    bool has_wrong_speed =
        check->speed_scores[0] > speed_margins[0] || check->speed_scores[1] > speed_margins[1];
    bool has_enough_frames = check->frame_count >= PYSV_SIGNAL_MIN_SPEED_FRAMES;
    return has_wrong_speed && has_enough_frames ? PYSV_WRONG_CLOCK : PYSV_OK;
}
