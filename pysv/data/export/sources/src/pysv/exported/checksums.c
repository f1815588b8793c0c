/* Written by `pysv export`. */
#include "../selftest/selftest.h"

const pysv_exported_t pysv_exported[PYSV_EXPORTED_COUNT] = {
    @ROWS@
};

pysv_status_t pysv_selftest_in(void *memory, size_t size)
{
    if (size < PYSV_SELFTEST_SIZE || (uintptr_t)memory % 4) {
        return PYSV_BAD_MEMORY;
    }
    for (size_t i = 0; i < PYSV_EXPORTED_COUNT; i++) {
        const pysv_exported_t *method = &pysv_exported[i];
        uint32_t checksum;
        size_t profile_size;
        pysv_status_t status =
            pysv_compute_selftest_checksum(method->setup, memory, size, &checksum, &profile_size);
        if (status != PYSV_OK || checksum != method->checksum) {
            return PYSV_SELFTEST_FAILED;
        }
    }
    return PYSV_OK;
}
