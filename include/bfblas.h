/* bfblas: bf16 matrix multiplication. To use the header of another BLAS as well, include it first. */
#ifndef BFBLAS_H
#define BFBLAS_H

#include <stdint.h>

#ifdef __cplusplus
/* A fixed underlying type keeps a bad value well defined, so that it can be reported. */
#define BFBLAS_ENUM_BASE : int
extern "C" {
#else
#define BFBLAS_ENUM_BASE
#endif

#if defined(__GSL_CBLAS_H__) || defined(CBLAS_ENUM_DEFINED_H) || (defined(CBLAS_H) && defined(BLIS_TYPE_DEFS_H))
/* GSL, ATLAS and BLIS have the enums, but only as tags. */
typedef enum CBLAS_ORDER CBLAS_ORDER;
typedef enum CBLAS_TRANSPOSE CBLAS_TRANSPOSE;
typedef enum CBLAS_UPLO CBLAS_UPLO;
typedef CBLAS_ORDER CBLAS_LAYOUT;
#elif !defined(CBLAS_H) && !defined(__MKL_CBLAS_H__)
typedef enum CBLAS_ORDER BFBLAS_ENUM_BASE { CblasRowMajor = 101, CblasColMajor = 102 } CBLAS_ORDER;
typedef enum CBLAS_TRANSPOSE BFBLAS_ENUM_BASE {
  CblasNoTrans = 111,
  CblasTrans = 112,
  CblasConjTrans = 113,
  CblasConjNoTrans = 114
} CBLAS_TRANSPOSE;
typedef enum CBLAS_UPLO BFBLAS_ENUM_BASE { CblasUpper = 121, CblasLower = 122 } CBLAS_UPLO;
typedef CBLAS_ORDER CBLAS_LAYOUT;
#endif

/* The upper 16 bits of an IEEE float. */
typedef uint16_t bfblas_bf16;

/* ---- BLAS ---- */

/* An OpenBLAS with 64-bit integers gives these names other types. Beside its header, use the names that end in 64_. */
#if !(defined(CBLAS_H) && defined(OPENBLAS_USE64BITINT))

/* C = alpha * op(A) * op(B) + beta * C. */
void cblas_sbgemm(CBLAS_ORDER order, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, int m, int n, int k, float alpha,
                  const bfblas_bf16* a, int lda, const bfblas_bf16* b, int ldb, float beta, float* c, int ldc);
void cblas_bgemm(CBLAS_ORDER order, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, int m, int n, int k,
                 bfblas_bf16 alpha, const bfblas_bf16* a, int lda, const bfblas_bf16* b, int ldb, bfblas_bf16 beta,
                 bfblas_bf16* c, int ldc);

/* MKL's name for cblas_sbgemm. Its own declaration has other integer types, and stands if it came first. */
#if !(defined(__MKL_CBLAS_H__) && defined(MKL_BF16))
void cblas_gemm_bf16bf16f32(CBLAS_ORDER order, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, int m, int n, int k,
                            float alpha, const bfblas_bf16* a, int lda, const bfblas_bf16* b, int ldb, float beta,
                            float* c, int ldc);
#endif

/* As cblas_sbgemm, on one triangle of a square C. The two names are one routine. */
void cblas_sbgemmt(CBLAS_ORDER order, CBLAS_UPLO uplo, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, int n, int k,
                   float alpha, const bfblas_bf16* a, int lda, const bfblas_bf16* b, int ldb, float beta, float* c,
                   int ldc);
void cblas_sbgemmtr(CBLAS_ORDER order, CBLAS_UPLO uplo, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, int n, int k,
                    float alpha, const bfblas_bf16* a, int lda, const bfblas_bf16* b, int ldb, float beta, float* c,
                    int ldc);

/* Many products. a, b and c have an entry a product; the other arrays have an entry a group. */
void cblas_sbgemm_batch(CBLAS_ORDER order, const CBLAS_TRANSPOSE* transa, const CBLAS_TRANSPOSE* transb, const int* m,
                        const int* n, const int* k, const float* alpha, const bfblas_bf16** a, const int* lda,
                        const bfblas_bf16** b, const int* ldb, const float* beta, float** c, const int* ldc,
                        int group_count, const int* group_size);
void cblas_sbgemm_batch_strided(CBLAS_ORDER order, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, int m, int n, int k,
                                float alpha, const bfblas_bf16* a, int lda, int stride_a, const bfblas_bf16* b, int ldb,
                                int stride_b, float beta, float* c, int ldc, int stride_c, int count);

/* y = alpha * op(A) * x + beta * y. */
void cblas_sbgemv(CBLAS_ORDER order, CBLAS_TRANSPOSE trans, int m, int n, float alpha, const bfblas_bf16* a, int lda,
                  const bfblas_bf16* x, int incx, float beta, float* y, int incy);
void cblas_bgemv(CBLAS_ORDER order, CBLAS_TRANSPOSE trans, int m, int n, bfblas_bf16 alpha, const bfblas_bf16* a,
                 int lda, const bfblas_bf16* x, int incx, bfblas_bf16 beta, bfblas_bf16* y, int incy);

float cblas_sbdot(int n, const bfblas_bf16* x, int incx, const bfblas_bf16* y, int incy);
void cblas_bscal(int n, bfblas_bf16 alpha, bfblas_bf16* x, int incx);

/* Conversions round to nearest even, turn denormals into signed zeros and make NaNs quiet. */
void cblas_sbstobf16(int n, const float* in, int incin, bfblas_bf16* out, int incout);
void cblas_sbdtobf16(int n, const double* in, int incin, bfblas_bf16* out, int incout);
void cblas_sbf16tos(int n, const bfblas_bf16* in, int incin, float* out, int incout);
void cblas_dbf16tod(int n, const bfblas_bf16* in, int incin, double* out, int incout);

#endif

/* ---- The same with 64-bit integers ---- */

void cblas_sbgemm64_(CBLAS_ORDER order, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, int64_t m, int64_t n, int64_t k,
                     float alpha, const bfblas_bf16* a, int64_t lda, const bfblas_bf16* b, int64_t ldb, float beta,
                     float* c, int64_t ldc);
void cblas_bgemm64_(CBLAS_ORDER order, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, int64_t m, int64_t n, int64_t k,
                    bfblas_bf16 alpha, const bfblas_bf16* a, int64_t lda, const bfblas_bf16* b, int64_t ldb,
                    bfblas_bf16 beta, bfblas_bf16* c, int64_t ldc);
#ifndef __MKL_CBLAS_64_H__
void cblas_gemm_bf16bf16f32_64(CBLAS_ORDER order, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, int64_t m, int64_t n,
                               int64_t k, float alpha, const bfblas_bf16* a, int64_t lda, const bfblas_bf16* b,
                               int64_t ldb, float beta, float* c, int64_t ldc);
#endif
void cblas_sbgemmt64_(CBLAS_ORDER order, CBLAS_UPLO uplo, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, int64_t n,
                      int64_t k, float alpha, const bfblas_bf16* a, int64_t lda, const bfblas_bf16* b, int64_t ldb,
                      float beta, float* c, int64_t ldc);
void cblas_sbgemmtr64_(CBLAS_ORDER order, CBLAS_UPLO uplo, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, int64_t n,
                       int64_t k, float alpha, const bfblas_bf16* a, int64_t lda, const bfblas_bf16* b, int64_t ldb,
                       float beta, float* c, int64_t ldc);
void cblas_sbgemm_batch64_(CBLAS_ORDER order, const CBLAS_TRANSPOSE* transa, const CBLAS_TRANSPOSE* transb,
                           const int64_t* m, const int64_t* n, const int64_t* k, const float* alpha,
                           const bfblas_bf16** a, const int64_t* lda, const bfblas_bf16** b, const int64_t* ldb,
                           const float* beta, float** c, const int64_t* ldc, int64_t group_count,
                           const int64_t* group_size);
void cblas_sbgemm_batch_strided64_(CBLAS_ORDER order, CBLAS_TRANSPOSE transa, CBLAS_TRANSPOSE transb, int64_t m,
                                   int64_t n, int64_t k, float alpha, const bfblas_bf16* a, int64_t lda,
                                   int64_t stride_a, const bfblas_bf16* b, int64_t ldb, int64_t stride_b, float beta,
                                   float* c, int64_t ldc, int64_t stride_c, int64_t count);
void cblas_sbgemv64_(CBLAS_ORDER order, CBLAS_TRANSPOSE trans, int64_t m, int64_t n, float alpha, const bfblas_bf16* a,
                     int64_t lda, const bfblas_bf16* x, int64_t incx, float beta, float* y, int64_t incy);
void cblas_bgemv64_(CBLAS_ORDER order, CBLAS_TRANSPOSE trans, int64_t m, int64_t n, bfblas_bf16 alpha,
                    const bfblas_bf16* a, int64_t lda, const bfblas_bf16* x, int64_t incx, bfblas_bf16 beta,
                    bfblas_bf16* y, int64_t incy);
float cblas_sbdot64_(int64_t n, const bfblas_bf16* x, int64_t incx, const bfblas_bf16* y, int64_t incy);
void cblas_bscal64_(int64_t n, bfblas_bf16 alpha, bfblas_bf16* x, int64_t incx);
void cblas_sbstobf1664_(int64_t n, const float* in, int64_t incin, bfblas_bf16* out, int64_t incout);
void cblas_sbdtobf1664_(int64_t n, const double* in, int64_t incin, bfblas_bf16* out, int64_t incout);
void cblas_sbf16tos64_(int64_t n, const bfblas_bf16* in, int64_t incin, float* out, int64_t incout);
void cblas_dbf16tod64_(int64_t n, const bfblas_bf16* in, int64_t incin, double* out, int64_t incout);

/* ---- Linear layers on weights that are packed once ---- */

typedef enum bfblas_type BFBLAS_ENUM_BASE { BFBLAS_BF16, BFBLAS_F32 } bfblas_type;
typedef enum bfblas_activation BFBLAS_ENUM_BASE {
  BFBLAS_IDENTITY,
  BFBLAS_RELU,
  BFBLAS_GELU,
  BFBLAS_SILU
} bfblas_activation;
typedef enum bfblas_status BFBLAS_ENUM_BASE {
  BFBLAS_SUCCESS,
  BFBLAS_NULL_POINTER,
  BFBLAS_BAD_TYPE,
  BFBLAS_BAD_ACTIVATION,
  BFBLAS_BAD_SIZE,
  BFBLAS_BAD_STRIDE,
  BFBLAS_OUT_OF_MEMORY,
  BFBLAS_BAD_ROW,
  BFBLAS_BAD_THREADING
} bfblas_status;

/* Immutable, so any number of threads may use one at once. */
typedef struct bfblas_weights bfblas_weights;

/* W[j][l] = w[j * n_stride + l * k_stride] for j < n, l < k. The caller may free w afterwards. */
bfblas_status bfblas_pack(bfblas_weights** out, bfblas_type type, const void* w, int64_t n, int64_t k, int64_t n_stride,
                          int64_t k_stride);

/* y = activation(x * W^T + bias); x is m by k and y is m by n, row-major; bias may be null. */
bfblas_status bfblas_linear(const bfblas_weights* weights, int64_t m, bfblas_type x_type, const void* x, int64_t ldx,
                            const float* bias, bfblas_activation activation, bfblas_type y_type, void* y, int64_t ldy);

/* The memory that the weights take. 0 for a null pointer. */
int64_t bfblas_weights_bytes(const bfblas_weights* weights);

/* Reads rows of W back exactly: out[i * ldo + l] = W[rows[i]][l] for i < count. Null rows means 0, 1, 2, ... */
bfblas_status bfblas_unpack(const bfblas_weights* weights, int64_t count, const int64_t* rows, bfblas_type type,
                            void* out, int64_t ldo);

/* Does nothing with a null pointer. */
void bfblas_free(bfblas_weights* weights);

/* A static string, never null. */
const char* bfblas_status_string(bfblas_status status);

/* ---- The steps of a transformer between its linear layers ---- */

/* The longest row of a head. */
#define BFBLAS_MOST_DEPTH 256

typedef struct bfblas_heads_shape {
  int64_t batch, heads, rows, depth;
} bfblas_heads_shape;

/* A tensor of such a shape, with dense rows. Strides count elements, and 0 repeats an input along that axis. */
typedef struct bfblas_heads {
  void* data;
  int64_t batch_stride, head_stride, row_stride;
} bfblas_heads;

typedef struct bfblas_attention_arguments {
  bfblas_type type;
  bfblas_heads_shape shape; /* of q and out */
  int64_t key_heads, keys;  /* the heads and rows of k and v */
  bfblas_heads q, k, v, out;
  bfblas_heads mask;   /* a row of `keys` terms for each query, or null data */
  int mask_is_boolean; /* it has a byte for each key instead, and 0 hides the key */
  int causal;          /* query i sees keys 0 to i alone */
  float scale;
} bfblas_attention_arguments;

/* out = softmax(scale * q * k^T + mask) * v, for each head. */
bfblas_status bfblas_attention(const bfblas_attention_arguments* arguments);

/* y = weight * x / sqrt(mean(x^2) + epsilon), for each of m rows of n values. */
bfblas_status bfblas_rms_norm(bfblas_type type, int64_t m, int64_t n, const void* x, int64_t ldx, const void* weight,
                              float epsilon, void* y, int64_t ldy);

/* ---- Controls ---- */

/* The most threads that one call uses, for the whole process. A count below 1 restores the default. */
void bfblas_set_num_threads(int count);
int bfblas_get_num_threads(void);

/* Where threads come from, for the whole process. AUTO is oneTBB, or the host's OpenMP runtime if that binds them. */
typedef enum bfblas_threading BFBLAS_ENUM_BASE {
  BFBLAS_THREADING_AUTO,
  BFBLAS_THREADING_TBB,
  BFBLAS_THREADING_OPENMP,
  BFBLAS_THREADING_THREADS
} bfblas_threading;
bfblas_status bfblas_set_threading(bfblas_threading threading);

/* A pool of the host's own. run calls work(job, i) for each i below count, on any threads and in any order, and returns
 * when those calls have. count is at most threads, which includes the thread that calls run. */
typedef struct bfblas_executor {
  void (*run)(void* context, int count, void (*work)(void* job, int i), void* job);
  void* context;
  int threads;
} bfblas_executor;

/* Calls use this pool from now on, so it must stay valid while they can. Null goes back to the threading above. */
bfblas_status bfblas_set_executor(const bfblas_executor* executor);

/* "sme", "bfmmla", "neon", "amx", "avx512bf16", "avx512", "avx2" or "portable". */
const char* bfblas_get_backend(void);

/* "major.minor.patch". */
const char* bfblas_get_version(void);

#ifdef __cplusplus
}
#endif
#undef BFBLAS_ENUM_BASE

#endif /* BFBLAS_H */
