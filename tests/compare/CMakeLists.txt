# Built and started by tests/compare/run.
add_executable(compare_openblas EXCLUDE_FROM_ALL compare.cc)
target_link_libraries(compare_openblas PRIVATE test_support)
add_dependencies(compare_openblas bfblas)
