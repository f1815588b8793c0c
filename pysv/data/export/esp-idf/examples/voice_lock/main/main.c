/* A voice lock: one task reads an I2S microphone, and the main task runs the lock.
 * The pins are in esp32_board.h. The lock ERASES and takes over the partition `pysv`. */
#include <stdio.h>

#include <driver/gpio.h>
#include <driver/i2s_std.h>
#include <esp_timer.h>
#include <freertos/FreeRTOS.h>
#include <freertos/task.h>

#include "esp32_board.h"
#include "lock_app.h"

#define MICROPHONE_TASK_PRIORITY 5 /* above the main task's */
#define MICROPHONE_STACK_BYTES 3072
#define READ_TIMEOUT_MS 1000

void lock_app_print(const char *text)
{
    puts(text);
}

static uint32_t get_time_ms(void)
{
    return (uint32_t)(esp_timer_get_time() / 1000);
}

static void configure_pins(void)
{
    const gpio_config_t output = {.pin_bit_mask = 1ULL << LOCK_GPIO, .mode = GPIO_MODE_OUTPUT};
    const gpio_config_t inputs = {
        .pin_bit_mask = 1ULL << SETUP_GPIO | 1ULL << TALK_GPIO,
        .mode = GPIO_MODE_INPUT,
        .pull_up_en = GPIO_PULLUP_ENABLE,
    };
    ESP_ERROR_CHECK(gpio_config(&output));
    ESP_ERROR_CHECK(gpio_config(&inputs));
}

static void run_microphone_task(void *channel)
{
    static int32_t pairs[128][2];
    for (;;) {
        size_t size = 0;
        i2s_channel_read(channel, pairs, sizeof pairs, &size, READ_TIMEOUT_MS);
        pysv_lock_feed(&voice_lock, pairs, size / sizeof *pairs);
    }
}

static void start_microphone(void)
{
    const i2s_chan_config_t channel_config =
        I2S_CHANNEL_DEFAULT_CONFIG(I2S_NUM_AUTO, I2S_ROLE_MASTER);
    const i2s_std_config_t config = {
        .clk_cfg = I2S_STD_CLK_DEFAULT_CONFIG(inmp441_format.rate_hz),
        .slot_cfg =
            I2S_STD_PHILIPS_SLOT_DEFAULT_CONFIG(I2S_DATA_BIT_WIDTH_32BIT, I2S_SLOT_MODE_STEREO),
        .gpio_cfg = {.mclk = I2S_GPIO_UNUSED, .bclk = (gpio_num_t)SCK_GPIO,
                     .ws = (gpio_num_t)WS_GPIO, .dout = I2S_GPIO_UNUSED,
                     .din = (gpio_num_t)SD_GPIO},
    };
    i2s_chan_handle_t channel;
    ESP_ERROR_CHECK(i2s_new_channel(&channel_config, NULL, &channel));
    ESP_ERROR_CHECK(i2s_channel_init_std_mode(channel, &config));
    ESP_ERROR_CHECK(i2s_channel_enable(channel));
    BaseType_t result = xTaskCreate(run_microphone_task, "microphone", MICROPHONE_STACK_BYTES,
                                    channel, MICROPHONE_TASK_PRIORITY, NULL);
    ESP_ERROR_CHECK(result == pdPASS ? ESP_OK : ESP_ERR_NO_MEM);
}

void app_main(void)
{
    configure_pins();
    pysv_lock_config_t config = {.mic = inmp441_format};
    const esp_partition_t *partition =
        esp_partition_find_first(ESP_PARTITION_TYPE_DATA, ESP_PARTITION_SUBTYPE_ANY, "pysv");
    map_partition(partition, SIZE_MAX, &config.flash);
    pysv_status_t status = lock_app_start(&config, get_time_ms());
    if (status != PYSV_OK) {
        lock_app_print(pysv_status_text(status));
        return;
    }
    start_microphone();
    lock_app_print("Ready.");
    for (;;) {
        bool is_unlocked = lock_app_poll(get_time_ms(), !gpio_get_level((gpio_num_t)SETUP_GPIO),
                                         !gpio_get_level((gpio_num_t)TALK_GPIO));
        gpio_set_level((gpio_num_t)LOCK_GPIO, is_unlocked);
        vTaskDelay(pdMS_TO_TICKS(10));
    }
}
