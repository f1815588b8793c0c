// Runs the sketch until the audio ends. The flash is kept in the file `flash.bin`.
// The arguments are a button to press first ("set-up" or "talk"), and a random seed.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "Arduino.h"

SerialClass Serial;
RP2040 rp2040;
PDMClass PDM;
NRF_RNG_Type NRF_RNG[1];

alignas(4096) uint8_t flash[1 << 19];
static uint8_t decrypted[sizeof flash]; // What a mapped read gives on the ESP32.
__asm__(".globl _FS_start, _FS_end; _FS_start = flash; _FS_end = flash + 524288");

extern const int board_setup_pin, board_talk_pin;
static int pressed_pin = -1;
static uint32_t random_state;
static bool interrupts_on = true, is_i2s_running;
static uint32_t now_ms;
static long samples_due;
static void (*microphone_interrupt)();
static void (*esp_task)(void *);
struct Blocked {};

static int16_t read_sample()
{
    int16_t sample;
    if (fread(&sample, 2, 1, stdin) != 1) {
        FILE *file = fopen("flash.bin", "wb");
        fwrite(flash, 1, sizeof flash, file);
        fclose(file);
        exit(0);
    }
    samples_due--;
    return sample;
}

// An I2S microphone is quieter than a file, by the 18 dB of gain that the board files add.
static int32_t read_slot() { return read_sample() * (65536 / 8); }

static int program_flash(size_t offset, const void *data, size_t size)
{
    assert(offset + size <= sizeof flash);
    for (size_t i = 0; i < size; i++) {
        flash[offset + i] &= ((const uint8_t *)data)[i];
    }
    return 0;
}

static int erase_flash(size_t offset, size_t size)
{
    assert(offset % 4096 == 0 && size == 4096 && offset < sizeof flash);
    memset(flash + offset, 0xFF, size);
    return 0;
}

// The ESP32-S3 has no GPIO 22 to 25; 26 to 37 serve its flash and PSRAM, and 19 and 20 its USB.
static void check_pin(int pin)
{
#ifdef ARDUINO_ARCH_ESP32
    assert(pin < 19 || pin == 21 || pin > 37);
#endif
    assert(pin >= 0);
}

void pinMode(int pin, int) { check_pin(pin); }
int digitalRead(int pin) { return !(pin == pressed_pin && now_ms < 100); }
uint32_t millis() { return now_ms; }
void noInterrupts() { interrupts_on = false; }
void interrupts() { interrupts_on = true; }
void SerialClass::println(const char *text) { puts(text); }

// A fixed sequence, so that a test knows the prompts.
uint32_t RP2040::hwrand32()
{
    return (random_state = random_state * 1664525 + 1013904223) >> 24;
}

void esp_fill_random(void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)bytes)[i] = (uint8_t)rp2040.hwrand32();
    }
}

void yield()
{
    NRF_RNG->VALUE = rp2040.hwrand32();
    NRF_RNG->EVENTS_VALRDY = 1;
}

void digitalWrite(int, int level)
{
    static int last = LOW;
    if (level != last) {
        puts(level ? "[pin high]" : "[pin low]");
    }
    last = level;
}

void delay(uint32_t ms)
{
    assert(microphone_interrupt || esp_task);
    assert(ms < 1000); // The sketch is stuck on an error.
    now_ms += ms;
    for (samples_due += 16 * ms; samples_due > 0;) {
        try {
            microphone_interrupt ? microphone_interrupt() : esp_task(nullptr);
        } catch (Blocked) {
        }
    }
}

void flash_range_erase(uint32_t offset, size_t count)
{
    assert(!interrupts_on && !is_i2s_running);
    erase_flash(offset + XIP_BASE - (uintptr_t)flash, count);
}

void flash_range_program(uint32_t offset, const uint8_t *data, size_t count)
{
    assert(!interrupts_on && offset % 256 == 0 && count % 256 == 0);
    program_flash(offset + XIP_BASE - (uintptr_t)flash, data, count);
}

void I2S::onReceive(void (*handler)()) { microphone_interrupt = handler; }
bool I2S::begin(long rate) { return is_i2s_running = rate == 16000; }
void I2S::end() { is_i2s_running = false; }

int I2S::available()
{
    assert(is_i2s_running);
    return samples_due > 0 ? 8 : 0;
}

bool I2S::read32(int32_t *left, int32_t *right)
{
    *left = read_slot();
    *right = 0;
    return true;
}

// Stands for flash encryption: an erased byte does not decrypt to 0xFF.
static const uint8_t CIPHER_KEY = 0x5A;

static void decrypt_flash(size_t offset, size_t size)
{
    for (size_t i = offset; i < offset + size; i++) {
        decrypted[i] = flash[i] ^ CIPHER_KEY;
    }
}

const esp_partition_t *esp_partition_find_first(esp_partition_type_t, esp_partition_subtype_t,
                                                const char *)
{
    static esp_partition_t partition = {sizeof flash};
    return &partition;
}

int esp_partition_mmap(const esp_partition_t *, size_t offset, size_t size,
                       esp_partition_mmap_memory_t, const void **bytes,
                       esp_partition_mmap_handle_t *)
{
    decrypt_flash(0, sizeof flash);
    *bytes = decrypted + offset;
    return offset + size > sizeof flash;
}

int esp_partition_write(const esp_partition_t *, size_t offset, const void *data, size_t size)
{
    assert(offset % 16 == 0 && size % 16 == 0);
    for (size_t i = 0; i < size; i++) {
        uint8_t encrypted = ((const uint8_t *)data)[i] ^ CIPHER_KEY;
        program_flash(offset + i, &encrypted, 1);
    }
    decrypt_flash(offset, size);
    return ESP_OK;
}

int esp_partition_read_raw(const esp_partition_t *, size_t offset, void *data, size_t size)
{
    memcpy(data, flash + offset, size);
    return ESP_OK;
}

int esp_partition_erase_range(const esp_partition_t *, size_t offset, size_t size)
{
    erase_flash(offset, size);
    decrypt_flash(offset, size);
    return ESP_OK;
}

void I2SClass::setPins(int8_t clock, int8_t word_select, int8_t, int8_t input, int8_t)
{
    check_pin(clock);
    check_pin(word_select);
    check_pin(input);
}

int xTaskCreate(void (*task)(void *), const char *, uint32_t, void *, unsigned, void **)
{
    esp_task = task;
    return pdPASS;
}

size_t I2SClass::readBytes(char *buffer, size_t size)
{
    if (samples_due <= 0) {
        throw Blocked();
    }
    for (size_t offset = 0; offset < size; offset += 8) {
        int32_t pair[] = {read_slot(), 0};
        memcpy(buffer + offset, pair, 8);
    }
    return size;
}

void PDMClass::onReceive(void (*function)()) { microphone_interrupt = function; }

int PDMClass::read(void *buffer, size_t size)
{
    assert(size >= 512);
    for (int i = 0; i < 256; i++) {
        ((int16_t *)buffer)[i] = read_sample();
    }
    return 512;
}

uint32_t mbed::FlashIAP::get_flash_start() const { return (uint32_t)(uintptr_t)flash; }
uint32_t mbed::FlashIAP::get_flash_size() const { return sizeof flash; }

int mbed::FlashIAP::erase(uint32_t address, uint32_t size)
{
    return erase_flash(address - get_flash_start(), size);
}

int mbed::FlashIAP::program(const void *data, uint32_t address, uint32_t size)
{
    return program_flash(address - get_flash_start(), data, size);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        pressed_pin = strcmp(argv[1], "talk") ? board_setup_pin : board_talk_pin;
    }
    random_state = argc > 2 ? (uint32_t)atoi(argv[2]) : 0;
    memset(flash, 0xFF, sizeof flash);
    if (FILE *file = fopen("flash.bin", "rb")) {
        assert(fread(flash, 1, sizeof flash, file) == sizeof flash);
        fclose(file);
    }
    setvbuf(stdout, nullptr, _IONBF, 0);
    for (setup();;) {
        loop();
    }
}
