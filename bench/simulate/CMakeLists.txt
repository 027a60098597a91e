# Also a project of its own, so that bench/run can build it for Arm and so with the Arm kernels' costs.
cmake_minimum_required(VERSION 3.22)
project(bfblas_bench_simulate C CXX)

if(PROJECT_IS_TOP_LEVEL)
  set(BFBLAS_TBB OFF CACHE BOOL "")
  add_subdirectory(../.. bfblas EXCLUDE_FROM_ALL)
endif()
add_executable(bench_simulate main.cc)
target_compile_features(bench_simulate PRIVATE cxx_std_20)
target_link_libraries(bench_simulate PRIVATE bfblas_core)
