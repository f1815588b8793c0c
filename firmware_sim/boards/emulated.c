#include "emulated.h"

#include "../link.h"

#define PAGE_SIZE 4096

/* The longest frame with every byte escaped, its two delimiters, and one unused slot. */
#define RECEIVE_BUFFER_SIZE (2 * (4 + LINK_MAX_BODY_SIZE + 4) + 2 + 1)

volatile uint32_t setup_button, talk_button;

/* Only the interrupt writes `head`, and only the main loop writes `tail`. */
static volatile struct {
    uint16_t head, tail;
    uint8_t bytes[RECEIVE_BUFFER_SIZE];
} receive_buffer;

static uint16_t advance_index(uint16_t index)
{
    return index + 1 == RECEIVE_BUFFER_SIZE ? 0 : (uint16_t)(index + 1);
}

void receive_buffer_push(uint8_t byte)
{
    uint16_t head = receive_buffer.head;
    if (advance_index(head) != receive_buffer.tail) {
        receive_buffer.bytes[head] = byte;
        receive_buffer.head = advance_index(head);
    }
}

bool receive_buffer_is_empty(void) { return receive_buffer.head == receive_buffer.tail; }

int receive_buffer_pop(void)
{
    if (receive_buffer_is_empty()) {
        return -1;
    }
    uint8_t byte = receive_buffer.bytes[receive_buffer.tail];
    receive_buffer.tail = advance_index(receive_buffer.tail);
    return byte;
}

/* Like NOR flash, it refuses to program what is not erased. */
static bool program_flash(void *context, size_t offset, const uint8_t *data, size_t size)
{
    uint8_t *destination = (uint8_t *)context + offset;
    for (size_t i = 0; i < size; i++) {
        if (destination[i] != 0xff) {
            return false;
        }
        destination[i] = data[i];
    }
    return true;
}

static bool erase_flash(void *context, size_t offset)
{
    uint32_t *words = (void *)((uint8_t *)context + offset);
    for (size_t i = 0; i < PAGE_SIZE / 4; i++) {
        words[i] = UINT32_MAX;
    }
    return true;
}

static size_t get_region_size(const uint8_t *start, const uint8_t *end)
{
    return (uintptr_t)end - (uintptr_t)start;
}

void emulated_init(board_t *board)
{
    *board = (board_t){
        .mic = {.rate_hz = 16000, .format = PYSV_MIC_S16},
        .flash = {.bytes = storage_start,
                  .size = get_region_size(storage_start, storage_end),
                  .page = PAGE_SIZE,
                  .unit = 4,
                  .program = program_flash,
                  .erase = erase_flash,
                  .context = storage_start},
        .store_size = get_region_size(storage_start, store_end),
        .memory = spare_start,
        .memory_size = get_region_size(spare_start, spare_end),
    };
}

bool board_in_setup(bool booted_blank) { return booted_blank || setup_button; }

bool board_triggered(void)
{
    bool pressed = talk_button;
    talk_button = false;
    return pressed;
}

void board_show(const pysv_event_t *event) { (void)event; }
