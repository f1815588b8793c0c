/* The main loop: serves the host, polls the buttons and runs the lock. */
#include "firmware.h"

#define OPEN_MS 3000

static firmware_t firmware;
static volatile bool is_microphone_enabled;

static pysv_status_t start_lock(firmware_t *fw)
{
    const board_t *board = &fw->board;
    size_t min_work_size = pysv_work_size(&firmware_setup);
    if (min_work_size > board->memory_size) {
        return PYSV_BAD_MEMORY;
    }
    /* The ring takes the remaining memory, up to one second of audio. */
    size_t ring_samples = (board->memory_size - min_work_size) / 2;
    ring_samples = ring_samples < board->mic.rate_hz ? ring_samples : board->mic.rate_hz;
    fw->work_size = board->memory_size / 2 * 2 - 2 * ring_samples;
    pysv_lock_config_t config = {
        .mic = board->mic,
        .ring = (int16_t *)board->memory + fw->work_size / 2,
        .ring_samples = ring_samples,
        .flash = board->flash,
        .adapt = true,
        .poll_budget = board->poll_budget,
    };
    config.flash.size = board->store_size;
    pysv_t *sv;
    pysv_status_t status = pysv_init(&sv, &firmware_setup, board->memory, fw->work_size);
    status = status ? status : pysv_lock_init(&fw->lock, sv, &config, board_now_ms());
    return status ? status : scratch_init(&fw->scratch, &board->flash, board->store_size);
}

void firmware_boot(void)
{
    firmware_t *fw = &firmware;
    board_init(&fw->board);
    fw->boot_status = start_lock(fw);
    fw->booted_blank = !fw->boot_status && !pysv_store_users(&fw->lock.store);
    is_microphone_enabled = !fw->boot_status;
}

void firmware_hear(const void *block, size_t count)
{
    if (is_microphone_enabled) {
        pysv_lock_feed(&firmware.lock, block, count);
    }
}

/* Enrolls the first free user number in set-up mode, and otherwise triggers an attempt. */
static void handle_talk_button(firmware_t *fw)
{
    unsigned user = 0;
    while (pysv_store_users(&fw->lock.store) >> user & 1) {
        user++;
    }
    pysv_event_t event = {.kind = PYSV_EVENT_REFUSED, .user = PYSV_ANYONE};
    pysv_prompt_t prompt;
    if (fw->in_setup) {
        event.status = pysv_lock_enroll(&fw->lock, user, false);
    } else if (pysv_is_challenge(fw->lock.sv)) {
        event.status = firmware_start_challenge(fw, PYSV_ANYONE, NULL, &prompt);
    } else {
        event.status = pysv_lock_trigger(&fw->lock, PYSV_ANYONE, board_now_ms());
    }
    if (event.status) {
        event.wait_ms = pysv_lock_wait_ms(&fw->lock, board_now_ms());
        board_show(&event);
    }
}

static void poll_buttons(firmware_t *fw)
{
    if (board_in_setup(fw->booted_blank) != fw->in_setup) {
        fw->in_setup = !fw->in_setup;
        firmware_end_remote_session(fw);
        pysv_lock_setup_mode(&fw->lock, fw->in_setup);
        /* The last event and the last reply may hold data that only set-up mode may read. */
        fw->has_event = fw->link.has_reply = false;
    }
    if (board_triggered() && fw->remote_state == REMOTE_IDLE) {
        handle_talk_button(fw);
    }
}

bool firmware_step(void)
{
    firmware_t *fw = &firmware;
    bool is_busy = false;
    if (fw->mute_duration_ms && board_now_ms() - fw->muted_ms >= fw->mute_duration_ms &&
        fw->remote_state == REMOTE_IDLE) {
        fw->mute_duration_ms = 0;
        pysv_lock_set_muted(&fw->lock, false);
    }
    if (!fw->boot_status) {
        poll_buttons(fw);
        is_busy = firmware_poll_lock(fw);
    }
    if (fw->is_open && board_now_ms() - fw->opened_ms >= OPEN_MS) {
        fw->is_open = false;
        board_unlock(false);
    }
    bool has_request = link_receive(&fw->link);
    if (has_request) {
        link_reply(&fw->link, fw->boot_status ? fw->boot_status : firmware_run_command(fw));
    }
    return has_request || is_busy || fw->is_open || fw->mute_duration_ms;
}
