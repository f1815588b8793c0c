/* Decides where an utterance ends, from the session's VADs. It is updated once for every hop of
 * audio, so its decisions depend on neither the microphone's block size nor the time of a poll. */
#ifndef PYSV_ENDPOINTER_H
#define PYSV_ENDPOINTER_H

#include "../include/pysv.h"

#define PYSV_ENDPOINTER_ONSET_HOPS 4 /* of speech in a row, to count as sustained */

/* Starts an utterance. It keeps previous_speech_level. */
void pysv_endpointer_reset(pysv_endpointer_t *endpointer);

/* One more hop has been pushed, with `push_status`. */
void pysv_endpointer_update(pysv_endpointer_t *endpointer, const pysv_t *sv, bool prompted,
                            pysv_status_t push_status);

/* Whether the utterance ends here. */
bool pysv_endpointer_has_ended(const pysv_endpointer_t *endpointer, const pysv_t *sv,
                               bool prompted);

/* Whether a prompted watch should stop waiting for its phrase. */
bool pysv_endpointer_has_timed_out(const pysv_endpointer_t *endpointer, const pysv_t *sv);

/* Whether the utterance holds only a noise that is over, which would count against a phrase. */
bool pysv_endpointer_holds_only_noise(const pysv_t *sv);

#endif
