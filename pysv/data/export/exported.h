/* ---- What was exported ---- */

@SETUPS@
#define PYSV_SETUP @FIRST_SETUP@

/* Sizes in bytes that suffice for every exported method: multiples of 4. */
#define PYSV_WORK_SIZE @WORK_SIZE@
#define PYSV_PROFILE_SIZE @PROFILE_SIZE@ /* of three takes, or three word lists */
#define PYSV_ADAPTED_PROFILE_SIZE @ADAPTED_PROFILE_SIZE@ /* with every adapted take too */
#define PYSV_SELFTEST_SIZE @SELFTEST_SIZE@ /* more than PYSV_WORK_SIZE */

/* The lock's store for this many such profiles, on flash with this erase page size. */
#define PYSV_EXPORTED_STORE_SIZE(profile_count, page) \
    PYSV_STORE_SIZE(profile_count, PYSV_ADAPTED_PROFILE_SIZE, page)

/* The lock's ring for one user at 16 kHz: twice the peak occupancy on the slowest emulated target
 * at its typical clock. Scale it for a higher rate; `pysv cost` measures other clocks. For
 * `challenge` it is an unmeasured default. */
#define PYSV_RING_SAMPLES @RING_SAMPLES@

typedef struct {
    const char *name;
    const pysv_setup_t *setup;
    uint32_t checksum; /* of the self-test on the desktop */
} pysv_exported_t;

#define PYSV_EXPORTED_COUNT @COUNT@
extern const pysv_exported_t pysv_exported[PYSV_EXPORTED_COUNT];

/* What --far and --calibration chose: give it to pysv_verify, or to the lock. */
extern const pysv_policy_t pysv_exported_policy;
@PROFILE@
/* Enrolls and verifies synthetic speech with each method. PYSV_OK means that the profiles and scores
 * were the desktop's, bit for bit. The first form has PYSV_SELFTEST_SIZE bytes of static memory. */
pysv_status_t pysv_selftest(void);
pysv_status_t pysv_selftest_in(void *memory, size_t size);
