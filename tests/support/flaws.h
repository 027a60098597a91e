// The ways to spoil a valid call, each with the error number that it must get.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/support/case.h"

namespace bfblas::test {

struct Flaw {
  std::string what;
  int number;
  std::function<void(Call&)> apply;
  // A null pointer or an overflow, which other libraries do not look for.
  bool is_hostile = false;
};

// Small calls with the least leading dimensions, in every form, order and transposition that the routine has.
std::vector<Case> cases_to_spoil(const Routine& routine);

std::vector<Flaw> flaws_of(const Call& call);

}  // namespace bfblas::test
