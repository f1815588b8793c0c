/* The public calls that write a changed copy of a profile: migration, adaptation and removal. */
#include "../base/bytes.h"
#include "session.h"

#define NO_INDEX (~0u)

/* Writes an utterance without the agreement check, since it is known to be the owner's. */
PYSV_COLD
static pysv_status_t add_trusted_utterance(pysv_t *sv, pysv_utterance_t utterance, bool is_adapted)
{
    utterance.is_trusted = true;
    sv->writer.is_adapted = is_adapted;
    pysv_status_t status = sv->context.setup.method->add(&sv->context, &utterance, &sv->writer);
    return status ? status : pysv_writer_end_utterance(&sv->writer, utterance.quality.frames);
}

/* Runs the session's extractor on an enrolled utterance's mel spectra, and writes the result. */
PYSV_COLD
static pysv_status_t rebuild_utterance(pysv_t *sv, const pysv_enrolled_utterance_t *enrolled)
{
    const pysv_method_t *method = sv->context.setup.method;
    /* A method that keeps spectra only reads its rows. */
    pysv_utterance_t utterance = {.rows = (int8_t *)(uintptr_t)method->get_spectra(enrolled),
                                  .row_count = enrolled->quality.frames,
                                  .quality = enrolled->quality,
                                  .fingerprint = enrolled->fingerprint};
    if (!utterance.rows) {
        return PYSV_DAMAGED;
    }
    sv->utterance_status = PYSV_BAD_ORDER; /* The method's state now describes this utterance. */
    method->end(&sv->context, &utterance);
    return add_trusted_utterance(sv, utterance, enrolled->is_adapted);
}

/* Finishes the profile unless `status` is a failure. Either way, no enrollment stays open. */
PYSV_COLD
static pysv_status_t finish_edit(pysv_t *sv, pysv_status_t status, size_t *size)
{
    *size = 0;
    status = status ? status : pysv_enroll_finish(sv, NULL, size);
    sv->writer.status = PYSV_BAD_ORDER;
    return status;
}

PYSV_COLD
pysv_status_t pysv_check_migration(const pysv_t *sv, const pysv_profile_t *profile)
{
    const pysv_method_t *method = sv->context.setup.method;
    pysv_status_t status = pysv_check_profile(sv, profile);
    if (status && status != PYSV_OTHER_WEIGHTS) {
        return status;
    }
    if (!method->get_spectra) {
        return PYSV_NOT_MIGRATABLE;
    }
    for (unsigned i = 0; i < profile->takes; i++) {
        pysv_enrolled_utterance_t enrolled = pysv_profile_get_utterance(profile, i);
        if (!method->get_spectra(&enrolled)) {
            return PYSV_DAMAGED;
        }
    }
    return PYSV_OK;
}

PYSV_COLD
pysv_status_t pysv_migrate(pysv_t *sv, const pysv_profile_t *profile, const pysv_sink_t *sink,
                           size_t *size)
{
    pysv_status_t status = pysv_check_migration(sv, profile);
    if (!status) { /* The calibration is kept only if the extractor is the same. */
        status = pysv_open_enrollment(sv, sink, pysv_check_profile(sv, profile) ? NULL : profile);
    }
    for (unsigned i = 0; !status && i < profile->takes; i++) {
        pysv_enrolled_utterance_t enrolled = pysv_profile_get_utterance(profile, i);
        status = rebuild_utterance(sv, &enrolled);
    }
    return finish_edit(sv, status, size);
}

/* Writes the profile without the utterance at `index`, and without adapted ones if so requested.
 * Where spectra are kept, the rest are rebuilt, so that their stored distances are exact. */
PYSV_COLD
static pysv_status_t remove_utterances(pysv_t *sv, const pysv_profile_t *profile, unsigned index,
                                       bool removes_adapted, const pysv_sink_t *sink)
{
    pysv_status_t status = pysv_open_enrollment(sv, sink, profile);
    for (unsigned i = 0; !status && i < profile->takes; i++) {
        pysv_enrolled_utterance_t enrolled = pysv_profile_get_utterance(profile, i);
        if (i == index || (removes_adapted && enrolled.is_adapted)) {
            continue;
        }
        status = sv->context.setup.method->get_spectra
                     ? rebuild_utterance(sv, &enrolled)
                     : pysv_writer_copy_utterance(&sv->writer, profile, i);
    }
    return status;
}

PYSV_COLD
unsigned pysv_count_adapted(const pysv_profile_t *profile)
{
    unsigned count = 0;
    for (unsigned i = 0; i < profile->takes; i++) {
        count += pysv_profile_get_utterance(profile, i).is_adapted;
    }
    return count;
}

PYSV_COLD
pysv_status_t pysv_drop_take(pysv_t *sv, const pysv_profile_t *profile, unsigned index,
                             const pysv_sink_t *sink, size_t *size)
{
    pysv_status_t status = pysv_check_profile(sv, profile);
    if (!status && index >= profile->takes) {
        status = PYSV_BAD_ARGUMENT;
    }
    if (!status && !pysv_profile_get_utterance(profile, index).is_adapted &&
        profile->takes - pysv_count_adapted(profile) == 1) {
        status = PYSV_NEEDS_MORE; /* It is the last enrolled utterance. */
    }
    status = status ? status : remove_utterances(sv, profile, index, false, sink);
    return finish_edit(sv, status, size);
}

PYSV_COLD
pysv_status_t pysv_discard_adapted(pysv_t *sv, const pysv_profile_t *profile,
                                   const pysv_sink_t *sink, size_t *size)
{
    pysv_status_t status = pysv_check_profile(sv, profile);
    status = status ? status : remove_utterances(sv, profile, NO_INDEX, true, sink);
    return finish_edit(sv, status, size);
}

/* Whether one more adapted utterance needs another to be replaced. */
PYSV_COLD
static bool is_full(const pysv_t *sv, const pysv_profile_t *profile)
{
    unsigned max_count = pysv_get_max_takes(sv->context.setup.method);
    return profile->takes >= max_count || pysv_count_adapted(profile) >= PYSV_MAX_ADAPTED_TAKES;
}

PYSV_COLD
pysv_status_t pysv_check_adaptation(const pysv_t *sv, const pysv_profile_t *profile,
                                    const pysv_result_t *result)
{
    static const pysv_profile_t empty_profile = {0};
    static const pysv_policy_t strict_policy = {0, PYSV_ADAPTATION_FAR_DIVISOR, NULL};
    int32_t default_q16, strict_q16;
    if (!sv->context.setup.method->compare || pysv_is_challenge(sv)) {
        return PYSV_UNSUPPORTED;
    }
    pysv_status_t status = pysv_check_profile(sv, profile);
    if (status || (status = sv->utterance_status) ||
        (status = pysv_select_threshold(sv, &empty_profile, NULL, &default_q16)) ||
        (status = pysv_select_threshold(sv, &empty_profile, &strict_policy, &strict_q16))) {
        return status;
    }
    /* The margin is over the default threshold too, so a lenient policy does not lower it. */
    int64_t base_q16 = result->threshold_q16 > default_q16 ? result->threshold_q16 : default_q16;
    if (!result->accepted || result->score_q16 < base_q16 + strict_q16 - default_q16) {
        return PYSV_LOW_MARGIN;
    }
    if (!pysv_is_text_dependent(sv) && sv->utterance.quality.frames < PYSV_MIN_SPEECH_FRAMES) {
        return PYSV_TOO_SHORT;
    }
    if (is_full(sv, profile) && !pysv_count_adapted(profile)) {
        return PYSV_TOO_MANY_TAKES;
    }
    return pysv_check_utterance(sv, profile);
}

PYSV_COLD
pysv_status_t pysv_adapt(pysv_t *sv, const pysv_profile_t *profile, const pysv_result_t *result,
                         const pysv_sink_t *sink, size_t *size)
{
    pysv_status_t status = pysv_check_adaptation(sv, profile, result);
    status = status ? status : pysv_open_enrollment(sv, sink, profile);
    bool replaces_oldest = !status && is_full(sv, profile);
    for (unsigned i = 0; !status && i < profile->takes; i++) {
        if (replaces_oldest && pysv_profile_get_utterance(profile, i).is_adapted) {
            replaces_oldest = false;
        } else {
            status = pysv_writer_copy_utterance(&sv->writer, profile, i);
        }
    }
    status = status ? status : add_trusted_utterance(sv, sv->utterance, true);
    return finish_edit(sv, status, size);
}
