# Installs the library, its headers, a CMake package and bfblas.pc. The prefix can be moved afterwards.
include(CMakePackageConfigHelpers)

# A oneTBB outside the system's folders must still be found after installing. A sysroot's path would be wrong.
if(NOT CMAKE_CROSSCOMPILING AND NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set_target_properties(bfblas PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

install(TARGETS bfblas EXPORT bfblas INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bfblas)
install(EXPORT bfblas NAMESPACE bfblas:: FILE bfblasTargets.cmake DESTINATION ${package_dir})
configure_package_config_file(cmake/bfblasConfig.cmake.in bfblasConfig.cmake INSTALL_DESTINATION ${package_dir}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(bfblasConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/bfblasConfig.cmake ${PROJECT_BINARY_DIR}/bfblasConfigVersion.cmake
        DESTINATION ${package_dir})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE pc_prefix)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE pc_libdir)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
           OUTPUT_VARIABLE pc_includedir)
configure_file(pkgconfig/bfblas.pc.in bfblas.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/bfblas.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
