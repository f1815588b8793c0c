# A component is named after its directory, which is the one that `pysv export` wrote.
get_filename_component(pysv_directory ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
get_filename_component(pysv_component ${pysv_directory} NAME)

idf_component_register(
    SRCS main.c lock_app.c
    PRIV_REQUIRES ${pysv_component} esp_driver_gpio esp_driver_i2s esp_partition esp_timer
)
