/* A lock with no serial link, which lock_cost.py feeds and polls. */
#include "../firmware_sim/boards/emulated.h" /* relative to csrc/ */

#define FLASH_PAGE_SIZE 4096
#define STORE_SIZE (2 << 20)

extern const pysv_setup_t firmware_setup;

pysv_lock_t lock;
static pysv_t *session;

/* `memory` holds the session's work memory, and then the ring. */
pysv_status_t start_lock(void *memory, size_t ring_samples)
{
    board_t board;
    emulated_init(&board);
    size_t work_size = pysv_work_size(&firmware_setup);
    pysv_lock_config_t config = {
        .mic = board.mic,
        .ring = (int16_t *)memory + work_size / 2,
        .ring_samples = ring_samples,
        .flash = board.flash,
        .poll_budget = 1,
    };
    config.flash.size = STORE_SIZE;
    pysv_status_t status = pysv_init(&session, &firmware_setup, memory, work_size);
    return status ? status : pysv_lock_init(&lock, session, &config, 0);
}

pysv_status_t install_profile(unsigned user, const uint8_t *bytes, size_t size)
{
    pysv_sink_t sink;
    pysv_lock_setup_mode(&lock, true);
    pysv_status_t status = pysv_lock_draft(&lock, size, &sink);
    if (!status) {
        sink.write(sink.context, bytes, size); /* the commit reports a failure */
        status = pysv_lock_commit(&lock, user);
    }
    pysv_lock_setup_mode(&lock, false);
    return status;
}

/* Returns the event's kind, or -1 if there is no event. */
int poll_lock(uint32_t now_ms)
{
    pysv_event_t event;
    return pysv_lock_poll(&lock, now_ms, &event) ? (int)event.kind : -1;
}

size_t get_ring_occupancy(void) { return lock.ring.capacity - 1 - pysv_ring_room(&lock.ring); }

size_t get_store_size(unsigned profile_count, unsigned utterance_count)
{
    size_t profile_size = pysv_profile_limit(session, utterance_count);
    return PYSV_STORE_SIZE(profile_count, profile_size, FLASH_PAGE_SIZE);
}
