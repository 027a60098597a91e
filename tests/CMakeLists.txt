find_package(GTest REQUIRED)

add_subdirectory(support)
add_subdirectory(results)
# The other tests would add only build time to a search for races.
if(BFBLAS_SANITIZE MATCHES thread)
  return()
endif()

add_subdirectory(unit)
add_subdirectory(fuzz)
add_subdirectory(compare)
add_subdirectory(host)
if(NOT BFBLAS_SANITIZE)
  add_subdirectory(binary)
  if(NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(install)
  endif()
endif()
