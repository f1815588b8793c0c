/* link: firmware_sim/link.c firmware_sim/scratch.c */
/* Arbitrary bytes on the serial port. The input is a script of noise, valid frames, speech and
 * button presses. After it, the next request must be answered. */
#include "../c/nor.h"
#include "fuzz.h"

#define firmware_setup phrase_lite_setup
#include "../../firmware_sim/commands.c"
#include "../../firmware_sim/main.c"

#define PAGE 1024
#define STORE_PAGES 24
#define PAGES 40

enum { STATE = 0, HEAR = 1, BEGIN = 14, PUSH = 15, END = 16 };

const uint32_t firmware_method_id = 3, firmware_weights_id = 0;

static nor_t nor;
static bool in_setup, is_button_pressed;
static input_t port;
static size_t written_count;

void board_init(board_t *board)
{
    static void *memory;
    size_t size = pysv_work_size(&firmware_setup) + 600;
    memory = memory ? memory : malloc(size);
    pysv_flash_t flash = nor_init_plain(&nor, PAGES, PAGE, 256);
    for (size_t page = STORE_PAGES; page < PAGES; page++) {
        nor_erase(&nor, page * PAGE);
    }
    *board = (board_t){.mic.rate_hz = 16000,
                       .flash = flash,
                       .store_size = STORE_PAGES * PAGE,
                       .memory = memory,
                       .memory_size = size,
                       .poll_budget = 1};
}

uint32_t board_now_ms(void) { return 0; }
int board_read(void) { return port.size ? (int)read_byte(&port) : -1; }
void board_write(uint8_t byte) { written_count += byte != 0xc0; }
bool board_in_setup(bool booted_blank) { return booted_blank && in_setup; }
bool board_triggered(void) { return is_button_pressed && !(is_button_pressed = false); }
void board_unlock(bool open) { CHECK(!open || pysv_store_users(&firmware.lock.store)); }
void board_show(const pysv_event_t *event) { CHECK(in_setup || !event->score_q16); }

/* Outside set-up mode nothing may change the users, and no reply is longer than the state. */
static void deliver_bytes(const uint8_t *bytes, size_t size)
{
    unsigned users = pysv_store_users(&firmware.lock.store);
    for (port = (input_t){bytes, size}, written_count = 0; port.size;) {
        firmware_step();
        CHECK(in_setup || !firmware.link.has_reply || firmware.link.reply.size <= 36);
    }
    CHECK(in_setup || users == pysv_store_users(&firmware.lock.store));
    OK(firmware.boot_status);
}

static void send_request(unsigned code, const void *body, size_t size)
{
    static uint16_t sequence;
    frame_t frame = {.sequence = sequence++, .code = (uint8_t)code};
    memcpy(frame.body.bytes, body, size);
    uint32_t crc = pysv_crc32(0, &frame, 4 + size);
    memcpy(frame.body.bytes + size, &crc, 4);
    uint8_t wire[2 * sizeof frame], *cursor = wire;
    *cursor++ = 0xc0;
    for (size_t i = 0; i < size + 8; i++) {
        uint8_t byte = ((const uint8_t *)&frame)[i];
        if (byte == 0xc0 || byte == 0xdb) {
            *cursor++ = 0xdb;
            byte = byte == 0xc0 ? 0xdc : 0xdd;
        }
        *cursor++ = byte;
    }
    *cursor++ = 0xc0;
    deliver_bytes(wire, (size_t)(cursor - wire));
    CHECK(written_count >= 8 && firmware.link.reply.sequence == frame.sequence);
}

/* Returns a small number, a word of the last reply, a scratch flash offset or an arbitrary word. */
static uint32_t read_word(input_t *input)
{
    uint32_t byte = read_byte(input), word = 0;
    if (byte < 252) {
        return byte < 128   ? byte
               : byte < 192 ? firmware.link.reply.body.words[byte % 4]
                            : STORE_PAGES * PAGE + (byte - 192) * 256;
    }
    for (int i = 0; i < 4; i++) {
        word = word << 8 | read_byte(input);
    }
    return word;
}

static void send_command(input_t *input, unsigned code)
{
    uint32_t words[LINK_MAX_BODY_SIZE / 4];
    bool is_fixed = code < COUNT(commands) && commands[code].word_count != ANY;
    size_t size = is_fixed ? 4u * commands[code].word_count : 2 * read_byte(input) + code % 2;
    for (size_t i = 0; 4 * i < size; i++) {
        words[i] = read_word(input);
    }
    send_request(code, words, size);
}

static void send_speech(unsigned seed)
{
    pysv_synthetic_speech_t synthesizer = {.seed = seed};
    int16_t samples[LINK_MAX_BODY_SIZE / 2];
    const uint32_t rate_hz = 16000;
    bool is_remote = firmware.remote_state >= REMOTE_SESSION_OPEN;
    send_request(BEGIN, &rate_hz, 4);
    for (size_t remaining_count = PYSV_SYNTHETIC_SAMPLES * 3 / 2; remaining_count;
         remaining_count -= COUNT(samples)) {
        for (size_t i = 0; i < COUNT(samples); i++) {
            samples[i] = pysv_synthesize_sample(&synthesizer);
        }
        send_request(is_remote ? PUSH : HEAR, samples, sizeof samples);
    }
    send_request(END, "", 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input_t input = {data, size};
    memset(&firmware, 0, sizeof firmware);
    in_setup = true;
    firmware_boot();
    for (unsigned utterance_count = 0; input.size;) {
        unsigned opcode = read_byte(&input);
        if (opcode < 32) {
            send_command(&input, opcode);
        } else if (opcode == 32 && utterance_count++ < 5) {
            send_speech(read_byte(&input));
        } else if (opcode == 33) {
            in_setup = !in_setup;
        } else if (opcode == 34) {
            is_button_pressed = true;
        } else {
            size_t noise_size = 8 * (opcode - 32) < input.size ? 8 * (opcode - 32) : input.size;
            deliver_bytes(input.data, noise_size);
            input = (input_t){input.data + noise_size, input.size - noise_size};
        }
    }
    send_request(STATE, "", 0);
    OK(firmware.link.reply.code);
    return 0;
}
