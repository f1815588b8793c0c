/* What both free-speech methods share: a background codebook, MAP-adapted to the speaker. An
 * enrolled utterance is its MAP model and then the method's data; the summary is the MAP model of
 * all of them. */
#ifndef PYSV_TEXT_INDEPENDENT_H
#define PYSV_TEXT_INDEPENDENT_H

#include "../models/map_adaptation.h"
#include "fusion.h"

/* The start of context->state. */
typedef struct {
    const pysv_background_t *background;
    pysv_map_accumulator_t accumulator;
} pysv_text_independent_t;

/* Checks the weights, sets the sizes of a profile's parts, and raises scratch_size if needed. */
pysv_status_t pysv_text_independent_get_requirements(const pysv_setup_t *setup,
                                                     size_t method_data_size,
                                                     pysv_memory_requirements_t *requirements);

/* The hooks `begin`, `process_block` (on rows from pysv_map_project_frame) and `end`. */
void pysv_text_independent_begin(const pysv_context_t *context);
void pysv_text_independent_process_block(const pysv_context_t *context, int8_t *rows, size_t count);
void pysv_text_independent_end(const pysv_context_t *context, const pysv_utterance_t *utterance);

/* PYSV_DAMAGED if an utterance of the profile, which may be NULL, has the wrong size. */
pysv_status_t pysv_text_independent_check(const pysv_context_t *context,
                                          const pysv_profile_t *profile);

/* The hook `compare`: checks the profile, and sets the MAP features. */
pysv_status_t pysv_text_independent_compare(const pysv_context_t *context,
                                            const pysv_utterance_t *utterance,
                                            const pysv_profile_t *profile, int32_t *features_q16);

/* Refuses the utterance if it disagrees with the enrolled ones, or else writes it. */
pysv_status_t pysv_text_independent_add(const pysv_context_t *context,
                                        const pysv_utterance_t *utterance,
                                        pysv_profile_writer_t *writer, pysv_span_t method_data);

pysv_status_t pysv_text_independent_finish(const pysv_context_t *context,
                                           pysv_profile_writer_t *writer);

#endif
