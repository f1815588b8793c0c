name: pysv
build:
  cmake: .
  kconfig: zephyr/Kconfig
samples:
  - samples
