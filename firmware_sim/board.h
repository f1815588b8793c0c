/* The interface that a board implements. docs/guides/porting.md explains each part. */
#ifndef BOARD_H
#define BOARD_H

#include "pysv.h"

typedef struct {
    pysv_mic_t mic;
    bool has_microphone; /* if not, the host sends audio over the link, as mono PYSV_MIC_S16 */
    pysv_flash_t flash;
    size_t
        store_size; /* whole pages at the start of `flash`; the rest is the host's scratch flash */
    void *memory;      /* 8-byte aligned, for the session and the microphone's ring */
    size_t memory_size;
    uint32_t poll_budget; /* optional: bounds the lock's work in each firmware_step */
    /* For the method `challenge`. The first fills PYSV_PROMPT_RANDOM_SIZE unpredictable bytes; only
     * a board without a microphone may omit it, and then uses the host's. */
    void (*get_random)(uint8_t *bytes);
    void (*show_prompt)(const pysv_prompt_t *prompt);
} board_t;

/* Starts the clock, the serial port and the microphone, with the lock closed. */
void board_init(board_t *board);

/* Milliseconds from any origin. It may wrap at 2^32. */
uint32_t board_now_ms(void);

/* The next byte from the serial port, or -1 at once if there is none. */
int board_read(void);
void board_write(uint8_t byte);

/* Whether set-up mode is granted now. `booted_blank` says that nobody was enrolled at reset. */
bool board_in_setup(bool booted_blank);

/* True once for each press of the talk button. */
bool board_triggered(void);

void board_unlock(bool open);

/* Tells the user what happened, with a light or a beep. */
void board_show(const pysv_event_t *event);

/* May sleep until a byte, a block of audio or a press arrives. */
void board_sleep(void);

/* ---- What a board calls ---- */

/* Takes `count` samples, or stereo pairs, from the microphone's interrupt. */
void firmware_hear(const void *block, size_t count);

/* start.c calls these: the first once, then the second in a loop. It returns false when idle. */
void firmware_boot(void);
bool firmware_step(void);

/* In start.c: keeps the lock closed, and never returns. */
void handle_fault(void);

#endif
