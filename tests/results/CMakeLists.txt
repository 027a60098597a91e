# One suite, run on every backend.
add_executable(results_test
  suite.cc gemm_test.cc routines_test.cc conversions_test.cc engines_test.cc errors_test.cc faults_test.cc
  floating_point_test.cc linear_test.cc threads_test.cc transformer_test.cc weights_test.cc)
target_link_libraries(results_test PRIVATE test_core test_support $<TARGET_NAME_IF_EXISTS:x86_model> GTest::gtest_main)
# The work is in test_support and the library; optimising the tests would only slow the build.
target_compile_options(results_test PRIVATE -O0)

# GoogleTest's reports go to build/.../reports, where tests/run counts what was skipped.
function(add_results_test name filter)
  add_test(NAME results.${name} COMMAND results_test --gtest_filter=${filter}
                                        --gtest_output=xml:${PROJECT_BINARY_DIR}/reports/${name}.xml)
  set_tests_properties(results.${name} PROPERTIES LABELS results TIMEOUT 900 ENVIRONMENT "${ARGN}" COST 100
                                                  FAIL_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

# BFBLAS_TEST_BUDGET caps each sweep, in millions of multiply-adds. Without it, every case runs.
if(CMAKE_CROSSCOMPILING_EMULATOR)
  add_results_test(with_bf16 */bfmmla QEMU_CPU=max,sve=off,sme=off BFBLAS_TEST_BUDGET=50)
  add_results_test(without_bf16 * QEMU_CPU=neoverse-n1 BFBLAS_TEST_BUDGET=30)
  add_results_test(sme_128 */sme_bfmmla QEMU_CPU=max,sme_fa64=off,sme-default-vector-length=16 BFBLAS_TEST_BUDGET=10)
  add_results_test(sme_512 */sme_neon QEMU_CPU=max,sme_fa64=off,sme-default-vector-length=64 BFBLAS_TEST_BUDGET=20)
  add_results_test(sme_2048 */sme_neon QEMU_CPU=max,sme_fa64=off,sme-default-vector-length=256 BFBLAS_TEST_BUDGET=10)
elseif(BFBLAS_SANITIZE MATCHES thread)
  add_results_test(threads *Thread*:*Batch* BFBLAS_TEST_BUDGET=50)
  set_property(TEST results.threads APPEND PROPERTY LABELS threads)
elseif(BFBLAS_SANITIZE)
  add_results_test(native * BFBLAS_TEST_BUDGET=50)
else()
  add_results_test(native -*_modelled)
  if(TARGET x86_model)
    add_results_test(modelled *_modelled BFBLAS_TEST_MODEL=1 BFBLAS_TEST_BUDGET=30)
  endif()
endif()
