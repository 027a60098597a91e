# `cpack` in the build folder makes one .deb with everything that install.cmake installs.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The bfblas authors" CACHE STRING "Maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION "The bf16 routines of BLAS and pre-packed linear layers, multithreaded, for Arm and x86.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)

if(CMAKE_CROSSCOMPILING)
  # dpkg can tell neither for a foreign library.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, libstdc++6, libtbb12")
  string(REPLACE aarch64 arm64 architecture ${CMAKE_SYSTEM_PROCESSOR})
  string(REPLACE x86_64 amd64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${architecture})
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()

# Refreshes the loader's cache on installation, so that LD_PRELOAD=libbfblas.so needs no path.
file(WRITE ${PROJECT_BINARY_DIR}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)

include(CPack)
