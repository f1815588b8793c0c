/* The simulator's board. pysv.device.simulator sets its clock, reads its pin, and calls
 * firmware_boot and simulator_exchange instead of start.c. */
#include "emulated.h"

uint32_t simulator_now_ms, simulator_lock_pin;

static const uint8_t *inbox, *inbox_end;
static uint8_t *outbox, *outbox_end;

/* Runs the main loop until it has read all of `in`. Returns how many bytes it wrote to `out`. */
size_t simulator_exchange(const uint8_t *in, size_t size, uint8_t *out, size_t capacity);

size_t simulator_exchange(const uint8_t *in, size_t size, uint8_t *out, size_t capacity)
{
    inbox = in;
    inbox_end = in + size;
    outbox = out;
    outbox_end = out + capacity;
    do {
        firmware_step();
    } while (inbox < inbox_end);
    return (size_t)(outbox - out);
}

void board_init(board_t *board)
{
    emulated_init(board);
    simulator_lock_pin = 0;
}

uint32_t board_now_ms(void) { return simulator_now_ms; }

int board_read(void) { return inbox < inbox_end ? *inbox++ : -1; }

void board_write(uint8_t byte)
{
    if (outbox < outbox_end) {
        *outbox++ = byte;
    }
}

void board_unlock(bool open) { simulator_lock_pin = open; }
