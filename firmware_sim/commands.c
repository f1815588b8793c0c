/* The host's commands, as docs/reference/protocol.md specifies them. `arguments` is the request's
 * body, as 32-bit words. */
#include "firmware.h"

#define PROTOCOL_VERSION 1
#define MAX_MUTE_MS 600000
#define CALIBRATION_WORDS (1 + PYSV_CALIBRATION_POINTS)

static pysv_status_t set_reply(firmware_t *fw, const void *data, size_t size)
{
    frame_t *frame = &fw->link.reply;
    frame->size = size < LINK_MAX_BODY_SIZE ? size : LINK_MAX_BODY_SIZE;
    for (size_t i = 0; i < frame->size; i++) {
        frame->body.bytes[i] = ((const uint8_t *)data)[i];
    }
    return PYSV_OK;
}

static void append_reply_word(firmware_t *fw, size_t word)
{
    frame_t *frame = &fw->link.reply;
    frame->body.words[frame->size / 4] = (uint32_t)word;
    frame->size += 4;
}

bool firmware_poll_lock(firmware_t *fw)
{
    pysv_event_t event;
    if (fw->remote_state != REMOTE_IDLE) {
        return false;
    }
    while (pysv_lock_poll(&fw->lock, board_now_ms(), &event)) {
        if (event.kind == PYSV_EVENT_ACCEPTED) {
            fw->is_open = true;
            fw->opened_ms = board_now_ms();
            board_unlock(true);
        }
        board_show(&event);
        fw->event = event;
        fw->has_event = true;
    }
    return !pysv_lock_can_sleep(&fw->lock);
}

pysv_status_t firmware_end_remote_session(firmware_t *fw)
{
    if (fw->remote_state == REMOTE_IDLE) {
        return PYSV_OK;
    }
    fw->remote_state = REMOTE_IDLE;
    fw->is_watching = false;
    pysv_t *sv; /* at its former address, so the lock's pointer remains valid */
    fw->boot_status = pysv_init(&sv, &firmware_setup, fw->board.memory, fw->work_size);
    pysv_status_t status = scratch_clear(&fw->scratch, true);
    pysv_ring_clear(&fw->lock.ring);
    return status;
}

pysv_status_t firmware_start_challenge(firmware_t *fw, unsigned user, const uint8_t *host_random,
                                       pysv_prompt_t *prompt)
{
    uint8_t board_random[PYSV_PROMPT_RANDOM_SIZE];
    const uint8_t *random = fw->board.has_microphone ? NULL : host_random;
    if (fw->board.get_random) {
        fw->board.get_random(board_random);
        random = board_random;
    }
    pysv_status_t status =
        random ? pysv_lock_challenge(&fw->lock, user, random, board_now_ms(), prompt)
               : PYSV_UNSUPPORTED;
    if (status == PYSV_OK && fw->board.show_prompt) {
        fw->board.show_prompt(prompt);
    }
    return status;
}

/* ---- The lock ---- */

static pysv_status_t handle_state(firmware_t *fw, const uint32_t *arguments)
{
    (void)arguments;
    const uint32_t words[] = {
        PROTOCOL_VERSION,
        firmware_method_id,
        firmware_weights_id,
        fw->board.mic.rate_hz,
        fw->board.has_microphone,
        fw->in_setup,
        fw->is_open,
        pysv_store_users(&fw->lock.store),
        pysv_lock_wait_ms(&fw->lock, board_now_ms()),
    };
    return set_reply(fw, words, sizeof words);
}

static pysv_status_t handle_hear(firmware_t *fw, const uint32_t *arguments)
{
    size_t count = fw->link.request.size / 2;
    if (count && fw->board.has_microphone) {
        return PYSV_UNSUPPORTED;
    }
    if (count) {
        pysv_lock_feed(&fw->lock, arguments, count);
        while (firmware_poll_lock(fw)) {
        }
    }
    if (!fw->has_event) {
        return PYSV_OK;
    }
    fw->has_event = false;
    const pysv_event_t *event = &fw->event;
    fw->sent_event_details[0] = event->phrase;
    fw->sent_event_details[1] = event->first_sample;
    fw->sent_event_details[2] = event->last_sample;
    fw->sent_event_details[3] = event->word;
    const uint32_t words[] = {
        event->kind,    event->status,  event->user,
        event->percent, event->wait_ms, (uint32_t)event->score_q16,
        (uint32_t)event->threshold_q16,
    };
    return set_reply(fw, words, sizeof words);
}

static pysv_status_t handle_trigger(firmware_t *fw, const uint32_t *arguments)
{
    return pysv_lock_trigger(&fw->lock, arguments[0], board_now_ms());
}

static pysv_status_t handle_challenge(firmware_t *fw, const uint32_t *arguments)
{
    pysv_prompt_t prompt;
    pysv_status_t status =
        firmware_start_challenge(fw, arguments[0], (const uint8_t *)(arguments + 1), &prompt);
    return status ? status : set_reply(fw, prompt.words, prompt.length);
}

static pysv_status_t handle_enroll(firmware_t *fw, const uint32_t *arguments)
{
    return pysv_lock_enroll(&fw->lock, arguments[0], arguments[1]);
}

static pysv_status_t handle_delete(firmware_t *fw, const uint32_t *arguments)
{
    return pysv_lock_delete(&fw->lock, arguments[0]);
}

static pysv_status_t handle_fetch(firmware_t *fw, const uint32_t *arguments)
{
    pysv_profile_t profile;
    pysv_status_t status = pysv_lock_profile(&fw->lock, arguments[0], &profile);
    if (status || arguments[1] >= profile.size) {
        return status;
    }
    return set_reply(fw, profile.bytes + arguments[1], profile.size - arguments[1]);
}

static pysv_status_t handle_details(firmware_t *fw, const uint32_t *arguments)
{
    (void)arguments;
    set_reply(fw, fw->sent_event_details, sizeof fw->sent_event_details);
    append_reply_word(fw, fw->lock.unusable_users);
    append_reply_word(fw, fw->mute_duration_ms != 0);
    append_reply_word(fw, pysv_lock_is_idle(&fw->lock));
    return PYSV_OK;
}

/* The mute expires, so that a host that stops responding does not disable the lock. */
static pysv_status_t handle_mute(firmware_t *fw, const uint32_t *arguments)
{
    if (arguments[0] > MAX_MUTE_MS) {
        return PYSV_BAD_ARGUMENT;
    }
    fw->muted_ms = board_now_ms();
    fw->mute_duration_ms = arguments[0];
    pysv_lock_set_muted(&fw->lock, fw->mute_duration_ms != 0);
    return PYSV_OK;
}

static pysv_status_t handle_drop_take(firmware_t *fw, const uint32_t *arguments)
{
    return pysv_lock_drop_take(&fw->lock, arguments[0], arguments[1]);
}

static pysv_status_t handle_discard_adapted(firmware_t *fw, const uint32_t *arguments)
{
    return pysv_lock_discard_adapted(&fw->lock, arguments[0]);
}

/* ---- Remote control ---- */

static pysv_status_t handle_borrow(firmware_t *fw, const uint32_t *arguments)
{
    (void)arguments;
    pysv_status_t status = pysv_lock_stop(&fw->lock);
    pysv_ring_clear(&fw->lock.ring);
    fw->remote_state = status ? REMOTE_IDLE : REMOTE_ACTIVE;
    return status;
}

static pysv_status_t handle_give_back(firmware_t *fw, const uint32_t *arguments)
{
    (void)fw;
    (void)arguments;
    return PYSV_OK; /* firmware_run_command has already ended remote control */
}

static pysv_status_t handle_record(firmware_t *fw, const uint32_t *arguments)
{
    (void)arguments;
    pysv_ring_t *ring = &fw->lock.ring;
    if (pysv_ring_overran(ring)) {
        return PYSV_OVERRUN;
    }
    const int16_t *samples;
    size_t count = pysv_ring_peek(ring, &samples);
    set_reply(fw, samples, 2 * count);
    pysv_ring_consume(ring, fw->link.reply.size / 2);
    return PYSV_OK;
}

/* Any other change to the scratch flash invalidates the draft, which must be at its end. */
static void cancel_remote_enrollment(firmware_t *fw)
{
    fw->remote_state =
        fw->remote_state == REMOTE_ENROLLING ? REMOTE_SESSION_OPEN : fw->remote_state;
}

static pysv_status_t handle_clear(firmware_t *fw, const uint32_t *arguments)
{
    (void)arguments;
    cancel_remote_enrollment(fw);
    fw->is_watching = false; /* its profile is in the scratch flash */
    return scratch_clear(&fw->scratch, false);
}

static pysv_status_t handle_write(firmware_t *fw, const uint32_t *arguments)
{
    scratch_t *scratch = &fw->scratch;
    size_t size = fw->link.request.size;
    cancel_remote_enrollment(fw);
    bool is_written = scratch_flush(scratch);
    if (size > fw->board.flash.size - scratch->end) {
        return PYSV_NO_ROOM;
    }
    append_reply_word(fw, scratch->end);
    is_written = is_written && scratch_write(scratch, (const uint8_t *)arguments, size) &&
                 scratch_flush(scratch);
    return is_written ? PYSV_OK : PYSV_FLASH_FAILED;
}

static pysv_status_t handle_read(firmware_t *fw, const uint32_t *arguments)
{
    const uint8_t *bytes = scratch_get_bytes(&fw->scratch, arguments[0], arguments[1]);
    return bytes ? set_reply(fw, bytes, arguments[1]) : PYSV_BAD_ARGUMENT;
}

/* `arguments` is an offset and a size in the scratch flash. */
static pysv_status_t open_profile(const firmware_t *fw, const uint32_t *arguments,
                                  pysv_profile_t *profile)
{
    const uint8_t *bytes = scratch_get_bytes(&fw->scratch, arguments[0], arguments[1]);
    return bytes ? pysv_profile_open(profile, bytes, arguments[1]) : PYSV_BAD_ARGUMENT;
}

static pysv_status_t handle_install(firmware_t *fw, const uint32_t *arguments)
{
    pysv_profile_t profile;
    pysv_sink_t sink;
    /* The lock checks the profile against its own session, which a remote session overwrites. */
    pysv_status_t status =
        fw->remote_state > REMOTE_ACTIVE ? PYSV_BAD_ORDER : open_profile(fw, arguments, &profile);
    status = status ? status : pysv_lock_draft(&fw->lock, profile.size, &sink);
    if (status) {
        return status;
    }
    sink.write(sink.context, profile.bytes, profile.size); /* the commit reports a failure */
    return pysv_lock_commit(&fw->lock, arguments[2]);
}

/* ---- The remote session: the calls of pysv.h ---- */

static pysv_status_t handle_open(firmware_t *fw, const uint32_t *arguments)
{
    pysv_setup_t setup = firmware_setup;
    if (fw->remote_state > REMOTE_ACTIVE) {
        return PYSV_BAD_ORDER;
    }
    if (arguments[1]) {
        setup.weights = scratch_get_bytes(&fw->scratch, arguments[0], arguments[1]);
        setup.weights_size = arguments[1];
        scratch_preserve(&fw->scratch);
    }
    if (!setup.weights || (arguments[2] | arguments[3]) > UINT8_MAX ||
        (arguments[4] | arguments[5]) > UINT16_MAX) {
        return PYSV_BAD_ARGUMENT;
    }
    setup.options = (pysv_options_t){
        (uint8_t)arguments[2],  (uint8_t)arguments[3], (uint16_t)arguments[4],
        (uint16_t)arguments[5], arguments[6],          arguments[7],
    };
    fw->remote_state = REMOTE_SESSION_OPEN;
    pysv_status_t status = pysv_init(&fw->remote_session, &setup, fw->board.memory, fw->work_size);
    if (status) {
        firmware_end_remote_session(fw);
    }
    return status;
}

static pysv_status_t handle_begin(firmware_t *fw, const uint32_t *arguments)
{
    return pysv_begin(fw->remote_session, arguments[0]);
}

static pysv_status_t handle_push(firmware_t *fw, const uint32_t *arguments)
{
    (void)arguments;
    return pysv_push(fw->remote_session, fw->link.request.body.samples, fw->link.request.size / 2);
}

static pysv_status_t handle_end(firmware_t *fw, const uint32_t *arguments)
{
    (void)arguments;
    pysv_status_t status = pysv_end(fw->remote_session);
    pysv_quality_t quality = pysv_quality(fw->remote_session);
    const uint32_t words[] = {quality.frames, quality.level_db, quality.snr_db, quality.treble_db};
    set_reply(fw, words, sizeof words);
    return status;
}

/* `arguments` is the point count, then all the thresholds. Returns NULL if the count is 0. */
static const pysv_calibration_t *read_calibration(const uint32_t *arguments,
                                                  pysv_calibration_t *calibration)
{
    calibration->points = arguments[0];
    for (size_t i = 0; i < PYSV_CALIBRATION_POINTS; i++) {
        calibration->threshold_q16[i] = (int32_t)arguments[1 + i];
    }
    return calibration->points ? calibration : NULL;
}

static pysv_status_t read_trial(firmware_t *fw, const uint32_t *arguments)
{
    trial_t *trial = &fw->trial;
    fw->is_watching = false;
    trial->policy = (pysv_policy_t){arguments[2], arguments[3],
                                    read_calibration(arguments + 4, &trial->calibration)};
    return open_profile(fw, arguments, &trial->profile);
}

static pysv_status_t set_result_reply(firmware_t *fw, const pysv_result_t *result)
{
    const uint32_t words[] = {(uint32_t)result->score_q16, (uint32_t)result->threshold_q16,
                              result->accepted, result->same_words};
    return set_reply(fw, words, sizeof words);
}

static pysv_status_t handle_verify(firmware_t *fw, const uint32_t *arguments)
{
    const trial_t *trial = &fw->trial;
    pysv_result_t result;
    pysv_status_t status = read_trial(fw, arguments);
    status =
        status ? status : pysv_verify(fw->remote_session, &trial->profile, &trial->policy, &result);
    return status ? status : set_result_reply(fw, &result);
}

static pysv_status_t handle_watch(firmware_t *fw, const uint32_t *arguments)
{
    const trial_t *trial = &fw->trial;
    pysv_status_t status = read_trial(fw, arguments);
    status =
        status ? status : pysv_watch(fw->remote_session, &trial->profile, 1, &trial->policy, true);
    fw->is_watching = status == PYSV_OK;
    fw->attempt.status = PYSV_BAD_ORDER;
    return status;
}

/* Passes the request's samples to the watch. An empty request ends it and returns its attempt. */
static pysv_status_t handle_search(firmware_t *fw, const uint32_t *arguments)
{
    (void)arguments;
    const int16_t *samples = fw->link.request.body.samples;
    size_t count = fw->link.request.size / 2;
    if (!fw->is_watching) {
        return PYSV_BAD_ORDER;
    }
    if (!count) {
        fw->is_watching = false;
        pysv_watch_end(fw->remote_session);
    }
    pysv_attempt_t attempt;
    while (pysv_watch_poll(fw->remote_session, &samples, &count, 0, &attempt) ==
           PYSV_POLL_ATTEMPT) {
        fw->attempt = attempt;
    }
    if (fw->is_watching) {
        return PYSV_OK;
    }
    if (fw->attempt.status == PYSV_OK) {
        set_result_reply(fw, &fw->attempt.result);
        append_reply_word(fw, fw->attempt.first_sample);
        append_reply_word(fw, fw->attempt.last_sample);
    }
    return fw->attempt.status;
}

/* The request has a byte for each word, and is empty to clear the prompt. */
static pysv_status_t handle_set_prompt(firmware_t *fw, const uint32_t *arguments)
{
    const size_t length = fw->link.request.size;
    pysv_prompt_t prompt = {{0}, (uint8_t)(length < sizeof prompt.words ? length : 0)};
    for (size_t i = 0; i < prompt.length; i++) {
        prompt.words[i] = ((const uint8_t *)arguments)[i];
    }
    return pysv_set_prompt(fw->remote_session, length ? &prompt : NULL);
}

static pysv_status_t handle_holds(firmware_t *fw, const uint32_t *arguments)
{
    (void)arguments;
    append_reply_word(fw, pysv_holds_recording(fw->remote_session));
    return PYSV_OK;
}

static pysv_status_t handle_enroll_begin(firmware_t *fw, const uint32_t *arguments)
{
    const pysv_flash_t *flash = &fw->board.flash;
    pysv_profile_t base_profile;
    pysv_status_t status = scratch_flush(&fw->scratch) ? PYSV_OK : PYSV_FLASH_FAILED;
    status = status || !arguments[1] ? status : open_profile(fw, arguments, &base_profile);
    fw->draft_offset = fw->scratch.end;
    pysv_sink_t sink = {scratch_write, &fw->scratch, flash->bytes + fw->draft_offset,
                        flash->size - fw->draft_offset, fw->scratch.block_size};
    status =
        status ? status
               : pysv_enroll_begin(fw->remote_session, &sink, arguments[1] ? &base_profile : NULL);
    fw->remote_state = status ? REMOTE_SESSION_OPEN : REMOTE_ENROLLING;
    return status;
}

static pysv_status_t handle_enroll_take(firmware_t *fw, const uint32_t *arguments)
{
    (void)arguments;
    return pysv_enroll_take(fw->remote_session);
}

static pysv_status_t handle_enroll_contrast(firmware_t *fw, const uint32_t *arguments)
{
    (void)arguments;
    return pysv_enroll_contrast(fw->remote_session);
}

static pysv_status_t handle_enroll_finish(firmware_t *fw, const uint32_t *arguments)
{
    pysv_calibration_t calibration;
    size_t size;
    pysv_status_t status =
        pysv_enroll_finish(fw->remote_session, read_calibration(arguments, &calibration), &size);
    if (status) {
        return status;
    }
    append_reply_word(fw, fw->draft_offset);
    append_reply_word(fw, size);
    return scratch_flush(&fw->scratch) ? PYSV_OK : PYSV_FLASH_FAILED;
}

/* ---- Dispatch ---- */

#define ANY 255

typedef struct {
    pysv_status_t (*handler)(firmware_t *fw, const uint32_t *arguments);
    uint8_t word_count; /* of the request, or ANY */
    bool needs_setup;
    uint8_t remote_state; /* the minimum, or ANY; REMOTE_IDLE first ends remote control */
} command_t;

/* A command's number is its index here, and in pysv.device.link.Command. */
static const command_t commands[] = {
    {handle_state, 0, false, ANY},
    {handle_hear, ANY, false, ANY},
    {handle_trigger, 1, false, REMOTE_IDLE},
    {handle_enroll, 2, true, REMOTE_IDLE},
    {handle_delete, 1, true, REMOTE_IDLE},
    {handle_fetch, 2, true, REMOTE_IDLE},
    {handle_borrow, 0, true, REMOTE_IDLE},
    {handle_give_back, 0, false, REMOTE_IDLE},
    {handle_record, 0, true, REMOTE_ACTIVE},
    {handle_clear, 0, true, REMOTE_ACTIVE},
    {handle_write, ANY, true, REMOTE_ACTIVE},
    {handle_read, 2, true, REMOTE_ACTIVE},
    {handle_install, 3, true, REMOTE_ACTIVE},
    {handle_open, 8, true, REMOTE_ACTIVE},
    {handle_begin, 1, true, REMOTE_SESSION_OPEN},
    {handle_push, ANY, true, REMOTE_SESSION_OPEN},
    {handle_end, 0, true, REMOTE_SESSION_OPEN},
    {handle_verify, 4 + CALIBRATION_WORDS, true, REMOTE_SESSION_OPEN},
    {handle_enroll_begin, 2, true, REMOTE_SESSION_OPEN},
    {handle_enroll_take, 0, true, REMOTE_ENROLLING},
    {handle_enroll_contrast, 0, true, REMOTE_ENROLLING},
    {handle_enroll_finish, CALIBRATION_WORDS, true, REMOTE_ENROLLING},
    {handle_details, 0, false, ANY},
    {handle_mute, 1, false, REMOTE_IDLE},
    {handle_drop_take, 2, true, REMOTE_IDLE},
    {handle_discard_adapted, 1, true, REMOTE_IDLE},
    {handle_watch, 4 + CALIBRATION_WORDS, true, REMOTE_SESSION_OPEN},
    {handle_search, ANY, true, REMOTE_SESSION_OPEN},
    {handle_holds, 0, true, REMOTE_SESSION_OPEN},
    {handle_set_prompt, ANY, true, REMOTE_SESSION_OPEN},
    {handle_challenge, 1 + PYSV_PROMPT_RANDOM_SIZE / 4, false, REMOTE_IDLE},
};

pysv_status_t firmware_run_command(firmware_t *fw)
{
    const frame_t *request = &fw->link.request;
    if (request->code >= sizeof commands / sizeof *commands) {
        return PYSV_UNSUPPORTED;
    }
    const command_t *command = &commands[request->code];
    if (command->needs_setup && !fw->in_setup) {
        return PYSV_NEEDS_SETUP;
    }
    if (command->remote_state != ANY && fw->remote_state < command->remote_state) {
        return PYSV_BAD_ORDER;
    }
    if (command->word_count != ANY && request->size != 4u * command->word_count) {
        return PYSV_BAD_ARGUMENT;
    }
    pysv_status_t status =
        command->remote_state == REMOTE_IDLE ? firmware_end_remote_session(fw) : PYSV_OK;
    return status ? status : command->handler(fw, request->body.words);
}
