add_subdirectory(worker)
add_subdirectory(trace)
add_subdirectory(tests)

find_package(benchmark REQUIRED)
add_executable(gemm_benchmark gemm_benchmark.cc peak.cc)
target_link_libraries(gemm_benchmark PRIVATE bfblas_core bench_operands benchmark::benchmark)
