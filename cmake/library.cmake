# bfblas_core holds the objects, so that tests can reach the internals; bfblas is the shared library.
add_library(bfblas_core OBJECT
  kernels/cpu.cc kernels/portable.cc kernels/select.cc
  lib/api_batch.cc lib/api_controls.cc lib/api_gemm.cc lib/api_gemv.cc lib/api_linear.cc lib/api_vector.cc
  lib/call.cc lib/driver.cc lib/partition.cc lib/plan.cc lib/region.cc lib/settings.cc lib/tiny.cc lib/weights.cc
  threading/cpu_limit.cc threading/headroom.cc threading/openmp.cc threading/pages.cc threading/scratch.cc threading/team.cc
  threading/workers.cc)

# Optional instructions are enabled for one file each, which runs only after the CPU has been checked.
function(bfblas_add_backend source)
  target_sources(bfblas_core PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  # The tiles are scheduled by hand; g++'s early scheduler only adds spills.
  set(keep_order $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  bfblas_add_backend(kernels/arm/bfmmla.cc -march=armv8.2-a+bf16 ${keep_order})
  bfblas_add_backend(kernels/arm/neon.cc ${keep_order})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  # g++ would spill pointers into vector and mask registers, where they queue behind a whole tile's arithmetic. Its
  # costs for Zen 3 keep it from the masks.
  set(spill_to_memory $<$<CXX_COMPILER_ID:GNU>:-mtune=znver3>
                      "$<$<CXX_COMPILER_ID:GNU>:-mtune-ctrl=^inter_unit_moves_to_vec$<COMMA>^inter_unit_moves_from_vec>")
  bfblas_add_backend(kernels/x86/avx512_bf16.cc -mavx512bf16 -mavx512bw -mavx512dq -mavx512vl -mbmi2 -mfma
                     ${spill_to_memory})
  bfblas_add_backend(kernels/x86/avx2.cc -mavx2 -mfma ${spill_to_memory})
endif()

target_include_directories(bfblas_core PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(bfblas_core PRIVATE BFBLAS_VERSION="${PROJECT_VERSION}")
# Contraction would let the same expression round differently in two kernels. Loops are vectorised and unrolled by
# hand; the compiler would only add wide loads of structs, which stall on the narrow stores that filled them.
target_compile_options(bfblas_core PRIVATE -ffp-contract=off -fno-tree-vectorize -fno-tree-slp-vectorize $<$<CONFIG:Release>:-O2>)
target_link_libraries(bfblas_core PUBLIC TBB::tbb Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(bfblas_core PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

add_library(bfblas SHARED)
add_library(bfblas::bfblas ALIAS bfblas)
target_link_libraries(bfblas PRIVATE bfblas_core)
target_include_directories(bfblas PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# nodelete: workers and thread-exit handlers may outlive a dlclose.
target_link_options(bfblas PRIVATE LINKER:-z,nodelete LINKER:--version-script=${PROJECT_SOURCE_DIR}/lib/exports.map)
set_target_properties(bfblas PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                        LINK_DEPENDS ${PROJECT_SOURCE_DIR}/lib/exports.map)
