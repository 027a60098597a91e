# Calls any routine of any library by name and checks the result. It knows nothing of bfblas's internals.
add_library(test_support STATIC call.cc case.cc flaws.cc operand.cc trial.cc xerbla.cc)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_support PUBLIC ${CMAKE_DL_LIBS})
# Routines and xerbla_ are looked up at run time, in the test program too.
target_link_options(test_support INTERFACE -rdynamic)
# The reference is most of a test's time, so it stays fast in debug and sanitizer builds.
target_compile_options(test_support PRIVATE -O2 -fno-sanitize=all)

# For programs that link bfblas_core and run it in a oneTBB arena. They find the module as the shared library does.
add_library(test_core INTERFACE)
target_link_libraries(test_core INTERFACE bfblas_core $<TARGET_OBJECTS:bfblas_core> TBB::tbb)
add_dependencies(test_core bfblas_tbb)
target_link_options(test_core INTERFACE LINKER:--disable-new-dtags,-rpath,$<TARGET_FILE_DIR:bfblas_tbb>)
