/* The pins, flash and random generator of an ESP32 with an INMP441, whose L/R pin goes to ground.
 * Both buttons connect their pin to ground. Include this in one source file only. */
#ifndef ESP32_BOARD_H
#define ESP32_BOARD_H
#include <esp_partition.h>
#include <esp_random.h>
#include <sdkconfig.h>

#include "lock_app.h"

/* These avoid each chip's flash, PSRAM, USB, console and boot-mode pins. */
#if defined(CONFIG_IDF_TARGET_ESP32)
enum { SCK_GPIO = 26, WS_GPIO = 25, SD_GPIO = 33, LOCK_GPIO = 23, SETUP_GPIO = 18, TALK_GPIO = 19 };
#elif defined(CONFIG_IDF_TARGET_ESP32S2) || defined(CONFIG_IDF_TARGET_ESP32S3) ||                  \
    defined(CONFIG_IDF_TARGET_ESP32C3) || defined(CONFIG_IDF_TARGET_ESP32C6)
enum { SCK_GPIO = 4, WS_GPIO = 5, SD_GPIO = 6, LOCK_GPIO = 7, SETUP_GPIO = 1, TALK_GPIO = 3 };
#else
#error "Choose six free pins for this chip in esp32_board.h"
#endif

#define STORE_PAGE_SIZE 4096u
#define STORE_UNIT_SIZE 16u /* flash encryption writes blocks of this size */

/* The 32-bit I2S slots, in stereo pairs, with 18 dB of gain. */
static const pysv_mic_t inmp441_format = {16000, PYSV_MIC_S24_HIGH, PYSV_LEFT, 3};

/* The bootloader seeds the generator. Its entropy is highest while Wi-Fi or Bluetooth is on. */
bool lock_app_get_random(uint8_t *bytes, size_t size)
{
    esp_fill_random(bytes, size);
    return true;
}

static bool program_partition(void *partition, size_t offset, const uint8_t *data, size_t size)
{
    return esp_partition_write((const esp_partition_t *)partition, offset, data, size) == ESP_OK;
}

static bool erase_page(void *partition, size_t offset)
{
    return esp_partition_erase_range((const esp_partition_t *)partition, offset, STORE_PAGE_SIZE) ==
           ESP_OK;
}

/* Reads the raw bytes: with flash encryption, a mapped read of an erased page is not 0xFF. */
static bool is_range_erased(void *partition, size_t offset, size_t size)
{
    uint32_t words[64];
    for (size_t end = offset + size; offset < end; offset += sizeof words) {
        if (esp_partition_read_raw((const esp_partition_t *)partition, offset, words,
                                   sizeof words) != ESP_OK) {
            return false;
        }
        for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
            if (words[i] != UINT32_MAX) {
                return false;
            }
        }
    }
    return true;
}

/* Maps at most `max_size` bytes from the start of `partition`, which may be NULL. On failure,
 * `flash` is unchanged. With flash encryption, the partition needs the flag `encrypted`. */
static void map_partition(const esp_partition_t *partition, size_t max_size, pysv_flash_t *flash)
{
    if (!partition) {
        return;
    }
    const void *bytes;
    esp_partition_mmap_handle_t handle;
    size_t size = partition->size < max_size ? partition->size : max_size;
    if (esp_partition_mmap(partition, 0, size, ESP_PARTITION_MMAP_DATA, &bytes, &handle) ==
        ESP_OK) {
        flash->bytes = (const uint8_t *)bytes;
        flash->size = size;
        flash->page = STORE_PAGE_SIZE;
        flash->unit = STORE_UNIT_SIZE;
        flash->program = program_partition;
        flash->erase = erase_page;
        flash->is_erased = is_range_erased;
        flash->context = (void *)partition;
    }
}

#endif
