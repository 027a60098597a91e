# Tests of the library's pure functions.
add_executable(unit_test os_test.cc threading_test.cc partition_test.cc plan_test.cc select_test.cc)
target_link_libraries(unit_test PRIVATE bfblas_core GTest::gtest_main)
target_compile_options(unit_test PRIVATE -O1)
add_test(NAME unit COMMAND unit_test)
