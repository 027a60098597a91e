# bfblas_core holds the objects, so that tests can reach the internals; bfblas is the shared library.
add_library(bfblas_core OBJECT
  kernels/cpu.cc kernels/portable.cc kernels/select.cc
  lib/api/batch.cc lib/api/call.cc lib/api/controls.cc lib/api/gemm.cc lib/api/gemv.cc lib/api/integer_width.cc
  lib/api/linear.cc lib/api/transformer.cc lib/api/vector.cc
  lib/attention.cc lib/rms_norm.cc
  lib/choice.cc lib/compress.cc lib/driver.cc lib/partition.cc lib/plan.cc lib/region.cc lib/settings.cc lib/sums.cc
  lib/tiny.cc lib/upcoming.cc lib/weights.cc
  os/cache.cc os/cgroup.cc os/pages.cc
  threading/crew.cc threading/host.cc threading/onetbb.cc threading/scratch.cc threading/team.cc)

# These two leave their plain loops to the compiler.
set_source_files_properties(lib/attention.cc lib/rms_norm.cc PROPERTIES
  COMPILE_OPTIONS "-ftree-vectorize;-ftree-slp-vectorize;-fno-trapping-math;-fno-math-errno;$<$<CONFIG:Release>:-O3>")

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
  bfblas_add_backend(kernels/arm/sme.cc -march=armv8-a ${keep_order})
  # Nothing that a compiler or a sanitizer adds may use a vector register in streaming mode.
  bfblas_add_backend(kernels/arm/sme_streaming.cc -march=armv8-a -mgeneral-regs-only -fno-sanitize=all -fno-lto -O2)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  # g++ would spill pointers into vector and mask registers, where they queue behind a whole tile's arithmetic. Its
  # costs for Zen 3 keep it from the masks.
  set(spill_to_memory $<$<CXX_COMPILER_ID:GNU>:-mtune=znver3>
                      "$<$<CXX_COMPILER_ID:GNU>:-mtune-ctrl=^inter_unit_moves_to_vec$<COMMA>^inter_unit_moves_from_vec>")
  set(avx512 -DBFBLAS_AVX512 -mavx512bw -mavx512dq -mavx512vl -mbmi2 -mfma ${spill_to_memory})
  bfblas_add_backend(kernels/x86/avx512_bf16.cc -mavx512bf16 ${avx512})
  bfblas_add_backend(kernels/x86/avx512.cc ${avx512})
  bfblas_add_backend(kernels/x86/avx2.cc -mavx2 -mfma ${spill_to_memory})
endif()

# A parent project's -ffast-math or -Ofast would lose NaNs, and when linking, make the library set flush-to-zero in its
# host. Only a later level takes back -Ofast.
set(exact_arithmetic -fno-fast-math -fno-unsafe-math-optimizations)

target_include_directories(bfblas_core PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(bfblas_core PRIVATE BFBLAS_VERSION="${PROJECT_VERSION}")
# Contraction would let the same expression round differently in two kernels. Loops are vectorised and unrolled by
# hand; the compiler would only add wide loads of structs, which stall on the narrow stores that filled them.
target_compile_options(bfblas_core PRIVATE ${exact_arithmetic} -ffp-contract=off -fno-tree-vectorize
                                           -fno-tree-slp-vectorize $<$<CONFIG:Release>:-O2>)
# g++ for Arm would otherwise keep a tiny product's Problem in memory, and copy it there.
target_compile_options(bfblas_core PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=sra-max-scalarization-size-Ospeed=256>)
target_link_libraries(bfblas_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
# The library needs no C++ runtime, so a preload puts none in front of the host's. ThreadSanitizer does not model the one
# fence in threading/, which orders no data.
target_compile_options(bfblas_core PRIVATE -fno-exceptions -fno-rtti $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
set_target_properties(bfblas_core PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

add_library(bfblas SHARED)
add_library(bfblas::bfblas ALIAS bfblas)
target_link_libraries(bfblas PRIVATE bfblas_core)
target_include_directories(bfblas PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# nodelete: workers and thread-exit handlers may outlive a dlclose.
target_link_options(bfblas PRIVATE ${exact_arithmetic} -O2 LINKER:-z,nodelete,--as-needed
                                   LINKER:--version-script=${PROJECT_SOURCE_DIR}/lib/api/exports.map)
set_target_properties(bfblas PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                        LINK_DEPENDS ${PROJECT_SOURCE_DIR}/lib/api/exports.map)

if(BFBLAS_TBB)
  add_library(bfblas_tbb MODULE threading/onetbb_module.cc)
  target_include_directories(bfblas_tbb PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(bfblas_tbb PRIVATE TBB::tbb Threads::Threads)
  # ThreadSanitizer cannot follow oneTBB's scheduler.
  target_compile_options(bfblas_tbb PRIVATE -fno-sanitize=thread)
  target_link_options(bfblas_tbb PRIVATE ${exact_arithmetic} -O2)
  set_target_properties(bfblas_tbb PROPERTIES CXX_VISIBILITY_PRESET hidden)
  add_dependencies(bfblas bfblas_tbb)
  # The library looks for the module in its own folder.
  set_target_properties(bfblas PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  set_property(TARGET bfblas APPEND PROPERTY INSTALL_RPATH $ORIGIN)
endif()
