// An ESP32, S2, S3, C3 or C6 (Arduino core 3) with an INMP441. The pins are in esp32_board.h.
// The lock ERASES and takes over the first 512 kB of the SPIFFS partition.
#ifdef ARDUINO_ARCH_ESP32
#include <ESP_I2S.h>

#include "board.h"
#include "esp32_board.h"

const int board_lock_pin = LOCK_GPIO, board_setup_pin = SETUP_GPIO, board_talk_pin = TALK_GPIO;
const char board_flash_hint[] = "Under Tools > Partition Scheme, choose one with SPIFFS.";

static I2SClass i2s;

void board_describe(pysv_lock_config_t *config) {
  const esp_partition_t *partition =
      esp_partition_find_first(ESP_PARTITION_TYPE_DATA, ESP_PARTITION_SUBTYPE_DATA_SPIFFS, nullptr);
  config->mic = inmp441_format;
  map_partition(partition, board_store_size, &config->flash);
}

static void run_microphone_task(void *) {
  static int32_t pairs[128][2];
  for (;;) {
    pysv_lock_feed(&voice_lock, pairs, i2s.readBytes((char *)pairs, sizeof pairs) / sizeof *pairs);
  }
}

bool board_start_microphone() {
  i2s.setPins(SCK_GPIO, WS_GPIO, -1, SD_GPIO);
  return i2s.begin(I2S_MODE_STD, 16000, I2S_DATA_BIT_WIDTH_32BIT, I2S_SLOT_MODE_STEREO) &&
         xTaskCreate(run_microphone_task, "microphone", 4096, nullptr, 5, nullptr) == pdPASS;
}
#endif
