# Builds the extension module and the copy of the library that lies beside it. pip runs this through pyproject.toml.
cmake_minimum_required(VERSION 3.22)
project(bfblas_python LANGUAGES C CXX)

# An sdist carries the library's sources, and a checkout has them one folder up.
if(EXISTS ${PROJECT_SOURCE_DIR}/library)
  set(library_sources library)
else()
  set(library_sources ..)
endif()
set(BFBLAS_TBB OFF CACHE BOOL "Build the oneTBB module")
add_subdirectory(${library_sources} library EXCLUDE_FROM_ALL)
# A wheel cannot hold the symbolic links that a versioned library comes with.
set_property(TARGET bfblas PROPERTY VERSION)
set_property(TARGET bfblas PROPERTY SOVERSION)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS
  native/array.cc native/matmul.cc native/module.cc native/transformer.cc native/weights.cc)
target_compile_features(_native PRIVATE cxx_std_20)
target_compile_options(_native PRIVATE -Wall -Wextra -Wshadow $<$<BOOL:${BFBLAS_WERROR}>:-Werror>)
target_link_libraries(_native PRIVATE bfblas::bfblas)
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN CXX_SCAN_FOR_MODULES OFF)

install(TARGETS _native bfblas LIBRARY DESTINATION bfblas COMPONENT python)
