cmake_minimum_required(VERSION 3.22)
project(bfblas VERSION 0.1.0 DESCRIPTION "Fast bf16 matrix multiplication" LANGUAGES C CXX)

# A project that embeds bfblas keeps BUILD_TESTING and the build type to itself.
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()
option(BFBLAS_BENCHMARKS "Build the benchmarks" OFF)
option(BFBLAS_WERROR "Treat warnings as errors" OFF)
set(BFBLAS_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no C++ modules here, and scanning for them needs a tool that clang does not always come with.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow>")
if(BFBLAS_WERROR)
  add_compile_options(-Werror)
endif()
if(BFBLAS_SANITIZE)
  # The unrolled kernels take minutes to instrument at higher levels.
  add_compile_options(-fsanitize=${BFBLAS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${BFBLAS_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(TBB 2021.5 REQUIRED)
find_package(Threads REQUIRED)
include(cmake/library.cmake)
include(cmake/install.cmake)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/debian.cmake)
  # For examples/run.
  add_executable(multiply EXCLUDE_FROM_ALL examples/multiply.c)
  target_link_libraries(multiply PRIVATE bfblas m)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
  endif()
else()
  # As find_package sets it.
  set(bfblas_FORTRAN_MODULE ${PROJECT_SOURCE_DIR}/include/bfblas.f90 CACHE INTERNAL "")
endif()
if(BFBLAS_BENCHMARKS)
  add_subdirectory(bench)
endif()
