sample:
  name: pysv voice lock
tests:
  sample.pysv.voice_lock:
    build_only: true
    platform_allow:
      - native_sim/native/64
      - xiao_ble/nrf52840/sense
