# Calls any routine of any library by name and checks the result. It knows nothing of bfblas's internals.
add_library(test_support STATIC call.cc case.cc flaws.cc operand.cc trial.cc xerbla.cc)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_support PUBLIC ${CMAKE_DL_LIBS})
# Routines and xerbla_ are looked up at run time, in the test program too.
target_link_options(test_support INTERFACE -rdynamic)
# The reference is most of a test's time, so it stays fast in debug and sanitizer builds.
target_compile_options(test_support PRIVATE -O2 -fno-sanitize=all)

# ThreadSanitizer cannot follow oneTBB's scheduler, so the one file that uses it is left out and described instead.
if(BFBLAS_SANITIZE MATCHES thread)
  set(workers ${PROJECT_SOURCE_DIR}/threading/workers.cc)
  target_sources(bfblas_core PRIVATE tsan_workers.cc)
  set_property(SOURCE ${workers} tsan_workers.cc TARGET_DIRECTORY bfblas_core
               APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=thread)
  set_property(SOURCE ${workers} TARGET_DIRECTORY bfblas_core
               APPEND PROPERTY COMPILE_DEFINITIONS run_on_workers=run_on_unseen_workers)
endif()
