/* vq, dtw and vq-dtw under each rule and at extreme sizes, on the demo clips. */
#include "setups.h"

extern const pysv_setup_t vq_setup, dtw_setup, vq_dtw_setup;

static void capture_clip(pysv_t *sv, const char *clip)
{
    size_t size;
    int16_t *samples = read_file(clip, &size);
    OK(pysv_begin(sv, 16000));
    OK(pysv_push(sv, samples, size / 2));
    OK(pysv_end(sv));
    free(samples);
}

/* The profile fits its stated limit, and one of its takes outscores a stranger. */
static void enroll_and_verify(pysv_setup_t setup, pysv_rule_t rule, bool has_cohort)
{
    setup.options.rule = (uint8_t)rule;
    pysv_t *sv = create_session(&setup);
    size_t size = pysv_profile_limit(sv, 2);
    uint8_t *bytes = malloc(size);
    pysv_buffer_t buffer;
    pysv_sink_t sink = pysv_buffer_sink(&buffer, bytes, size);
    OK(pysv_enroll_begin(sv, &sink, NULL));
    capture_clip(sv, setup.options.size ? "owner-speech-2" : "owner-2");
    OK(pysv_enroll_take(sv));
    capture_clip(sv, "owner-1");
    OK(pysv_enroll_take(sv));
    if (has_cohort) {
        capture_clip(sv, "other-1");
        OK(pysv_enroll_contrast(sv));
    }
    OK(pysv_enroll_finish(sv, NULL, &size));

    pysv_profile_t profile;
    pysv_result_t owner, stranger;
    const pysv_calibration_t calibration = {4, {0}};
    pysv_policy_t policy = {0};
    OK(pysv_profile_open(&profile, bytes, size));
    capture_clip(sv, "owner-1");
    if (rule == PYSV_CALIBRATED && setup.options.max_frames == 1) {
        EQUAL(pysv_verify(sv, &profile, NULL, &owner), PYSV_BAD_FAR);
        policy.calibration = &calibration;
    }
    OK(pysv_verify(sv, &profile, &policy, &owner));
    capture_clip(sv, "stranger");
    OK(pysv_verify(sv, &profile, &policy, &stranger));
    CHECK(owner.score_q16 > stranger.score_q16 || setup.options.max_frames == 1);
    EQUAL(owner.threshold_q16, stranger.threshold_q16);
    free(bytes);
    free(sv);
}

int main(void)
{
    static const uint16_t sizes[][3] = {{1, 256, 1024}, {256, 3, 300}, {256, 256, 1}};
    for (int rule = PYSV_CALIBRATED; rule <= PYSV_TH2; rule++) {
        enroll_and_verify(dtw_setup, (pysv_rule_t)rule, rule == PYSV_TH2);
        for (size_t i = 0; i < COUNT(sizes); i++) {
            pysv_setup_t setup = i == 1 && rule == PYSV_TH1 ? vq_setup : vq_dtw_setup;
            setup.options.size = sizes[i][0];
            setup.options.probe_size = setup.options.probe_size ? sizes[i][1] : 0;
            setup.options.max_frames = sizes[i][2];
            enroll_and_verify(setup, (pysv_rule_t)rule, rule == PYSV_TH2 && i > 0);
        }
    }
    return 0;
}
