# Also a project of its own, so that fixtures.py can build it for this machine and for Arm.
cmake_minimum_required(VERSION 3.22)
project(bfblas_bench_tests CXX)

add_library(plain_gemm MODULE plain_gemm.cc)
target_compile_features(plain_gemm PRIVATE cxx_std_20)
# Jamming two rows into one pass would change how often B is read.
target_compile_options(plain_gemm PRIVATE -O2)
