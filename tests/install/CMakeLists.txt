# Tests of the installed library. They build and run programs with the host's own tools, without sanitizers.
set(cases prefix files header layouts multi_config pkg_config fortran_module cmake_package fetch_content preload
          preload_over_64_bit_integers mpi_ranks_keep_to_their_cores fast_math old_tools)
find_program(DPKG_DEB dpkg-deb)
# A .deb can depend only on a oneTBB that came from a package.
if(DPKG_DEB AND TBB_DIR MATCHES "^(/usr)?/lib/")
  list(APPEND cases deb)
endif()

set(environment
    CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} TBB_DIR=${TBB_DIR} CMAKE_GENERATOR=${CMAKE_GENERATOR}
    SOURCE=${PROJECT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR} LIBDIR=${CMAKE_INSTALL_LIBDIR} VERSION=${PROJECT_VERSION})
foreach(case ${cases})
  add_test(NAME install.${case} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/cases.sh ${case})
  set_tests_properties(install.${case} PROPERTIES LABELS install ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
  if(NOT case MATCHES "prefix|layouts|multi_config|fetch_content|fast_math|old_tools")
    set_tests_properties(install.${case} PROPERTIES FIXTURES_REQUIRED installed)
  endif()
endforeach()
set_tests_properties(install.prefix PROPERTIES FIXTURES_SETUP installed)
# These compile the library again, so they start first.
set_tests_properties(install.fetch_content install.fast_math PROPERTIES COST 100)
