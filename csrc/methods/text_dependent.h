/* What both phrase methods share: DTW between the probe's template and each enrolled one. An
 * enrolled utterance is its mean distance from the earlier ones (Q16), its rows, and then the
 * method's data, which starts with the phonetic template. */
#ifndef PYSV_TEXT_DEPENDENT_H
#define PYSV_TEXT_DEPENDENT_H

#include "../models/dtw.h"
#include "../models/phonetic_projection.h"
#include "fusion.h"

/* Checks the weights, and sets utterance_size for rows of requirements->width. */
pysv_status_t pysv_text_dependent_get_requirements(const pysv_setup_t *setup,
                                                   size_t method_data_size,
                                                   pysv_memory_requirements_t *requirements);

/* Bytes of scratch that pysv_text_dependent_accumulate needs. */
size_t pysv_text_dependent_get_scratch_size(void);

/* The templates' projection and filters. */
const int8_t *pysv_text_dependent_get_matrices(const pysv_setup_t *setup);

/* From the template of an utterance of `frame_count` frames. */
void pysv_text_dependent_project_phonetic(const pysv_setup_t *setup, const int8_t *template_rows,
                                          size_t frame_count, pysv_phonetic_template_t *phonetic);

/* An enrolled utterance's rows, or NULL if its size is wrong. The method's data follows them. */
const int8_t *pysv_text_dependent_get_rows(const pysv_enrolled_utterance_t *enrolled, size_t width,
                                           size_t method_data_size);

/* The probe's side of every comparison. */
typedef struct {
    const int8_t *template_rows;
    const pysv_phonetic_template_t *phonetic;
    size_t frame_count;
} pysv_probe_template_t;

/* Sets all of `alignment` but the enrolled template: a, or read_next_a and source. */
void pysv_text_dependent_configure_alignment(pysv_dtw_alignment_t *alignment,
                                             size_t enrolled_frame_count,
                                             const pysv_probe_template_t *probe);

/* Completes the alignment from `first_row`, and adds the distances to that enrolled utterance to
 * `features_q16`. `alignment` is overwritten. */
void pysv_text_dependent_accumulate(const pysv_probe_template_t *probe,
                                    const pysv_phonetic_template_t *enrolled_phonetic,
                                    pysv_dtw_alignment_t *alignment, size_t first_row,
                                    void *scratch, int32_t *features_q16);

/* Sets PYSV_FEATURE_SELF_COSINE and PYSV_FEATURE_SELF_SQUARED_COSINE. */
void pysv_compute_self_similarity(const int8_t *template_rows, size_t frame_count,
                                  int32_t *features_q16);

/* Turns the sums over all of the profile's utterances into features. */
void pysv_text_dependent_finalize(const pysv_setup_t *setup, const pysv_profile_t *profile,
                                  int32_t *features_q16);

/* Refuses the utterance if it disagrees with the enrolled ones or shares a recording with one.
 * Otherwise writes it. */
pysv_status_t pysv_text_dependent_add(const pysv_context_t *context,
                                      const pysv_utterance_t *utterance,
                                      pysv_profile_writer_t *writer, pysv_span_t method_data);

/* Writes an empty summary: the utterances hold everything. */
pysv_status_t pysv_text_dependent_finish(const pysv_context_t *context,
                                         pysv_profile_writer_t *writer);

#endif
