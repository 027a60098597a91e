# Tests that run the shared library in a process of its own. Each program stands for one kind of host.
include(GoogleTest)
find_package(OpenMP COMPONENTS CXX)

# Long loops are this many times shorter.
if(BFBLAS_SANITIZE OR CMAKE_CROSSCOMPILING)
  set(slowdown 50)
else()
  set(slowdown 1)
endif()

add_library(host_gate STATIC gate.cc)
set_target_properties(host_gate PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(host_gate PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(host_gate PUBLIC BFBLAS_SLOWDOWN=${slowdown} BFBLAS_EMULATED=$<BOOL:${CMAKE_CROSSCOMPILING}>)
target_link_libraries(host_gate PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_library(host_main STATIC main.cc)
target_link_libraries(host_main PUBLIC host_gate GTest::gtest)
# Lazy binding would write to the loader's variables in the middle of a test.
target_link_options(host_main PUBLIC LINKER:-z,now)
# A sanitizer calls dlopen on the library's behalf, and so misses the module beside it.
if(BFBLAS_SANITIZE)
  target_link_options(host_main PUBLIC LINKER:--disable-new-dtags,-rpath,$<TARGET_FILE_DIR:bfblas_tbb>)
endif()

add_custom_target(host_tests)

# A sanitizer's own locks and leak check do not survive the fork of a process with threads.
set(filter *)
if(BFBLAS_SANITIZE)
  set(filter -*Fork*)
endif()

function(add_host name)
  cmake_parse_arguments(PARSE_ARGV 1 host "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${host_SOURCES})
  target_link_libraries(${name} PRIVATE host_main ${host_LIBRARIES})
  add_dependencies(host_tests ${name})
  gtest_discover_tests(${name} TEST_PREFIX host. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       TEST_FILTER ${filter} PROPERTIES LABELS host TIMEOUT 300)
endfunction()

add_host(plain_host SOURCES plain_host_test.cc executor_test.cc LIBRARIES bfblas)
add_host(tbb_host SOURCES tbb_host_test.cc LIBRARIES bfblas TBB::tbb)
# Sanitizers replace the allocator and reserve terabytes, and an emulator has memory and threads of its own.
if(NOT BFBLAS_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_host(starved_host SOURCES starved_host_test.cc memory_test.cc interposer.cc LIBRARIES bfblas)
  set_target_properties(starved_host PROPERTIES ENABLE_EXPORTS ON)
  foreach(bytes 1 4188000 8386000 20000000)
    add_executable(thread_local_host_${bytes} thread_local_host.cc interposer.cc)
    target_compile_definitions(thread_local_host_${bytes} PRIVATE BFBLAS_THREAD_LOCAL_BYTES=${bytes})
    target_link_libraries(thread_local_host_${bytes} PRIVATE bfblas host_gate)
    set_target_properties(thread_local_host_${bytes} PROPERTIES ENABLE_EXPORTS ON)
    add_test(NAME host.ThreadLocalData.${bytes} COMMAND thread_local_host_${bytes})
    set_tests_properties(host.ThreadLocalData.${bytes} PROPERTIES LABELS host TIMEOUT 60)
  endforeach()
endif()

add_host(loader_host SOURCES loader_test.cc messages_test.cc)
add_dependencies(loader_host bfblas)
target_compile_definitions(loader_host PRIVATE BFBLAS_LIBRARY="$<TARGET_FILE:bfblas>")

# Builds <name>_plugin.cc, and gives its path to the loader host as BFBLAS_<NAME>_PLUGIN.
function(add_plugin name)
  add_library(${name}_plugin SHARED ${name}_plugin.cc)
  target_link_libraries(${name}_plugin PRIVATE ${ARGN})
  string(TOUPPER ${name} upper)
  target_compile_definitions(loader_host PRIVATE BFBLAS_${upper}_PLUGIN="$<TARGET_FILE:${name}_plugin>")
  add_dependencies(loader_host ${name}_plugin)
endfunction()

add_plugin(xerbla)
add_plugin(dormant)
set_target_properties(dormant_plugin PROPERTIES OUTPUT_NAME omp_dormant)
add_plugin(lifetime host_gate)
if(OpenMP_CXX_FOUND)
  add_plugin(openmp OpenMP::OpenMP_CXX)
endif()

# The loader initialises the later library first, so the plugin calls before bfblas's own constructors could run.
add_executable(lifetime_host lifetime_host.cc)
target_link_libraries(lifetime_host PRIVATE bfblas lifetime_plugin)
target_link_options(lifetime_host PRIVATE LINKER:--no-as-needed)
add_dependencies(host_tests lifetime_host)
add_test(NAME host.Lifetime.CallsBeforeAndAfterMain COMMAND lifetime_host)
set_tests_properties(host.Lifetime.CallsBeforeAndAfterMain PROPERTIES LABELS host TIMEOUT 300)
