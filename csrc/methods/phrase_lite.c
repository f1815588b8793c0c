/* phrase-lite: templates alone. A frame is projected as it arrives, so it takes 24 bytes. */
#include "../base/bytes.h"
#include "../models/encoder.h"
#include "text_dependent.h"

#define WIDTH PYSV_TEMPLATE_WIDTH

/* The scratch while scoring, which keeps these off the stack. DTW's follows it. */
typedef struct {
    pysv_probe_template_t probe;
    pysv_dtw_alignment_t alignment;
} scratch_t;

PYSV_COLD static pysv_status_t get_requirements(const pysv_setup_t *setup,
                                                pysv_memory_requirements_t *requirements)
{
    size_t scoring_size = sizeof(scratch_t) + pysv_text_dependent_get_scratch_size();
    requirements->width = WIDTH;
    requirements->scratch_size = scoring_size > sizeof(pysv_template_builder_t)
                                     ? scoring_size
                                     : sizeof(pysv_template_builder_t);
    return pysv_text_dependent_get_requirements(setup, sizeof(pysv_phonetic_template_t),
                                                requirements);
}

static void extract_features(const pysv_context_t *context, const int16_t *frame,
                             const int16_t *mel_q7, int8_t *row)
{
    pysv_template_builder_t *builder = context->scratch;
    (void)frame;
    pysv_quantize_mel(mel_q7, builder->floored);
    pysv_template_project(pysv_text_dependent_get_matrices(&context->setup), builder->floored, row,
                          builder->sums);
}

/* The template replaces the first half of the row buffer, and this uses the second. */
static pysv_phonetic_template_t *get_phonetic_template(const pysv_utterance_t *utterance)
{
    return (void *)(utterance->rows + PYSV_BLOCK_FRAMES / PYSV_TEMPLATE_STRIDE * WIDTH);
}

PYSV_COLD static void end_utterance(const pysv_context_t *context,
                                    const pysv_utterance_t *utterance)
{
    pysv_template_begin(context->scratch, pysv_text_dependent_get_matrices(&context->setup),
                        utterance->rows, utterance->row_count, WIDTH);
    pysv_template_build_all(context->scratch, utterance->row_count, utterance->rows);
    pysv_text_dependent_project_phonetic(&context->setup, utterance->rows, utterance->row_count,
                                         get_phonetic_template(utterance));
}

/* Prepares the alignment with one enrolled utterance. Returns that utterance's phonetic template,
 * or NULL if its size is wrong. Not inlined, so that DTW runs on a shorter stack. */
PYSV_COLD PYSV_NOINLINE static const pysv_phonetic_template_t *
begin_alignment(scratch_t *scratch, const pysv_profile_t *profile, unsigned index)
{
    pysv_dtw_alignment_t *alignment = &scratch->alignment;
    pysv_enrolled_utterance_t enrolled = pysv_profile_get_utterance(profile, index);
    size_t frame_count = enrolled.quality.frames;
    pysv_zero(alignment, sizeof *alignment);
    alignment->a = pysv_text_dependent_get_rows(&enrolled, WIDTH, sizeof(pysv_phonetic_template_t));
    if (!alignment->a) {
        return NULL;
    }
    pysv_text_dependent_configure_alignment(alignment, frame_count, &scratch->probe);
    return (const void *)(alignment->a + frame_count / PYSV_TEMPLATE_STRIDE * WIDTH);
}

PYSV_COLD static pysv_status_t compare_utterance(const pysv_context_t *context,
                                                 const pysv_utterance_t *utterance,
                                                 const pysv_profile_t *profile,
                                                 int32_t *features_q16)
{
    scratch_t *scratch = context->scratch;
    scratch->probe = (pysv_probe_template_t){utterance->rows, get_phonetic_template(utterance),
                                             utterance->row_count};
    for (unsigned i = 0; i < profile->takes; i++) {
        const pysv_phonetic_template_t *phonetic = begin_alignment(scratch, profile, i);
        if (!phonetic) {
            return PYSV_DAMAGED;
        }
        pysv_text_dependent_accumulate(&scratch->probe, phonetic, &scratch->alignment, 0,
                                       scratch + 1, features_q16);
    }
    pysv_compute_self_similarity(utterance->rows, utterance->row_count, features_q16);
    pysv_text_dependent_finalize(&context->setup, profile, features_q16);
    return PYSV_OK;
}

PYSV_COLD static pysv_status_t add_utterance(const pysv_context_t *context,
                                             const pysv_utterance_t *utterance,
                                             pysv_profile_writer_t *writer)
{
    pysv_span_t phonetic = {(const uint8_t *)get_phonetic_template(utterance),
                            sizeof(pysv_phonetic_template_t)};
    return pysv_text_dependent_add(context, utterance, writer, phonetic);
}

const pysv_method_t pysv_phrase_lite = {
    .id = 3,
    .is_text_dependent = true,
    .get_requirements = get_requirements,
    .extract_features = extract_features,
    .end = end_utterance,
    .score = pysv_score_with_fusion,
    .compare = compare_utterance,
    .add = add_utterance,
    .finish = pysv_text_dependent_finish,
};
