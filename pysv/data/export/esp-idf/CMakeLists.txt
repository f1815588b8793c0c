idf_component_register(
    SRCS
    @SOURCES@
    INCLUDE_DIRS src
)
if(CONFIG_PYSV_OPTIMIZE_FOR_SPEED)
    target_compile_options(${COMPONENT_LIB} PRIVATE -O2)
endif()
