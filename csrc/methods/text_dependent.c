#include "text_dependent.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../base/vector.h"
#include "../models/shared_segment.h"
#include "../base/vector.h"

#define MAX_DISTANCE_Q16 (4 << 16)
#define DISTANCE_SHIFT (16 - PYSV_TEMPLATE_DISTANCE_BITS)

/* The Q16 numbers that start the record TEMP. */
enum { MIN_SPREAD, MAX_SPREAD, CONSTANT_COUNT };

PYSV_COLD const int8_t *pysv_text_dependent_get_matrices(const pysv_setup_t *setup)
{
    return (const int8_t *)pysv_find_weights_record(setup, "TEMP").data + 4 * CONSTANT_COUNT;
}

PYSV_COLD void pysv_text_dependent_project_phonetic(const pysv_setup_t *setup,
                                                    const int8_t *template_rows, size_t frame_count,
                                                    pysv_phonetic_template_t *phonetic)
{
    const int8_t *projection = (const int8_t *)pysv_find_weights_record(setup, "SKET").data;
    pysv_project_phonetic(projection, template_rows, frame_count / PYSV_TEMPLATE_STRIDE, phonetic);
}

/* A profile holds mel spectra at the frame rate, and narrower rows as a finished template. */
static size_t get_rows_size(size_t width, size_t frame_count)
{
    return width * (width == PYSV_BANDS ? frame_count : frame_count / PYSV_TEMPLATE_STRIDE);
}

PYSV_COLD pysv_status_t pysv_text_dependent_get_requirements(
    const pysv_setup_t *setup, size_t method_data_size, pysv_memory_requirements_t *requirements)
{
    size_t template_size =
        4 * CONSTANT_COUNT + PYSV_TEMPLATE_WIDTH * (PYSV_BANDS + PYSV_TEMPLATE_TAPS);
    size_t projection_size = PYSV_PHONETIC_WIDTH * PYSV_PHONETIC_SPAN * PYSV_TEMPLATE_WIDTH;
    requirements->utterance_size =
        4 + get_rows_size(requirements->width, PYSV_BLOCK_FRAMES) + method_data_size;
    bool is_valid = pysv_find_weights_record(setup, "TEMP").size == template_size &&
                    pysv_find_weights_record(setup, "SKET").size == projection_size &&
                    pysv_fusion_is_valid(setup);
    return is_valid ? PYSV_OK : PYSV_BAD_WEIGHTS;
}

PYSV_COLD void pysv_text_dependent_configure_alignment(pysv_dtw_alignment_t *alignment,
                                                       size_t enrolled_frame_count,
                                                       const pysv_probe_template_t *probe)
{
    alignment->b = probe->template_rows;
    alignment->a_count = enrolled_frame_count / PYSV_TEMPLATE_STRIDE;
    alignment->b_count = probe->frame_count / PYSV_TEMPLATE_STRIDE;
    alignment->width = PYSV_TEMPLATE_WIDTH;
    alignment->band = PYSV_TEMPLATE_BAND;
    alignment->window_prior = PYSV_TEMPLATE_TYPICAL_DISTANCE;
}

PYSV_COLD size_t pysv_text_dependent_get_scratch_size(void)
{
    pysv_dtw_alignment_t steepest;
    const pysv_probe_template_t longest = {NULL, NULL, PYSV_BLOCK_FRAMES};
    pysv_text_dependent_configure_alignment(&steepest, PYSV_MIN_FRAMES, &longest);
    return pysv_get_dtw_scratch_size(&steepest);
}

PYSV_COLD const int8_t *pysv_text_dependent_get_rows(const pysv_enrolled_utterance_t *enrolled,
                                                     size_t width, size_t method_data_size)
{
    uint32_t frame_count = enrolled->quality.frames;
    bool is_valid = frame_count >= PYSV_MIN_FRAMES && frame_count <= PYSV_BLOCK_FRAMES &&
                    enrolled->data.size == 4 + get_rows_size(width, frame_count) + method_data_size;
    return is_valid ? (const int8_t *)enrolled->data.data + 4 : NULL;
}

/* Rows of unit length never exceed the limit; those of a forged profile could. */
PYSV_COLD static int32_t get_mean_distance_q16(const pysv_dtw_alignment_t *alignment,
                                               uint32_t total)
{
    uint32_t step_count = (uint32_t)(alignment->a_count + alignment->b_count);
    return pysv_min((int32_t)(total / step_count << DISTANCE_SHIFT), MAX_DISTANCE_Q16);
}

PYSV_COLD void pysv_text_dependent_accumulate(const pysv_probe_template_t *probe,
                                              const pysv_phonetic_template_t *enrolled_phonetic,
                                              pysv_dtw_alignment_t *alignment, size_t first_row,
                                              void *scratch, int32_t *features_q16)
{
    pysv_dtw_cost_t cost = pysv_run_dtw_rows(alignment, first_row, alignment->a_count, scratch);
    int32_t mean_q16 = get_mean_distance_q16(alignment, cost.total);
    features_q16[PYSV_FEATURE_MEAN_DISTANCE] += mean_q16;
    /* Accumulated as the largest MAX_DISTANCE_Q16 - distance, so that it too starts from zero. */
    features_q16[PYSV_FEATURE_MIN_DISTANCE] =
        pysv_max(features_q16[PYSV_FEATURE_MIN_DISTANCE], MAX_DISTANCE_Q16 - mean_q16);
    features_q16[PYSV_FEATURE_MAX_WINDOW_DISTANCE] +=
        (int32_t)(cost.max_window_mean << DISTANCE_SHIFT);

    alignment->a = (const int8_t *)enrolled_phonetic;
    alignment->b = (const int8_t *)probe->phonetic;
    alignment->a_count /= PYSV_PHONETIC_SPAN;
    alignment->b_count /= PYSV_PHONETIC_SPAN;
    alignment->width = PYSV_PHONETIC_WIDTH;
    alignment->band = PYSV_PHONETIC_BAND;
    alignment->window_prior = 0;
    alignment->read_next_a = NULL;
    features_q16[PYSV_FEATURE_PHONETIC_DISTANCE] +=
        get_mean_distance_q16(alignment, pysv_run_dtw(alignment, scratch).total);
}

PYSV_COLD void pysv_compute_self_similarity(const int8_t *template_rows, size_t frame_count,
                                            int32_t *features_q16)
{
    const size_t row_count = frame_count / PYSV_TEMPLATE_STRIDE;
    int32_t sum_q14 = 0, squares_q16 = 0; /* 256 cosines; a row's squared length is about 2^14 */
    for (size_t pair = 0; pair < 2 * row_count; pair++) {
        size_t row = pair / 2, other = (row + (row_count >> (1 + pair % 2))) % row_count;
        int32_t cosine_q14 =
            pysv_compute_dot(template_rows + row * PYSV_TEMPLATE_WIDTH,
                             template_rows + other * PYSV_TEMPLATE_WIDTH, PYSV_TEMPLATE_WIDTH);
        sum_q14 += cosine_q14;
        squares_q16 += cosine_q14 * cosine_q14 >> 12;
    }
    features_q16[PYSV_FEATURE_SELF_COSINE] = 2 * sum_q14 / (int32_t)row_count;
    features_q16[PYSV_FEATURE_SELF_SQUARED_COSINE] = squares_q16 / (int32_t)(2 * row_count);
}

PYSV_COLD PYSV_NOINLINE static int32_t read_distance_q16(const uint8_t *bytes)
{
    return pysv_clamp((int32_t)pysv_get_aligned_u32(bytes), 0, MAX_DISTANCE_Q16);
}

PYSV_COLD void pysv_text_dependent_finalize(const pysv_setup_t *setup,
                                            const pysv_profile_t *profile, int32_t *features_q16)
{
    const uint8_t *constants = pysv_find_weights_record(setup, "TEMP").data;
    int32_t count = profile->takes, sum_q16 = 0;
    for (int32_t i = 1; i < count; i++) { /* Utterance i was compared with i others. */
        sum_q16 +=
            i * read_distance_q16(pysv_profile_get_utterance(profile, (unsigned)i).data.data);
    }
    int32_t spread_q16 = sum_q16 / pysv_max(count * (count - 1) / 2, 1);
    features_q16[PYSV_FEATURE_ENROLLMENT_SPREAD] = spread_q16;
    features_q16[PYSV_FEATURE_CLAMPED_ENROLLMENT_SPREAD] =
        pysv_clamp(spread_q16, read_distance_q16(constants + 4 * MIN_SPREAD),
                   read_distance_q16(constants + 4 * MAX_SPREAD));
    features_q16[PYSV_FEATURE_MIN_DISTANCE] =
        MAX_DISTANCE_Q16 - features_q16[PYSV_FEATURE_MIN_DISTANCE];
    features_q16[PYSV_FEATURE_MEAN_DISTANCE] /= count;
    features_q16[PYSV_FEATURE_MAX_WINDOW_DISTANCE] /= count;
    features_q16[PYSV_FEATURE_PHONETIC_DISTANCE] /= count;
}

/* Whether the utterance shares a segment with an enrolled one. Their sizes have been checked. */
PYSV_COLD PYSV_NOINLINE static bool has_shared_segment(const pysv_utterance_t *utterance,
                                                       size_t width, const pysv_profile_t *profile)
{
    bool has_spectra = width == PYSV_BANDS;
    size_t stride = has_spectra ? 1 : PYSV_TEMPLATE_STRIDE;
    unsigned min_run =
        has_spectra ? PYSV_SHARED_SEGMENT_MIN_SPECTRUM_RUN : PYSV_SHARED_SEGMENT_MIN_TEMPLATE_RUN;
    pysv_row_pair_t pair = {.a = utterance->rows,
                            .a_count = utterance->row_count / stride,
                            .width = width,
                            .compute_distance = has_spectra ? pysv_compute_shape_distance
                                                            : pysv_compute_squared_distance};
    for (unsigned i = 0; i < profile->takes; i++) {
        pysv_enrolled_utterance_t enrolled = pysv_profile_get_utterance(profile, i);
        pair.b = (const int8_t *)enrolled.data.data + 4;
        pair.b_count = enrolled.quality.frames / stride;
        if (pysv_measure_shared_segment(&pair) >= min_run) {
            return true;
        }
    }
    return false;
}

PYSV_COLD pysv_status_t pysv_text_dependent_add(const pysv_context_t *context,
                                                const pysv_utterance_t *utterance,
                                                pysv_profile_writer_t *writer,
                                                pysv_span_t method_data)
{
    int32_t *features_q16 = pysv_get_feature_buffer(context);
    size_t width = context->requirements.width;
    pysv_status_t status = pysv_check_agreement(context, utterance, &writer->written, features_q16);
    if (status) {
        return status;
    }
    if (!utterance->is_trusted && has_shared_segment(utterance, width, &writer->written)) {
        return PYSV_REPEATED_TAKE;
    }
    size_t rows_size = get_rows_size(width, utterance->row_count);
    pysv_writer_begin_utterance(writer, &utterance->quality, utterance->fingerprint,
                                4 + rows_size + method_data.size);
    pysv_write_u32(writer, (uint32_t)features_q16[PYSV_FEATURE_MEAN_DISTANCE]);
    pysv_write(writer, utterance->rows, rows_size);
    pysv_write(writer, method_data.data, method_data.size);
    return PYSV_OK;
}

PYSV_COLD pysv_status_t pysv_text_dependent_finish(const pysv_context_t *context,
                                                   pysv_profile_writer_t *writer)
{
    (void)context;
    pysv_writer_begin_summary(writer, 0);
    return PYSV_OK;
}
