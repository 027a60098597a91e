add_subdirectory(worker)
add_subdirectory(trace)
add_subdirectory(simulate)
add_subdirectory(tests)

if(TARGET x86_model)
  add_executable(amx_counts engines/amx_counts.cc)
  target_link_libraries(amx_counts PRIVATE bfblas_core x86_model)
endif()

find_package(benchmark REQUIRED)
add_executable(gemm_benchmark gemm_benchmark.cc peak.cc)
target_link_libraries(gemm_benchmark PRIVATE bfblas_core bench_operands benchmark::benchmark)
