// Builds the operands of a Case, runs it, and judges the result against a plain reference.
// The inputs have NaN in their padding and the output has canaries in its own. What must not be read is NaN too.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tests/support/case.h"
#include "tests/support/operand.h"

namespace bfblas::test {

class Trial {
 public:
  explicit Trial(const Case& which);

  const Call& call() const { return call_; }

  // Restores the output, then makes the call.
  void run(void* library = RTLD_DEFAULT);
  // Empty if the output is right, else the call and its first fault.
  std::string fault() const;

  // With its padding.
  std::vector<std::byte> output() const;
  bool output_is_untouched() const { return output() == initial_output_; }

 private:
  void fill_operands();
  void fill_call();
  bool is_written(Index at) const;
  std::string first_wrong_element() const;
  bool rest_is_untouched() const;

  Case case_;
  Call call_;
  // The factors of the product and of the old output, whatever the routine calls them.
  double alpha_;
  double beta_;
  Operand a_, b_, c_, bias_;
  std::vector<double> initial_values_;
  std::vector<std::byte> initial_output_;
};

// Runs a case once, and returns Trial::fault.
std::string fault_in(const Case& which);

// The exact function, with its limits at the infinities.
double activate(bfblas_activation activation, double value);
// The documented bound on the error of an activation at `value`.
double activation_error(bfblas_activation activation, double value);

}  // namespace bfblas::test
