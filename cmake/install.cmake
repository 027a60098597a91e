# Installs the library, its headers, a CMake package and bfblas.pc. The prefix can be moved afterwards.
include(CMakePackageConfigHelpers)

install(TARGETS bfblas EXPORT bfblas INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(BFBLAS_TBB)
  # A oneTBB outside the system's folders must still be found after installing. A sysroot's path would be wrong.
  if(NOT CMAKE_CROSSCOMPILING AND NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
    set_target_properties(bfblas_tbb PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
  install(TARGETS bfblas_tbb LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

# The Fortran module for 64-bit integers differs from the other only in one kind and in the symbols' suffixes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/bfblas.f90)
file(READ include/bfblas.f90 module)
string(REGEX REPLACE ".*\nmodule bfblas\n" "! Made from bfblas.f90. Compile that file first.\nmodule bfblas64\n"
       module "${module}")
string(REPLACE "bfblas_int = c_int" "bfblas_int = c_int64_t" module "${module}")
string(REGEX REPLACE "(name=\"[a-z0-9_]+)" "\\164_" module "${module}")
string(REPLACE "bf16bf16f3264_" "bf16bf16f32_64" module "${module}")
file(CONFIGURE OUTPUT bfblas64.f90 CONTENT "${module}" @ONLY)
install(FILES include/bfblas.h include/bfblas.f90 ${PROJECT_BINARY_DIR}/bfblas64.f90 TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bfblas)
install(EXPORT bfblas NAMESPACE bfblas:: FILE bfblasTargets.cmake DESTINATION ${package_dir})
configure_package_config_file(cmake/bfblasConfig.cmake.in bfblasConfig.cmake INSTALL_DESTINATION ${package_dir}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(bfblasConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/bfblasConfig.cmake ${PROJECT_BINARY_DIR}/bfblasConfigVersion.cmake
        DESTINATION ${package_dir})

include(pkgconfig/install.cmake)
