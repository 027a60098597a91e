# Runs during installation. Either folder may be absolute, or relative to the prefix.
cmake_policy(VERSION 3.22)

function(bfblas_write_pc libdir includedir description version)
  # The prefix / arrives as an empty string.
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  cmake_path(APPEND prefix "${libdir}" pkgconfig OUTPUT_VARIABLE folder)

  # A path from ${pcfiledir} lets the prefix be moved. It is wrong where the folders do not move with the prefix, or
  # where a link gives ".." another meaning. And pkg-config omits the system's folders only if they are spelled plainly.
  file(REAL_PATH "$ENV{DESTDIR}${prefix}" real_prefix)
  file(REAL_PATH "$ENV{DESTDIR}${folder}" real_folder)
  file(RELATIVE_PATH way_up "${folder}" "${prefix}")
  file(RELATIVE_PATH real_way_up "${real_folder}" "${real_prefix}")
  if(NOT IS_ABSOLUTE "${libdir}" AND NOT IS_ABSOLUTE "${includedir}" AND NOT prefix MATCHES "^/(usr)?$"
     AND way_up STREQUAL real_way_up)
    set(prefix "\${pcfiledir}/${way_up}")
  endif()
  string(REGEX REPLACE "/$" "" prefix "${prefix}")

  foreach(name libdir includedir)
    if(NOT IS_ABSOLUTE "${${name}}")
      set(${name} "\${prefix}/${${name}}")
    endif()
  endforeach()

  message(STATUS "Installing: $ENV{DESTDIR}${folder}/bfblas.pc")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/bfblas.pc.in" "$ENV{DESTDIR}${folder}/bfblas.pc" @ONLY
                 NO_SOURCE_PERMISSIONS)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${folder}/bfblas.pc" PARENT_SCOPE)
endfunction()
