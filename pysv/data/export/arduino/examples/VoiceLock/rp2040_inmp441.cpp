// An RP2040 (the Arduino-Pico core) with an INMP441: SCK to 20, WS to 21, SD to 22, L/R to ground.
// Under Tools > Flash Size, choose a file system of 512 kB. The lock ERASES and takes it over.
#if defined(ARDUINO_ARCH_RP2040) && !defined(ARDUINO_ARCH_MBED)
#include <I2S.h>
#include <hardware/flash.h>

#include "board.h"

const int board_lock_pin = 15, board_setup_pin = 2, board_talk_pin = 3;
const char board_flash_hint[] = "Under Tools > Flash Size, choose a file system of 512 kB.";

// Before Arduino-Pico 6.3.2, the I2S DMA writes past its buffer if its interrupt is delayed by
// more than one buffer. A buffer of 16 ms outlasts programming a page, but not erasing a sector.
static const bool MUST_STOP_I2S_TO_ERASE =
    ARDUINO_PICO_MAJOR * 10000 + ARDUINO_PICO_MINOR * 100 + ARDUINO_PICO_REVISION < 60302;
static const size_t BUFFER_COUNT = 4, BUFFER_WORDS = 512;

extern "C" uint8_t _FS_start[], _FS_end[];
static I2S i2s(INPUT);
static bool is_recording;

// No code may run from flash while it changes. A null `data` erases.
static bool write_flash(void *, size_t offset, const uint8_t *data, size_t size) {
  uint32_t address = (uint32_t)((uintptr_t)_FS_start - XIP_BASE + offset);
  noInterrupts();
  rp2040.idleOtherCore();
  if (data) flash_range_program(address, data, size);
  else flash_range_erase(address, size);
  rp2040.resumeOtherCore();
  interrupts();
  return true;
}

static bool erase_sector(void *, size_t offset) {
  bool must_restart = MUST_STOP_I2S_TO_ERASE && is_recording;
  if (must_restart) i2s.end();
  write_flash(nullptr, offset, nullptr, FLASH_SECTOR_SIZE);
  if (must_restart) board_start_microphone();
  return true;
}

void board_describe(pysv_lock_config_t *config) {
  config->mic = {16000, PYSV_MIC_S24_HIGH, PYSV_LEFT, 3};
  config->flash.bytes = _FS_start;
  config->flash.size = (size_t)(_FS_end - _FS_start);
  config->flash.page = FLASH_SECTOR_SIZE;
  config->flash.unit = FLASH_PAGE_SIZE;
  config->flash.program = write_flash;
  config->flash.erase = erase_sector;
}

bool lock_app_get_random(uint8_t *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)rp2040.hwrand32();
  return true;
}

// Runs in the DMA interrupt, on the core that started I2S: the library locks per core only.
static void read_microphone() {
  int32_t pair[2];
  while (i2s.available() >= (int)sizeof pair && i2s.read32(&pair[0], &pair[1])) {
    pysv_lock_feed(&voice_lock, pair, 1);
  }
}

bool board_start_microphone() {
  i2s.onReceive(read_microphone);
  is_recording = i2s.setBCLK(20) && i2s.setDATA(22) && i2s.setBitsPerSample(32) &&
                 i2s.setBuffers(BUFFER_COUNT, BUFFER_WORDS) && i2s.begin(16000);
  return is_recording;
}
#endif
