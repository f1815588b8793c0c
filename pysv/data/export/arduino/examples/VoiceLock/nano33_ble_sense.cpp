// An Arduino Nano 33 BLE Sense, with the PDM microphone on the board.
// The lock ERASES and takes over the last 512 kB of flash.
#ifdef ARDUINO_ARDUINO_NANO33BLE
#include <PDM.h>
#include <mbed.h>

#include "board.h"

const int board_lock_pin = 4, board_setup_pin = 2, board_talk_pin = 3;
const char board_flash_hint[] = "The store would overlap the sketch: lower board_store_size.";

static mbed::FlashIAP flash;
static uint32_t store_address, page_size;

static bool program_flash(void *, size_t offset, const uint8_t *data, size_t size) {
  return flash.program(data, store_address + (uint32_t)offset, (uint32_t)size) == 0;
}

static bool erase_page(void *, size_t offset) {
  return flash.erase(store_address + (uint32_t)offset, page_size) == 0;
}

void board_describe(pysv_lock_config_t *config) {
  config->mic = {16000, PYSV_MIC_S16, PYSV_MONO, 0};
  if (flash.init() != 0) return;
  store_address = flash.get_flash_start() + flash.get_flash_size() - (uint32_t)board_store_size;
  if (store_address < FLASHIAP_APP_ROM_END_ADDR) return;
  page_size = flash.get_sector_size(store_address);
  config->flash.bytes = (const uint8_t *)(uintptr_t)store_address;
  config->flash.size = board_store_size;
  config->flash.page = page_size;
  config->flash.unit = flash.get_page_size();
  config->flash.program = program_flash;
  config->flash.erase = erase_page;
}

bool lock_app_get_random(uint8_t *bytes, size_t size) {
  NRF_RNG->CONFIG = RNG_CONFIG_DERCEN_Msk;  // Bias correction.
  NRF_RNG->TASKS_START = 1;
  for (size_t i = 0; i < size; i++) {
    NRF_RNG->EVENTS_VALRDY = 0;
    while (!NRF_RNG->EVENTS_VALRDY) yield();
    bytes[i] = (uint8_t)NRF_RNG->VALUE;
  }
  NRF_RNG->TASKS_STOP = 1;
  return true;
}

// Runs in the PDM interrupt.
static void read_microphone() {
  static int16_t block[512];
  pysv_lock_feed(&voice_lock, block, (size_t)PDM.read(block, sizeof block) / sizeof *block);
}

bool board_start_microphone() {
  PDM.onReceive(read_microphone);
  return PDM.begin(1, 16000);
}
#endif
