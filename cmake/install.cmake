# Installs the library, its headers, a CMake package and bfblas.pc. The prefix can be moved afterwards.
include(CMakePackageConfigHelpers)

# A oneTBB outside the system's folders must still be found after installing. A sysroot's path would be wrong.
if(NOT CMAKE_CROSSCOMPILING AND NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set_target_properties(bfblas PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

install(TARGETS bfblas EXPORT bfblas INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)

# Users need nothing from oneTBB at build time, so the exported target is the whole package.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bfblas)
install(EXPORT bfblas NAMESPACE bfblas:: FILE bfblasConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(bfblasConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/bfblasConfigVersion.cmake DESTINATION ${package_dir})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE pc_prefix)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE pc_libdir)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
           OUTPUT_VARIABLE pc_includedir)
configure_file(pkgconfig/bfblas.pc.in bfblas.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/bfblas.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
