# Installs bfblas.pc. It is written at that time, since `cmake --install --prefix` can still change the prefix.
install(DIRECTORY DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(CODE "include([[${CMAKE_CURRENT_LIST_DIR}/write.cmake]])
              bfblas_write_pc([[${CMAKE_INSTALL_LIBDIR}]] [[${CMAKE_INSTALL_INCLUDEDIR}]]
                              [[${PROJECT_DESCRIPTION}]] [[${PROJECT_VERSION}]])")
