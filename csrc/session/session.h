/* A session is the states of its stages. Internal: users include only pysv.h.
 *
 *     samples -> capture -> utterance -> method -> score -> decision
 *                                              `-> profile writer */
#ifndef PYSV_SESSION_H
#define PYSV_SESSION_H

#include "capture.h"

struct pysv {
    pysv_context_t context;
    pysv_status_t utterance_status; /* PYSV_OK only while `utterance` has ended and is usable */
    pysv_utterance_t utterance;
    pysv_profile_t earlier; /* that the open enrollment began from; zeros if there is none */
    const pysv_policy_t *enrollment_policy; /* for verifying against `earlier`; may be NULL */
    pysv_profile_writer_t writer;
    pysv_capture_t capture;
};

static inline unsigned pysv_get_max_takes(const pysv_method_t *method)
{
    return method->required_utterance_count ? method->required_utterance_count
           : method->is_text_dependent      ? PYSV_MAX_PHRASE_TAKES
                                            : PYSV_MAX_TAKES;
}

/* The threshold that `policy`, which may be NULL, selects for a profile. Under the rules Th1 and
 * Th2 it leaves *threshold_q16 for the method to set. */
pysv_status_t pysv_select_threshold(const pysv_t *sv, const pysv_profile_t *profile,
                                    const pysv_policy_t *policy, int32_t *threshold_q16);

/* Sets result->accepted from its score and threshold. Returns the status of pysv_verify. */
pysv_status_t pysv_decide(const pysv_quality_t *quality, const pysv_profile_t *profile,
                          pysv_result_t *result);

/* PYSV_OTHER_BANDWIDTH if only one of the utterance and the profile is narrowband. */
pysv_status_t pysv_check_bandwidth(const pysv_quality_t *quality, const pysv_profile_t *profile);

/* As pysv_enroll_begin, without copying the earlier profile's utterances. */
pysv_status_t pysv_open_enrollment(pysv_t *sv, const pysv_sink_t *sink,
                                   const pysv_profile_t *earlier);

/* The checks of the ended utterance that enrollment and adaptation share. */
pysv_status_t pysv_check_utterance(const pysv_t *sv, const pysv_profile_t *enrolled);

#endif
