# Also a project of its own, so that bench/run can build it alone.
cmake_minimum_required(VERSION 3.22)
project(bfblas_bench_trace CXX)

set(QEMU_PLUGIN_VERSION 1 CACHE STRING "1 up to qemu 8, 2 from qemu 9")
add_library(bench_trace MODULE plugin.cc)
target_compile_features(bench_trace PRIVATE cxx_std_20)
target_compile_definitions(bench_trace PRIVATE QEMU_PLUGIN_VERSION=${QEMU_PLUGIN_VERSION})
