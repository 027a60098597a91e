// Eigen 5's bf16 matrix product, sent to bfblas's sbgemm_ and checked against fp32.
//
//   c++ -O2 eigen.cc $(pkg-config --cflags --libs eigen3 bfblas) && BFBLAS_VERBOSE=1 ./a.out
#define EIGEN_USE_BLAS
#define EIGEN_USE_OPENBLAS_BFLOAT16 1

// Eigen 5.0.1 passes beta = 1 with a result that it has not initialised, so it is wrong with any BLAS unless it is
// told to zero new matrices. Define SHOW_EIGEN_BUG to see that.
#ifndef SHOW_EIGEN_BUG
#define EIGEN_INITIALIZE_MATRICES_BY_ZERO
#endif

#include <Eigen/Core>
#include <cstdio>

int main() {
  using Bf16Matrix = Eigen::MatrixX<Eigen::bfloat16>;
  const Bf16Matrix a = Bf16Matrix::Random(120, 200);
  const Bf16Matrix b = Bf16Matrix::Random(200, 90);
  // lazyProduct needs no BLAS.
  const Eigen::MatrixXf expected = a.cast<float>().lazyProduct(b.cast<float>());

  // More than once, because fresh memory happens to be zero.
  bool right = true;
  for (int round = 0; round < 3; ++round) {
    const Bf16Matrix c = a * b;
    const float error = (c.cast<float>() - expected).norm() / expected.norm();
    std::printf("relative error against fp32: %.2g\n", error);
    right = right && error <= 0x1p-8f;
  }
  return right ? 0 : 1;
}
