# Also a project of its own: it links no BLAS, so bench/run can build it alone, for this machine or for Arm.
cmake_minimum_required(VERSION 3.22)
project(bfblas_bench_worker CXX)

find_package(Threads REQUIRED)
add_library(bench_operands OBJECT operands.cc values.cc)
target_compile_features(bench_operands PUBLIC cxx_std_20)

add_executable(bench_worker main.cc gap.cc routines.cc peers.cc)
target_include_directories(bench_worker PRIVATE ../../include)
target_link_libraries(bench_worker PRIVATE bench_operands Threads::Threads ${CMAKE_DL_LIBS})
# A library under test brings its own C++ runtime.
target_link_options(bench_worker PRIVATE -static-libstdc++ -static-libgcc)
