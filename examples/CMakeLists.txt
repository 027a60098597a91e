# Builds the examples as a project of your own would: against an installed bfblas, or fetching it.
#
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=<prefix>
#   cmake -S examples -B build/examples -DBFBLAS_GIT_URL=<url>
cmake_minimum_required(VERSION 3.22)
project(bfblas_examples LANGUAGES C)

if(BFBLAS_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(bfblas GIT_REPOSITORY ${BFBLAS_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(bfblas)
else()
  find_package(bfblas 0.1 REQUIRED)
endif()

foreach(example multiply feed_forward)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE bfblas::bfblas m)
endforeach()

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(with_module with_module.f90 ${bfblas_FORTRAN_MODULE})
  target_link_libraries(with_module PRIVATE bfblas::bfblas)
  add_executable(with_external with_external.f90)
  target_link_libraries(with_external PRIVATE bfblas::bfblas)
endif()
