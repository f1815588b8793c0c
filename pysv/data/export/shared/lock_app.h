/* The part of the example voice lock that is the same on every board.
 *
 * Press the set-up button, and speak as the console asks. From then on, your phrase opens the lock
 * for three seconds. The text-independent methods listen only after the talk button is pressed.
 * With the method `challenge`, that button prints a prompt: say those words, in order.
 * Keep the set-up button behind the door. A recording or a cloned voice can open this lock. */
#ifndef LOCK_APP_H
#define LOCK_APP_H
#include <pysv.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The microphone's interrupt or task passes every block to pysv_lock_feed(&voice_lock, ...). */
extern pysv_lock_t voice_lock;

/* Runs the self-test and mounts the store. The caller fills in config->mic, at 16 kHz, and
 * config->flash, and starts the microphone afterwards. */
pysv_status_t lock_app_start(pysv_lock_config_t *config, uint32_t now_ms);

/* Call it about every 10 ms, which also debounces the buttons. Returns true while unlocked. */
bool lock_app_poll(uint32_t now_ms, bool is_setup_pressed, bool is_talk_pressed);

/* The platform defines these two. The first prints one line on the console. The second fills
 * `bytes` from a hardware random generator, for the prompts of `challenge`; false if it failed. */
void lock_app_print(const char *text);
bool lock_app_get_random(uint8_t *bytes, size_t size);

#ifdef __cplusplus
}
#endif
#endif
