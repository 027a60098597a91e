# The AVX-512 and AMX backends once more, on a software model of their instructions and under other names.
add_library(x86_model STATIC instructions.cc ${PROJECT_SOURCE_DIR}/kernels/x86/avx512.cc
                             ${PROJECT_SOURCE_DIR}/kernels/x86/avx512_bf16.cc)
target_include_directories(x86_model PRIVATE . PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(x86_model INTERFACE BFBLAS_X86_MODEL
  PRIVATE BFBLAS_AVX512 kAmxBackend=kModelledAmxBackend kAvx512Bf16Backend=kModelledAvx512Bf16Backend
          kAvx512Backend=kModelledAvx512Backend
          # Unrolled and inlined, the model would take many minutes to compile.
          BFBLAS_INLINE=inline BFBLAS_LAMBDA= BFBLAS_UNROLL=)
target_compile_options(x86_model PRIVATE -O1 -ffp-contract=off -Wno-psabi)
set_source_files_properties(instructions.cc PROPERTIES COMPILE_OPTIONS -O3)
