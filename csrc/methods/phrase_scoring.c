#include "phrase_scoring.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "spectrum_statistics.h"

#define ROWS_PER_SLICE 32 /* of a template or of DTW */

enum { BEGIN_ENCODER, RUN_ENCODER, POOL_EMBEDDING, ESTIMATE_FLOOR, BUILD_OWN_TEMPLATE };
enum { COMPARE_EMBEDDINGS, BUILD_PROBE_TEMPLATE, WARP_TEMPLATES };

/* The scratch after the encoder has run. DTW's follows it. */
typedef struct {
    pysv_template_builder_t builder;
    pysv_embedding_average_t average;
    pysv_embedding_t enrollment_embedding;
    int8_t floor[PYSV_BANDS]; /* the highest of the probe's and the enrolled utterances' */
    int8_t probe_template[PYSV_BLOCK_FRAMES / PYSV_TEMPLATE_STRIDE * PYSV_TEMPLATE_WIDTH];
} scratch_t;

PYSV_COLD
size_t pysv_phrase_get_scratch_size(const pysv_setup_t *setup)
{
    size_t network_size =
        pysv_encoder_get_scratch_size(pysv_find_weights_record(setup, PYSV_ENCODER_TAG));
    size_t encoding_size = sizeof(pysv_encoder_t) + network_size;
    size_t scoring_size = sizeof(scratch_t) + pysv_text_dependent_get_scratch_size();
    return !network_size ? 0 : encoding_size > scoring_size ? encoding_size : scoring_size;
}

/* An utterance's level in the units of its rows. */
static int32_t get_row_level(const pysv_quality_t *quality)
{
    return 2 * quality->level_db - PYSV_TEMPLATE_LEVEL_ZERO;
}

static void shift_floor(int8_t *to, const int8_t *from, int32_t offset)
{
    for (size_t band = 0; band < PYSV_BANDS; band++) {
        to[band] = pysv_saturate_i8(from[band] + offset);
    }
}

/* Starts scratch->builder on spectra that are raised to scratch->floor. */
static void begin_template(const pysv_context_t *context, const int8_t *spectra,
                           const pysv_quality_t *quality)
{
    scratch_t *scratch = context->scratch;
    shift_floor(scratch->builder.floor, scratch->floor, get_row_level(quality));
    pysv_template_begin(&scratch->builder, pysv_text_dependent_get_matrices(&context->setup),
                        spectra, quality->frames, PYSV_BANDS);
}

/* Builds the next rows of scratch->probe_template. Returns whether more remain. */
PYSV_COLD
static bool advance_probe_template(const pysv_context_t *context, const pysv_utterance_t *utterance,
                                   pysv_phrase_progress_t *progress)
{
    scratch_t *scratch = context->scratch;
    int32_t first = progress->row_index;
    int32_t row_count = (int32_t)utterance->row_count / PYSV_TEMPLATE_STRIDE;
    int32_t end = pysv_min(first + ROWS_PER_SLICE, row_count);
    if (!first) {
        begin_template(context, utterance->rows, &utterance->quality);
    }
    pysv_template_build_all(&scratch->builder, (size_t)(end - first) * PYSV_TEMPLATE_STRIDE,
                            scratch->probe_template + first * PYSV_TEMPLATE_WIDTH);
    progress->row_index = (uint8_t)(end < row_count ? end : 0);
    return end < row_count;
}

PYSV_COLD
bool pysv_phrase_advance_analysis(const pysv_context_t *context, const pysv_utterance_t *utterance,
                                  pysv_phrase_progress_t *progress, pysv_phrase_probe_t *probe,
                                  pysv_encoder_tile_t *tile)
{
    pysv_encoder_t *encoder = context->scratch;
    scratch_t *scratch = context->scratch;
    pysv_phrase_data_t *data = &probe->data;
    tile->first_step = tile->end_step = 0;
    switch (progress->stage) {
    case BEGIN_ENCODER:
        pysv_encoder_begin(encoder, pysv_find_weights_record(&context->setup, PYSV_ENCODER_TAG));
        pysv_encoder_begin_block(encoder, utterance->rows, utterance->row_count, encoder + 1);
        break;
    case RUN_ENCODER:
        if (pysv_encoder_advance(encoder, tile, encoder + 1)) {
            return true;
        }
        break;
    case POOL_EMBEDDING:
        probe->log_norm_q16 = pysv_encoder_end(encoder, &data->embedding, encoder + 1);
        break;
    case ESTIMATE_FLOOR:
        pysv_template_estimate_floor(utterance->rows, utterance->row_count, data->floor);
        shift_floor(data->floor, data->floor, -get_row_level(&utterance->quality));
        pysv_copy(scratch->floor, data->floor, PYSV_BANDS);
        break;
    default:
        if (advance_probe_template(context, utterance, progress)) {
            return true;
        }
        pysv_text_dependent_project_phonetic(&context->setup, scratch->probe_template,
                                             utterance->row_count, &data->phonetic);
        probe->is_analyzed = true;
        return false;
    }
    progress->stage++;
    return true;
}

const int8_t *pysv_phrase_get_spectra(const pysv_enrolled_utterance_t *enrolled)
{
    return pysv_text_dependent_get_rows(enrolled, PYSV_BANDS, sizeof(pysv_phrase_data_t));
}

static const pysv_phrase_data_t *get_phrase_data(const pysv_enrolled_utterance_t *enrolled)
{
    return (const void *)(pysv_phrase_get_spectra(enrolled) +
                          enrolled->quality.frames * PYSV_BANDS);
}

PYSV_COLD
pysv_status_t pysv_phrase_check_utterances(const pysv_profile_t *profile)
{
    for (unsigned i = 0; i < profile->takes; i++) {
        pysv_enrolled_utterance_t enrolled = pysv_profile_get_utterance(profile, i);
        if (!pysv_phrase_get_spectra(&enrolled)) {
            return PYSV_DAMAGED;
        }
    }
    return PYSV_OK;
}

PYSV_COLD
const pysv_embedding_t *pysv_phrase_average_embeddings(const pysv_context_t *context,
                                                       const pysv_profile_t *profile)
{
    scratch_t *scratch = context->scratch;
    pysv_zero(&scratch->average, sizeof scratch->average);
    for (unsigned i = 0; i < profile->takes; i++) {
        pysv_enrolled_utterance_t enrolled = pysv_profile_get_utterance(profile, i);
        pysv_embedding_average_add(&scratch->average, &get_phrase_data(&enrolled)->embedding,
                                   enrolled.quality.frames);
    }
    (void)pysv_embedding_average_finalize(&scratch->average, &scratch->enrollment_embedding);
    return &scratch->enrollment_embedding;
}

/* Sets the embedding's features, and scratch->floor to the highest noise floor. */
PYSV_COLD
static void compare_embeddings(const pysv_context_t *context, size_t frame_count,
                               const pysv_phrase_probe_t *probe, const pysv_profile_t *profile,
                               int32_t *features_q16)
{
    scratch_t *scratch = context->scratch;
    const pysv_embedding_t *average = pysv_phrase_average_embeddings(context, profile);
    pysv_span_t network = pysv_find_weights_record(&context->setup, PYSV_ENCODER_TAG);
    int32_t cosine_q16 = pysv_compute_cosine_q16(&probe->data.embedding, average);
    int32_t min_cosine_q16 = PYSV_SCORE_ONE;
    pysv_copy(scratch->floor, probe->data.floor, PYSV_BANDS);
    for (unsigned i = 0; i < profile->takes; i++) {
        pysv_enrolled_utterance_t enrolled = pysv_profile_get_utterance(profile, i);
        const pysv_phrase_data_t *data = get_phrase_data(&enrolled);
        min_cosine_q16 = pysv_min(
            min_cosine_q16, pysv_compute_cosine_q16(&probe->data.embedding, &data->embedding));
        for (size_t band = 0; band < PYSV_BANDS; band++) {
            scratch->floor[band] = (int8_t)pysv_max(scratch->floor[band], data->floor[band]);
        }
    }
    features_q16[PYSV_FEATURE_PHRASE_COSINE] = cosine_q16;
    features_q16[PYSV_FEATURE_MIN_PHRASE_COSINE] = min_cosine_q16;
    features_q16[PYSV_FEATURE_SHORT_PHRASE_COSINE] =
        cosine_q16 * (PYSV_BLOCK_FRAMES - (int32_t)frame_count) / PYSV_BLOCK_FRAMES;
    features_q16[PYSV_FEATURE_EMBEDDING_LOG_NORM] = probe->log_norm_q16;
    features_q16[PYSV_FEATURE_PHRASE_COHORT_SCORE] =
        pysv_compute_cohort_score_q16(network, &probe->data.embedding) +
        pysv_compute_cohort_score_q16(network, average);
}

/* Warps the next rows of an enrolled utterance's template, and moves on after its last. */
PYSV_COLD
static void advance_dtw(const pysv_context_t *context, const pysv_probe_template_t *probe,
                        const pysv_enrolled_utterance_t *enrolled, pysv_phrase_progress_t *progress,
                        int32_t *features_q16)
{
    scratch_t *scratch = context->scratch;
    pysv_dtw_alignment_t alignment = {.read_next_a = pysv_template_build_row,
                                      .source = &scratch->builder};
    size_t first = progress->row_index, end = first + ROWS_PER_SLICE;
    if (!first) {
        begin_template(context, pysv_phrase_get_spectra(enrolled), &enrolled->quality);
    }
    pysv_text_dependent_configure_alignment(&alignment, enrolled->quality.frames, probe);
    if (end < alignment.a_count) {
        (void)pysv_run_dtw_rows(&alignment, first, end, scratch + 1);
        progress->row_index = (uint8_t)end;
        return;
    }
    pysv_text_dependent_accumulate(probe, &get_phrase_data(enrolled)->phonetic, &alignment, first,
                                   scratch + 1, features_q16);
    progress->row_index = 0;
    progress->utterance_index++;
}

PYSV_COLD
bool pysv_phrase_advance_comparison(const pysv_context_t *context,
                                    const pysv_utterance_t *utterance,
                                    const pysv_phrase_probe_t *probe, const pysv_profile_t *profile,
                                    pysv_phrase_progress_t *progress, int32_t *features_q16)
{
    if (progress->stage == COMPARE_EMBEDDINGS) {
        compare_embeddings(context, utterance->row_count, probe, profile, features_q16);
        progress->stage = BUILD_PROBE_TEMPLATE;
    } else if (progress->stage == BUILD_PROBE_TEMPLATE) {
        if (!advance_probe_template(context, utterance, progress)) {
            progress->stage = WARP_TEMPLATES;
        }
    } else if (progress->utterance_index < profile->takes) {
        const scratch_t *scratch = context->scratch;
        pysv_probe_template_t probe_template = {scratch->probe_template, &probe->data.phonetic,
                                                utterance->row_count};
        pysv_enrolled_utterance_t enrolled =
            pysv_profile_get_utterance(profile, progress->utterance_index);
        if (!progress->row_index) {
            pysv_accumulate_spectrum_statistics(pysv_phrase_get_spectra(&enrolled),
                                                enrolled.quality.frames, profile->takes,
                                                features_q16);
        }
        advance_dtw(context, &probe_template, &enrolled, progress, features_q16);
    } else {
        const scratch_t *scratch = context->scratch;
        pysv_compute_self_similarity(scratch->probe_template, utterance->row_count, features_q16);
        pysv_compare_spectrum_statistics(utterance->rows, utterance->row_count, features_q16);
        pysv_text_dependent_finalize(&context->setup, profile, features_q16);
        return false;
    }
    return true;
}
