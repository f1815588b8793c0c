/* The firmware's state, shared by the main loop and the commands. */
#ifndef FIRMWARE_H
#define FIRMWARE_H

#include "link.h"
#include "scratch.h"

/* Written by `pysv firmware`. */
extern const pysv_setup_t firmware_setup;
extern const uint32_t firmware_method_id, firmware_weights_id;

/* In set-up mode the host may borrow the microphone, the scratch flash and then the work memory.
 * The lock is deaf until they are returned. Each stage includes those before it. */
typedef enum { REMOTE_IDLE, REMOTE_ACTIVE, REMOTE_SESSION_OPEN, REMOTE_ENROLLING } remote_state_t;

typedef struct {
    board_t board;
    size_t work_size; /* of the board's memory; the ring has the rest */
    link_t link;
    pysv_lock_t lock;
    pysv_status_t
        boot_status; /* unless PYSV_OK, the lock stays shut and commands get this answer */
    bool booted_blank, in_setup;

    bool is_open;
    uint32_t opened_ms;
    bool has_event; /* the latest, until the host takes it */
    pysv_event_t event;

    remote_state_t remote_state;
    pysv_t *remote_session;
    scratch_t scratch;
    size_t draft; /* where the guest's new profile starts */
} firmware_t;

/* Polls the lock until it has heard all the audio so far. */
void firmware_poll_lock(firmware_t *fw);

/* Ends any loan: erases the host's data, and gives the lock its session back. */
pysv_status_t firmware_end_remote_session(firmware_t *fw);

/* Carries out link.request, and fills in link.reply. */
pysv_status_t firmware_run_command(firmware_t *fw);

#endif
