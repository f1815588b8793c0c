/* The public calls that enroll a speaker. */
#include "../base/bytes.h"
#include "session.h"

size_t pysv_profile_limit(const pysv_t *sv, unsigned takes)
{
    const pysv_memory_requirements_t *requirements = &sv->context.requirements;
    size_t head_size = 2 * PYSV_RECORD_HEADER_SIZE + PYSV_HEAD_SIZE;
    size_t utterance_size =
        2 * PYSV_RECORD_HEADER_SIZE + PYSV_UTTERANCE_HEADER_SIZE + requirements->utterance_size;
    size_t tail_size = 3 * PYSV_RECORD_HEADER_SIZE + pysv_round_up(requirements->summary_size, 4) +
                       4 * PYSV_CALIBRATION_POINTS + 4 + PYSV_RECORD_TRAILER_SIZE;
    return takes * pysv_round_up(utterance_size, PYSV_PROFILE_BLOCK) + tail_size +
           pysv_round_up(head_size + utterance_size, PYSV_PROFILE_BLOCK) -
           pysv_round_up(utterance_size, PYSV_PROFILE_BLOCK); /* The first take follows the head. */
}

PYSV_COLD
pysv_status_t pysv_open_enrollment(pysv_t *sv, const pysv_sink_t *sink,
                                   const pysv_profile_t *earlier)
{
    const pysv_setup_t *setup = &sv->context.setup;
    pysv_profile_writer_t *writer = &sv->writer;
    pysv_zero(writer, sizeof *writer);
    if (!sink || !sink->write || !sink->bytes || (uintptr_t)sink->bytes % 4) {
        return writer->status = PYSV_BAD_MEMORY;
    }
    if (earlier && (writer->status = pysv_check_profile(sv, earlier))) {
        return writer->status;
    }
    if (setup->method->begin_enrollment &&
        (writer->status = setup->method->begin_enrollment(&sv->context, earlier))) {
        return writer->status;
    }
    pysv_zero(&sv->earlier, sizeof sv->earlier);
    if (earlier) {
        pysv_copy(&sv->earlier, earlier, sizeof *earlier);
    }
    pysv_writer_open(writer, sink, setup->method->id, &setup->options,
                     pysv_read_weights_id(setup, PYSV_EXTRACTOR_ID));
    return writer->status;
}

PYSV_COLD
pysv_status_t pysv_enroll_begin(pysv_t *sv, const pysv_sink_t *sink, const pysv_profile_t *earlier)
{
    pysv_status_t status = pysv_open_enrollment(sv, sink, earlier);
    for (unsigned i = 0; !status && i < sv->earlier.takes; i++) {
        status = pysv_writer_copy_utterance(&sv->writer, &sv->earlier, i);
    }
    return status;
}

void pysv_enroll_set_policy(pysv_t *sv, const pysv_policy_t *policy)
{
    sv->enrollment_policy = policy;
}

PYSV_COLD
pysv_status_t pysv_check_utterance(const pysv_t *sv, const pysv_profile_t *enrolled)
{
    const pysv_utterance_t *utterance = &sv->utterance;
    const pysv_method_t *method = sv->context.setup.method;
    /* One word gives the VAD too little evidence for the stricter limit, and 30 must all pass. A
     * fusion compares each later take with the first, which shows better that it is speech. */
    bool is_exempt = method->required_utterance_count || (method->compare && enrolled->takes);
    if (utterance->speech_logit_q3 < PYSV_NEURAL_VAD_ENROLL_Q3 && !is_exempt) {
        return PYSV_NOT_SPEECH;
    }
    for (unsigned i = 0; i < enrolled->takes; i++) {
        if (pysv_profile_get_utterance(enrolled, i).fingerprint == utterance->fingerprint) {
            return PYSV_REPEATED_TAKE;
        }
    }
    return pysv_check_bandwidth(&utterance->quality, enrolled);
}

PYSV_COLD
pysv_status_t pysv_enroll_take(pysv_t *sv)
{
    const pysv_method_t *method = sv->context.setup.method;
    pysv_profile_writer_t *writer = &sv->writer;
    pysv_status_t status = writer->status;
    if (status || (status = sv->utterance_status) ||
        (status = pysv_check_utterance(sv, &writer->written))) {
        return status;
    }
    bool checks_signal = method->compare && !sv->utterance.is_trusted; /* not a published method */
    if (checks_signal && (status = pysv_signal_check_get_status(&sv->capture.signal_check))) {
        return status;
    }
    if (writer->written.takes >= pysv_get_max_takes(method)) {
        return PYSV_TOO_MANY_TAKES;
    }
    if (sv->earlier.takes) { /* An added utterance must pass a verification. */
        pysv_result_t result;
        status = pysv_verify(sv, &sv->earlier, sv->enrollment_policy, &result);
        if (!result.accepted) {
            return status ? status : PYSV_TAKES_DISAGREE;
        }
    }
    status = method->add(&sv->context, &sv->utterance, writer);
    return status ? status : pysv_writer_end_utterance(writer, sv->utterance.quality.frames);
}

PYSV_COLD
pysv_status_t pysv_enroll_contrast(pysv_t *sv)
{
    const pysv_method_t *method = sv->context.setup.method;
    pysv_status_t status = sv->writer.status;
    if (status || (status = sv->utterance_status)) {
        return status;
    }
    if (!method->add_cohort_utterance) {
        return PYSV_UNSUPPORTED;
    }
    if (!sv->writer.written.takes) {
        return PYSV_BAD_ORDER;
    }
    return method->add_cohort_utterance(&sv->context, &sv->utterance, &sv->writer.written);
}

PYSV_COLD
unsigned pysv_enroll_percent(const pysv_t *sv)
{
    bool is_text_dependent = sv->context.setup.method->is_text_dependent;
    uint32_t actual = is_text_dependent ? sv->writer.written.takes : sv->writer.frame_count;
    uint32_t recommended =
        is_text_dependent ? PYSV_RECOMMENDED_UTTERANCES : PYSV_RECOMMENDED_FRAMES;
    if (sv->context.setup.method->required_utterance_count) {
        recommended = sv->context.setup.method->required_utterance_count;
    }
    return actual >= recommended ? 100 : (unsigned)(actual * 100 / recommended);
}

/* Writes `calibration` or else the earlier profile's, if any, with the id of its back end. */
PYSV_COLD
static void write_calibration(pysv_t *sv, const pysv_calibration_t *calibration)
{
    pysv_profile_writer_t *writer = &sv->writer;
    pysv_span_t record = pysv_profile_find_record(&sv->earlier, "CALI");
    uint32_t backend_id;
    if (calibration) {
        pysv_writer_begin_record(writer, "CALI", 4 * calibration->points);
        for (size_t i = 0; i < calibration->points; i++) {
            pysv_write_u32(writer, (uint32_t)calibration->threshold_q16[i]);
        }
        backend_id = pysv_read_weights_id(&sv->context.setup, PYSV_BACKEND_ID);
    } else if (record.data) {
        pysv_writer_begin_record(writer, "CALI", record.size);
        pysv_write(writer, record.data, record.size);
        backend_id = pysv_profile_get_calibration_backend_id(&sv->earlier);
    } else {
        return;
    }
    pysv_writer_begin_record(writer, "CFOR", 4);
    pysv_write_u32(writer, backend_id);
}

PYSV_COLD
pysv_status_t pysv_enroll_finish(pysv_t *sv, const pysv_calibration_t *calibration, size_t *size)
{
    const pysv_method_t *method = sv->context.setup.method;
    pysv_profile_writer_t *writer = &sv->writer;
    *size = 0;
    if (writer->status) {
        return writer->status;
    }
    if (calibration && (!calibration->points || calibration->points > PYSV_CALIBRATION_POINTS)) {
        return PYSV_BAD_ARGUMENT;
    }
    size_t min_frames = sv->context.requirements.min_frames;
    if (!min_frames) {
        min_frames = method->is_text_dependent ? 1u : PYSV_MIN_SPEECH_FRAMES;
    }
    if (writer->frame_count < min_frames) {
        return PYSV_NEEDS_MORE;
    }
    pysv_status_t status = method->finish(&sv->context, writer);
    if (status) {
        return status;
    }
    write_calibration(sv, calibration);
    return pysv_writer_close(writer, size);
}
