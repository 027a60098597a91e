find_package(GTest REQUIRED)

add_subdirectory(unit)
add_subdirectory(host)
add_subdirectory(install)
