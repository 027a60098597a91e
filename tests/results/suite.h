// The fixture that runs a test on each backend, and the means to sweep over many cases.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lib/settings.h"
#include "tests/support/case.h"
#include "tests/support/trial.h"

namespace bfblas::test {

class Results : public testing::TestWithParam<const Backend*> {
 protected:
  void SetUp() override;
  void TearDown() override;

  // A size next to the edge of some backend's tile.
  int64_t tile_edge();
  // Each adds cases whose other options are drawn at random.
  Case& add(const Routine& routine, Shape shape, Values values = Values::kSmallIntegers);
  void add_every_layout(const Routine& routine, Shape shape, Values values = Values::kSmallIntegers);

  // Checks the cases added so far. Under a budget, it takes a seeded sample of them, and counts the rest as skipped.
  // `check` returns what is wrong, or nothing.
  void sweep(const std::function<std::string(const Case&)>& check = fault_in, bool within_budget = true);

  Draw draw_ = seeded_draw(1);

 private:
  std::vector<Case> cases_;
  int cases_run_ = 0, cases_skipped_ = 0;
};

// True under an emulator or a sanitizer.
bool has_budget();

}  // namespace bfblas::test
