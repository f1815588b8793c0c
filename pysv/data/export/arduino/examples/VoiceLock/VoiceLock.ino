// A complete voice lock. The tab lock_app.h says how to use it, and each board's tab gives its
// wiring. A recording or a cloned voice can open it: guard nothing of value with it.
#include <pysv.h>

#include "board.h"

// Two users with adaptation: see PYSV_EXPORTED_STORE_SIZE.
size_t board_store_size = 512 * 1024;
const size_t VERSION_0_1_STORE_SIZE = 128 * 1024;

void lock_app_print(const char *text) { Serial.println(text); }

pysv_status_t start_lock() {
  pysv_lock_config_t config = {};
  board_describe(&config);
  return lock_app_start(&config, millis());
}

void setup() {
  Serial.begin(115200);
  pinMode(board_lock_pin, OUTPUT);
  digitalWrite(board_lock_pin, LOW);
  pinMode(board_setup_pin, INPUT_PULLUP);
  pinMode(board_talk_pin, INPUT_PULLUP);

  pysv_status_t status = start_lock();
  if (status == PYSV_OTHER_FLASH) {  // A store keeps the size that it was created with.
    board_store_size = VERSION_0_1_STORE_SIZE;
    status = start_lock();
  }
  while (status != PYSV_OK) {
    Serial.println(pysv_status_text(status));
    if (status == PYSV_NO_FLASH) Serial.println(board_flash_hint);
    delay(2000);
  }
  Serial.println(board_start_microphone() ? "Ready." : "The microphone did not start.");
}

void loop() {
  bool is_unlocked = lock_app_poll(millis(), digitalRead(board_setup_pin) == LOW,
                                   digitalRead(board_talk_pin) == LOW);
  digitalWrite(board_lock_pin, is_unlocked ? HIGH : LOW);
  delay(10);
}
