/* One fixed enrollment and verification, whose checksum tells whether two builds agree. */
#ifndef PYSV_SELFTEST_H
#define PYSV_SELFTEST_H

#include "../include/pysv.h"

/* cffi: begin */
/* `memory` holds the session and then the profile, whose size comes back in *profile_size. */
pysv_status_t pysv_compute_selftest_checksum(const pysv_setup_t *setup, void *memory, size_t size,
                                     uint32_t *checksum, size_t *profile_size);
/* cffi: end */

#endif
