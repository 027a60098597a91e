// Eigen's bf16 matrix product, sent to bfblas's sbgemm_ and checked against fp32.
//
//   c++ -O2 eigen.cc $(pkg-config --cflags --libs eigen3 bfblas) && BFBLAS_VERBOSE=1 ./a.out
//
// Run it before relying on a version of Eigen. It fails on 5.0.0 and 5.0.1, which are wrong with any BLAS: they have it
// add to memory that is not initialised, and then overwrite the matrix that the product should be added to.
#define EIGEN_USE_BLAS
#define EIGEN_USE_OPENBLAS_BFLOAT16 1

#include <Eigen/Core>
#include <cstdio>

namespace {

using Bf16Matrix = Eigen::MatrixX<Eigen::bfloat16>;

bool is_close(const char* expression, const Bf16Matrix& result, const Eigen::MatrixXf& expected) {
  const float error = (result.cast<float>() - expected).norm() / expected.norm();
  std::printf("%s: relative error against fp32 %.2g\n", expression, error);
  return error <= 0x1p-8f;
}

}  // namespace

int main() {
  const Bf16Matrix a = Bf16Matrix::Random(120, 200);
  const Bf16Matrix b = Bf16Matrix::Random(200, 90);
  const Bf16Matrix c = Bf16Matrix::Constant(120, 90, Eigen::bfloat16(100));
  // lazyProduct needs no BLAS.
  const Eigen::MatrixXf product = a.cast<float>().lazyProduct(b.cast<float>());

  // More than once, because fresh memory happens to be zero.
  bool right = true;
  for (int round = 0; round < 3; ++round) {
    right = is_close("a * b", a * b, product) && right;
    right = is_close("c + a * b", c + a * b, c.cast<float>() + product) && right;
  }
  return right ? 0 : 1;
}
