// Mocks of the calls that the sketch and its three board files make, with the signatures of
// the real cores. Audio comes from standard input, flash is an array, and time passes in delay().
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { LOW, HIGH, INPUT, INPUT_PULLUP, OUTPUT };
void pinMode(int pin, int mode);
void digitalWrite(int pin, int level);
int digitalRead(int pin);
uint32_t millis();
void delay(uint32_t ms);
void yield();
void noInterrupts();
void interrupts();
void setup();
void loop();

extern struct SerialClass {
    void begin(long) {}
    void println(const char *text);
} Serial;

// Arduino-Pico
#define ARDUINO_PICO_MAJOR 6 // A version whose I2S DMA cannot survive an erase.
#define ARDUINO_PICO_MINOR 3
#define ARDUINO_PICO_REVISION 1
#define XIP_BASE ((uintptr_t)0x1000)
#define FLASH_PAGE_SIZE 256u
#define FLASH_SECTOR_SIZE 4096u
void flash_range_erase(uint32_t offset, size_t count);
void flash_range_program(uint32_t offset, const uint8_t *data, size_t count);
extern struct RP2040 {
    void idleOtherCore() {}
    void resumeOtherCore() {}
    uint32_t hwrand32();
} rp2040;
struct I2S {
    explicit I2S(int) {}
    bool setBCLK(uint8_t) { return true; }
    bool setDATA(uint8_t) { return true; }
    bool setBitsPerSample(int bits) { return bits == 32; }
    bool setBuffers(size_t, size_t words) { return words >= 256; }
    void onReceive(void (*handler)());
    bool begin(long rate);
    void end();
    int available();
    bool read32(int32_t *left, int32_t *right);
};

// Arduino-ESP32, on an ESP32-S3 with flash encryption
enum { ESP_OK, pdPASS };
enum esp_partition_type_t { ESP_PARTITION_TYPE_DATA };
enum esp_partition_subtype_t { ESP_PARTITION_SUBTYPE_DATA_SPIFFS };
enum esp_partition_mmap_memory_t { ESP_PARTITION_MMAP_DATA };
enum i2s_mode_t { I2S_MODE_STD };
enum i2s_data_bit_width_t { I2S_DATA_BIT_WIDTH_32BIT };
enum i2s_slot_mode_t { I2S_SLOT_MODE_STEREO };
typedef uint32_t esp_partition_mmap_handle_t;
struct esp_partition_t {
    uint32_t size;
};
const esp_partition_t *esp_partition_find_first(esp_partition_type_t, esp_partition_subtype_t,
                                                const char *label);
int esp_partition_mmap(const esp_partition_t *, size_t offset, size_t size,
                       esp_partition_mmap_memory_t, const void **bytes,
                       esp_partition_mmap_handle_t *);
int esp_partition_write(const esp_partition_t *, size_t offset, const void *data, size_t size);
int esp_partition_read_raw(const esp_partition_t *, size_t offset, void *data, size_t size);
int esp_partition_erase_range(const esp_partition_t *, size_t offset, size_t size);
void esp_fill_random(void *bytes, size_t size);
int xTaskCreate(void (*task)(void *), const char *, uint32_t, void *, unsigned, void **);
struct I2SClass {
    void setPins(int8_t clock, int8_t word_select, int8_t output, int8_t input = -1, int8_t = -1);
    bool begin(i2s_mode_t, uint32_t hz, i2s_data_bit_width_t, i2s_slot_mode_t)
    {
        return hz == 16000;
    }
    size_t readBytes(char *buffer, size_t size);
};

// The Mbed core
#define FLASHIAP_APP_ROM_END_ADDR 0x60000u
#define RNG_CONFIG_DERCEN_Msk 1u
extern struct NRF_RNG_Type {
    uint32_t CONFIG, TASKS_START, TASKS_STOP, EVENTS_VALRDY, VALUE;
} NRF_RNG[1];
extern struct PDMClass {
    void onReceive(void (*function)());
    int begin(int channels, int rate) { return channels == 1 && rate == 16000; }
    int read(void *buffer, size_t size);
} PDM;
namespace mbed {
struct FlashIAP {
    int init() { return 0; }
    int program(const void *data, uint32_t address, uint32_t size);
    int erase(uint32_t address, uint32_t size);
    uint32_t get_flash_start() const;
    uint32_t get_flash_size() const;
    uint32_t get_sector_size(uint32_t) const { return 4096; }
    uint32_t get_page_size() const { return 4; }
};
}
