/* What the emulated boards share. They have no microphone, and nothing wired to their buttons. */
#ifndef EMULATED_H
#define EMULATED_H

#include "../board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* From the linker scripts. */
extern uint8_t spare_start[], spare_end[], storage_start[], store_end[], storage_end[];

/* A debugger or a simulator may press these. */
extern volatile uint32_t setup_button, talk_button;

/* A board whose audio comes over the link, and whose "flash" is RAM that persists across a reset. */
void emulated_init(board_t *board);

/* The UART's interrupt pushes each byte, and board_read pops it, or gets -1. A byte that does not
 * fit is dropped: its frame then fails the CRC, and the host sends that frame again. */
void receive_buffer_push(uint8_t byte);
int receive_buffer_pop(void);
bool receive_buffer_is_empty(void);

#endif
