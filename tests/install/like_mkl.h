/* Stands in for mkl.h, which no test can count on. It has the traits that matter to bfblas.h: its guards, enums named
   after CBLAS_LAYOUT, and two of bfblas's functions, with MKL's integer types and an exception specification. */
#define __MKL_CBLAS_H__
#define __MKL_CBLAS_64_H__
#define MKL_BF16 unsigned short
#ifdef MKL_ILP64
#define MKL_INT long long
#else
#define MKL_INT int
#endif

#ifdef __cplusplus
#define NEVER_THROWS noexcept
extern "C" {
#else
#define NEVER_THROWS
#endif

typedef enum CBLAS_LAYOUT { CblasRowMajor = 101, CblasColMajor } CBLAS_LAYOUT;
typedef enum CBLAS_TRANSPOSE { CblasNoTrans = 111, CblasTrans, CblasConjTrans } CBLAS_TRANSPOSE;
typedef enum CBLAS_UPLO { CblasUpper = 121, CblasLower } CBLAS_UPLO;
typedef CBLAS_LAYOUT CBLAS_ORDER;

void cblas_gemm_bf16bf16f32(CBLAS_LAYOUT, CBLAS_TRANSPOSE, CBLAS_TRANSPOSE, MKL_INT, MKL_INT, MKL_INT, float,
                            const MKL_BF16*, MKL_INT, const MKL_BF16*, MKL_INT, float, float*, MKL_INT) NEVER_THROWS;
void cblas_gemm_bf16bf16f32_64(CBLAS_LAYOUT, CBLAS_TRANSPOSE, CBLAS_TRANSPOSE, long long, long long, long long, float,
                               const MKL_BF16*, long long, const MKL_BF16*, long long, float, float*, long long);

#ifdef __cplusplus
}
#endif
