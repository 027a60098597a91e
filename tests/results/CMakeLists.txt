# One suite, run on every backend that the CPU supports.
add_executable(results_test
  suite.cc gemm_test.cc routines_test.cc conversions_test.cc errors_test.cc faults_test.cc linear_test.cc
  threads_test.cc)
target_link_libraries(results_test PRIVATE test_core test_support GTest::gtest_main)
# The work is in test_support and the library; optimising the tests would only slow the build.
target_compile_options(results_test PRIVATE -O0)

function(add_results_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "ARGUMENTS;ENVIRONMENT")
  add_test(NAME ${name} COMMAND results_test ${test_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES LABELS results TIMEOUT 900 ENVIRONMENT "${test_ENVIRONMENT}"
                                          FAIL_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

# BFBLAS_TEST_BUDGET caps each sweep, in millions of multiply-adds. Without it, every case runs.
if(CMAKE_CROSSCOMPILING_EMULATOR)
  add_results_test(results.with_bf16 ARGUMENTS --gtest_filter=*/bfmmla
                   ENVIRONMENT QEMU_CPU=max,sve=off BFBLAS_TEST_BUDGET=50)
  add_results_test(results.without_bf16 ENVIRONMENT QEMU_CPU=neoverse-n1 BFBLAS_TEST_BUDGET=30)
elseif(BFBLAS_SANITIZE MATCHES thread)
  add_results_test(results ARGUMENTS --gtest_filter=*Thread*:*Batch* ENVIRONMENT BFBLAS_TEST_BUDGET=50)
  set_property(TEST results APPEND PROPERTY LABELS threads)
elseif(BFBLAS_SANITIZE)
  add_results_test(results ENVIRONMENT BFBLAS_TEST_BUDGET=50)
else()
  add_results_test(results)
endif()
