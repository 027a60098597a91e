# Checks of the built library: what it exports, and that it loads and picks the right backend on any CPU.
add_test(NAME binary.exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-exports ${CMAKE_NM} $<TARGET_FILE:bfblas>
                                     ${PROJECT_SOURCE_DIR}/include/bfblas.h)
add_test(NAME binary.isa_objects COMMAND_EXPAND_LISTS
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-isa-objects ${CMAKE_NM}
                 "$<FILTER:$<TARGET_OBJECTS:bfblas_core>,INCLUDE,/kernels/(x86|arm)/>")
set_tests_properties(binary.exports binary.isa_objects PROPERTIES LABELS binary)

add_executable(dispatch_probe dispatch_probe.cc)
target_link_libraries(dispatch_probe PRIVATE bfblas test_support)

if(CMAKE_CROSSCOMPILING_EMULATOR)
  set(emulator ${CMAKE_CROSSCOMPILING_EMULATOR})
else()
  find_program(BFBLAS_QEMU qemu-${CMAKE_SYSTEM_PROCESSOR})
  set(emulator ${BFBLAS_QEMU})
endif()

function(add_dispatch_test name cpu backend)
  add_test(NAME dispatch.${name} COMMAND ${emulator} -cpu ${cpu} $<TARGET_FILE:dispatch_probe> ${backend})
  set_tests_properties(dispatch.${name} PROPERTIES LABELS dispatch TIMEOUT 300
                                                   ENVIRONMENT_MODIFICATION BFBLAS_BACKEND=unset:)
  if(NOT emulator)
    set_tests_properties(dispatch.${name} PROPERTIES DISABLED TRUE)
  endif()
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  add_test(NAME binary.streaming COMMAND_EXPAND_LISTS
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-streaming ${CMAKE_OBJDUMP} $<TARGET_OBJECTS:bfblas_core>)
  add_dispatch_test(bf16_without_sve max,sve=off,sme=off bfmmla)
  add_dispatch_test(neoverse_v3 max,sve128=on,sme=off,midr=0x410fd840 bfmmla)
  add_dispatch_test(apple_m2 max,sme=off,midr=0x610f0330 neon)
  add_dispatch_test(apple_m4 max,sme_fa64=off,midr=0x610f0000 sme)
  add_dispatch_test(neoverse_n1 neoverse-n1 neon)
  add_dispatch_test(cortex_a53 cortex-a53 neon)
  add_dispatch_test(sve_without_bf16 a64fx neon)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  add_dispatch_test(haswell Haswell avx2)
  add_dispatch_test(hygon Dhyana avx2)
  add_dispatch_test(avx2_without_fma Haswell,-fma portable)
  add_dispatch_test(avx2_without_xsave Haswell,-xsave portable)
  add_dispatch_test(sandy_bridge SandyBridge portable)
  add_dispatch_test(sse2_only Opteron_G1 portable)
endif()
