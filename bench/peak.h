// The most that one core can do with a backend's multiply instruction.
#pragma once

#include <string_view>

namespace bench {

// Times a loop of that instruction alone. The CPU must support the backend. Gives 0 for the portable one.
double measure_peak_gflops(std::string_view backend);

}  // namespace bench
