#include "threshold_rules.h"

#include "../base/bytes.h"
#include "../models/lbg.h"

#define WIDTH PYSV_PAPER_WIDTH
#define COHORT_UTTERANCE_SIZE (PYSV_COHORT_FRAMES * WIDTH)
#define DISTANCE_LIMIT_Q8 (1u << 18)

pysv_status_t pysv_rules_check(const pysv_setup_t *setup, size_t factor_count)
{
    const pysv_options_t *options = &setup->options;
    if (options->features > PYSV_LPC || options->rule > PYSV_TH2) {
        return PYSV_BAD_ARGUMENT;
    }

    pysv_span_t kind = pysv_find_weights_record(setup, "FEAT"),
                record = pysv_find_method_record(setup, "UN");
    pysv_span_t cohort = pysv_find_weights_record(setup, "COHO");
    bool is_valid = kind.size == 1 && kind.data[0] == options->features &&
                    record.size == 4 + 4 * factor_count &&
                    cohort.size >= 2 * COHORT_UTTERANCE_SIZE &&
                    cohort.size % COHORT_UTTERANCE_SIZE == 0;
    return is_valid ? PYSV_OK : PYSV_BAD_WEIGHTS;
}

pysv_sequence_t pysv_rules_quantize(pysv_sequence_t frames, size_t size, int8_t *centroids,
                                    void *scratch)
{
    pysv_training_job_t job = {frames.rows, frames.count,       WIDTH,   centroids, size,
                               0,           PYSV_TOLERANCE_Q16, scratch, 0};
    pysv_train_lbg(&job);
    return (pysv_sequence_t){centroids, job.size};
}

pysv_sequence_t pysv_rules_get_utterance(const pysv_profile_t *profile, unsigned index)
{
    pysv_span_t data = pysv_profile_get_utterance(profile, index).data;
    bool is_valid = data.size % WIDTH == 0 && data.size <= PYSV_RULES_UTTERANCE_SIZE;
    return (pysv_sequence_t){(const int8_t *)data.data, is_valid ? data.size / WIDTH : 0};
}

void pysv_rules_write_utterance(pysv_profile_writer_t *writer, const pysv_utterance_t *utterance,
                                pysv_sequence_t frames, size_t max_count)
{
    size_t count = frames.count < max_count ? frames.count : max_count;
    pysv_writer_begin_utterance(writer, &utterance->quality, utterance->fingerprint, count * WIDTH);
    for (size_t i = 0; i < count; i++) {
        pysv_write(writer, frames.rows + i * frames.count / count * WIDTH, WIDTH);
    }
}

/* Measures the distances between the owner's utterances, once the last has been added. */
static pysv_status_t measure_targets(const pysv_context_t *context,
                                     const pysv_rule_callbacks_t *callbacks,
                                     const pysv_profile_t *enrolled)
{
    pysv_rule_state_t *rules = context->state;
    unsigned count =
        enrolled->takes < PYSV_MAX_PHRASE_TAKES ? enrolled->takes : PYSV_MAX_PHRASE_TAKES;
    if (count < 2) {
        return PYSV_NEEDS_MORE;
    }
    if (rules->target.count) {
        return PYSV_OK;
    }

    for (unsigned i = 0; i < count; i++) {
        pysv_sequence_t frames = pysv_rules_get_utterance(enrolled, i);
        if (context->setup.options.rule == PYSV_TH1) {
            pysv_distance_stats_add(&rules->target, callbacks->measure_from_enrollment_q8(
                                                        context, enrolled, frames, i));
            continue;
        }
        pysv_distance_stats_t stats;
        pysv_zero(&stats, sizeof stats);
        for (unsigned j = 0; j < count; j++) {
            if (j != i) {
                pysv_distance_stats_add(
                    &stats, callbacks->measure_from_utterance_q8(
                                context, frames, pysv_rules_get_utterance(enrolled, j)));
            }
        }
        if (i == 0 || stats.sum < rules->target.sum) {
            pysv_copy(&rules->target, &stats, sizeof stats);
            rules->best = i;
        }
    }
    return PYSV_OK;
}

static void measure_impostor(const pysv_context_t *context, const pysv_rule_callbacks_t *callbacks,
                             const pysv_profile_t *enrolled, pysv_sequence_t frames)
{
    pysv_rule_state_t *rules = context->state;
    pysv_sequence_t best = pysv_rules_get_utterance(enrolled, rules->best);
    pysv_distance_stats_add(
        &rules->impostor,
        context->setup.options.rule == PYSV_TH1
            ? callbacks->measure_from_enrollment_q8(context, enrolled, frames, PYSV_NOT_ENROLLED)
            : callbacks->measure_from_utterance_q8(context, best, frames));
}

pysv_status_t pysv_rules_add_cohort_utterance(const pysv_context_t *context,
                                              const pysv_rule_callbacks_t *callbacks,
                                              const pysv_profile_t *enrolled,
                                              pysv_sequence_t frames)
{
    if (context->setup.options.rule == PYSV_CALIBRATED) {
        return PYSV_UNSUPPORTED;
    }
    pysv_status_t status = measure_targets(context, callbacks, enrolled);
    if (status == PYSV_OK) {
        measure_impostor(context, callbacks, enrolled, frames);
    }
    return status;
}

static void measure_cohort(const pysv_context_t *context, const pysv_rule_callbacks_t *callbacks,
                           const pysv_profile_t *enrolled)
{
    pysv_span_t cohort = pysv_find_weights_record(&context->setup, "COHO");
    for (size_t offset = 0; offset < cohort.size; offset += COHORT_UTTERANCE_SIZE) {
        pysv_sequence_t frames = {(const int8_t *)cohort.data + offset, PYSV_COHORT_FRAMES};
        measure_impostor(context, callbacks, enrolled, frames);
    }
}

/* For sizes between two powers of two, the smallest factor: it errs toward rejecting. */
static uint32_t get_size_factor_q16(const pysv_options_t *options, const uint8_t *factors)
{
    unsigned size = options->size ? options->size : 1u;
    unsigned probe = options->probe_size ? options->probe_size : 1u;
    uint32_t min_factor_q16 = UINT32_MAX;
    for (unsigned j = 0; 1u << j < 2 * probe; j++) {
        for (unsigned i = 0; 1u << i < 2 * size; i++) {
            uint32_t factor_q16 = pysv_get_u32(factors + 4 * (j * PYSV_SIZE_STEPS + i));
            if (2u << i > size && 2u << j > probe && factor_q16 < min_factor_q16) {
                min_factor_q16 = factor_q16;
            }
        }
    }
    return min_factor_q16;
}

static uint32_t compute_threshold_scale_q8(const pysv_context_t *context,
                                           const pysv_rule_callbacks_t *callbacks,
                                           const pysv_profile_t *enrolled)
{
    const uint8_t *record = pysv_find_method_record(&context->setup, "UN").data;
    uint64_t spacing_q8 = pysv_compute_centroid_spacing_q8(callbacks->summarize(context, enrolled));
    uint32_t max_spacing_q8 = pysv_get_u32(record) >> 8;
    spacing_q8 = spacing_q8 < max_spacing_q8 ? spacing_q8 : max_spacing_q8;
    return (uint32_t)(spacing_q8 * get_size_factor_q16(&context->setup.options, record + 4) >> 16);
}

pysv_status_t pysv_rules_finish(const pysv_context_t *context,
                                const pysv_rule_callbacks_t *callbacks,
                                pysv_profile_writer_t *writer, size_t size)
{
    const pysv_profile_t *enrolled = &writer->written;
    const pysv_rule_state_t *rules = context->state;
    unsigned rule = context->setup.options.rule;
    uint32_t header_q8;
    if (rule == PYSV_CALIBRATED) {
        header_q8 = compute_threshold_scale_q8(context, callbacks, enrolled);
    } else {
        pysv_status_t status = measure_targets(context, callbacks, enrolled);
        if (status != PYSV_OK) {
            return status;
        }
        if (rules->impostor.count == 0) {
            measure_cohort(context, callbacks, enrolled);
        }
        /* One distance has no deviation, which would put Th1 exactly on that impostor. */
        if (rule == PYSV_TH1 && rules->impostor.count < 2) {
            return PYSV_NEEDS_MORE;
        }
        header_q8 = (rule == PYSV_TH1 ? pysv_compute_th1 : pysv_compute_th2)(&rules->target,
                                                                             &rules->impostor);
    }
    pysv_writer_begin_summary(writer, PYSV_RULES_HEADER_SIZE + size);
    pysv_write_u32(writer, header_q8);
    return PYSV_OK;
}

uint32_t pysv_rules_get_header_q8(const pysv_profile_t *profile)
{
    pysv_span_t summary = pysv_profile_get_summary(profile);
    uint32_t header_q8 = summary.size >= PYSV_RULES_HEADER_SIZE ? pysv_get_u32(summary.data) : 0;
    return header_q8 < DISTANCE_LIMIT_Q8 ? header_q8 : 0;
}

void pysv_rules_score(const pysv_profile_t *profile, uint32_t distance_q8, pysv_result_t *result)
{
    result->score_q16 = -256 * (int32_t)distance_q8;
    if (profile->options.rule != PYSV_CALIBRATED) {
        result->threshold_q16 = -256 * (int32_t)pysv_rules_get_header_q8(profile);
    }
}
