/* example TAKE... PROBE enrolls from the takes and verifies the probe: raw 16-bit at 16 kHz. */
#include <stdio.h>
#include <stdlib.h>
#include "pysv.h"

static void check_status(pysv_status_t status) {
    if (status != PYSV_OK) { fprintf(stderr, "%s\n", pysv_status_text(status)); exit(2); }
}
int main(int argc, char **argv) {
    static uint32_t work[PYSV_WORK_SIZE / 4], memory[PYSV_PROFILE_SIZE / 4];
    pysv_t *sv; pysv_buffer_t buffer; pysv_profile_t profile; pysv_result_t result;
    pysv_sink_t sink = pysv_buffer_sink(&buffer, memory, sizeof memory);
    int16_t block[256]; size_t size = 0, count;
    check_status(pysv_selftest());
    if (argc == 1) { puts("The self-test passed. Usage: example TAKE... PROBE"); return 0; }
    check_status(pysv_init(&sv, &PYSV_SETUP, work, sizeof work));
    check_status(pysv_enroll_begin(sv, &sink, NULL));
    for (int i = 1; i < argc; i++) {
        if (i == argc - 1) check_status(pysv_enroll_finish(sv, NULL, &size));
        if (!freopen(argv[i], "rb", stdin)) { perror(argv[i]); return 2; }
        check_status(pysv_begin(sv, 16000));
        while ((count = fread(block, 2, 256, stdin))) check_status(pysv_push(sv, block, count));
        check_status(pysv_end(sv));
        if (i < argc - 1) check_status(pysv_enroll_take(sv));
    }
    check_status(pysv_profile_open(&profile, sink.bytes, size));
    check_status(pysv_verify(sv, &profile, &pysv_exported_policy, &result));
    printf("%s %.6f\n", result.accepted ? "accept" : "reject", result.score_q16 / 65536.0);
    return !result.accepted;
}
