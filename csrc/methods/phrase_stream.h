/* `phrase` with a spotter: frames -> history -> detector -> segment -> speaker model -> score. */
#ifndef PYSV_PHRASE_STREAM_H
#define PYSV_PHRASE_STREAM_H

#include "phrase_scoring.h"

/* Checks the spotter's records, and extends requirements that are already those of `phrase`
 * without one. The state then starts with a pysv_phrase_probe_t. */
pysv_status_t pysv_phrase_stream_get_requirements(const pysv_setup_t *setup,
                                                  pysv_memory_requirements_t *requirements);

/* The hooks `begin` and `finish`. */
void pysv_phrase_stream_begin(const pysv_context_t *context);
pysv_status_t pysv_phrase_stream_finish(const pysv_context_t *context,
                                        pysv_profile_writer_t *writer);

/* Whether `finish` has overwritten this utterance's rows. */
bool pysv_phrase_stream_has_lost(const pysv_context_t *context, const pysv_utterance_t *utterance);

#endif
