# Tests of the installed library. They build and run programs with the host's own tools, without sanitizers.
set(cases prefix files header layouts multi_config pkg_config fortran_module cmake_package fetch_content preload)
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
  set_tests_properties(install.${case} PROPERTIES LABELS install ENVIRONMENT "${environment}")
  if(NOT case MATCHES "prefix|layouts|multi_config|fetch_content")
    set_tests_properties(install.${case} PROPERTIES FIXTURES_REQUIRED installed)
  endif()
endforeach()
set_tests_properties(install.prefix PROPERTIES FIXTURES_SETUP installed)
# It compiles the library again, so it starts first.
set_tests_properties(install.fetch_content PROPERTIES COST 100)
