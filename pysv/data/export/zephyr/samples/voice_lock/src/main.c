/* A voice lock: one thread reads a PDM microphone, and the main thread runs the lock.
 *
 * The board's overlay provides the alias dmic0, the partition pysv_partition in memory-mapped
 * flash, and lock-gpios, setup-gpios and talk-gpios under /zephyr,user. */
#include <zephyr/audio/dmic.h>
#include <zephyr/drivers/entropy.h>
#include <zephyr/drivers/flash.h>
#include <zephyr/drivers/gpio.h>
#include <zephyr/kernel.h>
#include <zephyr/storage/flash_map.h>
#ifdef CONFIG_FLASH_SIMULATOR
#include <zephyr/drivers/flash/flash_simulator.h>
#endif

#include "lock_app.h"

#define SAMPLE_RATE_HZ 16000
#define BLOCK_BYTES 512 /* 16 ms */
#define BLOCK_COUNT 8
#define READ_TIMEOUT_MS 200
#define MIN_PAGE_SIZE 1024 /* smaller hardware pages are erased several at a time */
#define PIN(name) GPIO_DT_SPEC_GET(DT_PATH(zephyr_user), name##_gpios)

static const struct gpio_dt_spec lock_pin = PIN(lock), setup_pin = PIN(setup), talk_pin = PIN(talk);
static const struct device *const microphone = DEVICE_DT_GET(DT_ALIAS(dmic0));
static const struct flash_area *partition;
static size_t page_size;

K_MEM_SLAB_DEFINE_STATIC(block_slab, BLOCK_BYTES, BLOCK_COUNT, 32);

void lock_app_print(const char *text)
{
    printk("%s\n", text);
}

bool lock_app_get_random(uint8_t *bytes, size_t size)
{
    return entropy_get_entropy(DEVICE_DT_GET(DT_CHOSEN(zephyr_entropy)), bytes, size) == 0;
}

static bool program_flash(void *context, size_t offset, const uint8_t *data, size_t size)
{
    return flash_area_write(partition, offset, data, size) == 0;
}

static bool erase_page(void *context, size_t offset)
{
    return flash_area_flatten(partition, offset, page_size) == 0;
}

static const uint8_t *get_partition_address(void)
{
#ifdef CONFIG_FLASH_SIMULATOR
    size_t size;
    return (uint8_t *)flash_simulator_get_memory(partition->fa_dev, &size) + partition->fa_off;
#else
    return (const uint8_t *)PARTITION_ADDRESS(pysv_partition);
#endif
}

/* On failure, `flash` is unchanged. Flash with ECC also needs flash->is_readable. */
static void map_partition(pysv_flash_t *flash)
{
    struct flash_pages_info page;
    if (flash_area_open(PARTITION_ID(pysv_partition), &partition) != 0 ||
        flash_get_page_info_by_offs(partition->fa_dev, partition->fa_off, &page) != 0) {
        return;
    }
    page_size = MAX(page.size, MIN_PAGE_SIZE);
    *flash = (pysv_flash_t){
        .bytes = get_partition_address(),
        .size = partition->fa_size,
        .page = page_size,
        .unit = MAX(flash_area_align(partition), 4),
        .program = program_flash,
        .erase = erase_page,
        .erases_to_zero = flash_area_erased_val(partition) == 0,
    };
}

static bool configure_microphone(void)
{
    static struct pcm_stream_cfg stream = {
        .pcm_rate = SAMPLE_RATE_HZ,
        .pcm_width = 16,
        .block_size = BLOCK_BYTES,
        .mem_slab = &block_slab,
    };
    struct dmic_cfg config = {
        .io = {.min_pdm_clk_freq = 1000000, .max_pdm_clk_freq = 3500000,
               .min_pdm_clk_dc = 40, .max_pdm_clk_dc = 60},
        .streams = &stream,
        .channel = {.req_num_streams = 1, .req_num_chan = 1,
                    .req_chan_map_lo = dmic_build_channel_map(0, 0, PDM_CHAN_LEFT)},
    };
    return device_is_ready(microphone) && dmic_configure(microphone, &config) == 0;
}

static void run_microphone_thread(void *unused_1, void *unused_2, void *unused_3)
{
    for (;;) {
        void *block;
        size_t size;
        dmic_trigger(microphone, DMIC_TRIGGER_START);
        while (dmic_read(microphone, 0, &block, &size, READ_TIMEOUT_MS) == 0) {
            pysv_lock_feed(&voice_lock, block, size / sizeof(int16_t));
            k_mem_slab_free(&block_slab, block);
        }
        /* A driver stops if it runs out of blocks while a flash erase stalls the processor. */
        dmic_trigger(microphone, DMIC_TRIGGER_STOP);
        k_msleep(10);
    }
}

/* Cooperative, so it preempts the main thread. It is started once the lock is ready. */
K_THREAD_DEFINE(microphone_thread, 1024, run_microphone_thread, NULL, NULL, NULL, K_PRIO_COOP(1), 0,
                SYS_FOREVER_MS);

int main(void)
{
    if (gpio_pin_configure_dt(&lock_pin, GPIO_OUTPUT_INACTIVE) != 0 ||
        gpio_pin_configure_dt(&setup_pin, GPIO_INPUT) != 0 ||
        gpio_pin_configure_dt(&talk_pin, GPIO_INPUT) != 0 || !configure_microphone()) {
        lock_app_print("A pin or the microphone could not be configured.");
        return 0;
    }
    pysv_lock_config_t config = {.mic = {SAMPLE_RATE_HZ, PYSV_MIC_S16, PYSV_MONO, 0}};
    map_partition(&config.flash);
    pysv_status_t status = lock_app_start(&config, k_uptime_get_32());
    while (status != PYSV_OK) {
        lock_app_print(pysv_status_text(status));
        k_msleep(2000);
    }
    k_thread_start(microphone_thread);
    lock_app_print("Ready.");
    for (;;) {
        bool is_unlocked = lock_app_poll(k_uptime_get_32(), gpio_pin_get_dt(&setup_pin) == 1,
                                         gpio_pin_get_dt(&talk_pin) == 1);
        gpio_pin_set_dt(&lock_pin, is_unlocked);
        k_msleep(10);
    }
}
