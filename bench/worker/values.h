// The values that operands are filled with. bf16 holds each exactly, so every library multiplies the same numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace bench {

// The bits of bf16 values. There may be fewer than an operand needs, and then it repeats them.
using Values = std::vector<uint16_t>;

// Bell-shaped in (-1, 1), as trained weights are but for their scale.
Values random_values(size_t most, unsigned seed);

// The start of a file of raw bf16 values.
Values file_values(size_t most, const std::string& path);

}  // namespace bench
