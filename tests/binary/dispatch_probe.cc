// Succeeds if the shared library chooses the backend named on the command line, and every routine then runs.
#include <iostream>
#include <string>

#include "tests/support/trial.h"

int main(int argc, char** argv) {
  using namespace bfblas::test;
  const std::string backend = bfblas_get_backend();
  std::cout << "backend: " << backend << '\n';
  if (argc != 2 || backend != argv[1]) return 1;

  const Draw draw = seeded_draw(1);
  for (const Routine& routine : kRoutines) {
    for (const Shape shape : {Shape{5, 7, 9, 2}, Shape{2, 70, 130}, Shape{67, 70, 75}}) {
      const std::string fault = fault_in(draw_case(routine, shape, draw));
      if (fault.empty()) continue;
      std::cout << fault << '\n';
      return 1;
    }
  }
}
