add_library(fuzz_target OBJECT target.cc)
target_link_libraries(fuzz_target PUBLIC test_core test_support)

# Seeded inputs for the same target, with any compiler.
add_executable(fuzz_replay replay.cc)
target_link_libraries(fuzz_replay PRIVATE fuzz_target)
if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME fuzz.replay COMMAND fuzz_replay)
  set_tests_properties(fuzz.replay PROPERTIES LABELS fuzz TIMEOUT 600)
endif()

option(BFBLAS_FUZZ "Instrument the library for libFuzzer, as tests/fuzz/run does" OFF)
if(BFBLAS_FUZZ)
  # Tracing every comparison in the kernels would cost most of the fuzzer's speed.
  target_compile_options(bfblas_core PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_target)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
