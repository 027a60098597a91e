#include "values.h"

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <random>
#include <stdexcept>

namespace bench {

Values random_values(size_t most, unsigned seed) {
  // A period keeps large operands quick to fill, under emulation too. This one is prime, so that no two nearby rows
  // are alike, and too long for a branch predictor to learn.
  constexpr size_t kPeriod = 1048573;
  Values values(std::min(most, kPeriod));
  std::mt19937_64 random(seed);
  for (uint16_t& value : values) {
    // A sum of four uniform numbers is close to normal, and far cheaper to draw.
    int sum = 0;
    for (const int16_t part : std::bit_cast<std::array<int16_t, 4>>(random())) sum += part;
    value = std::bit_cast<uint32_t>((static_cast<float>(sum) + 1.5F) * 0x1p-17F) >> 16;
  }
  return values;
}

Values file_values(size_t most, const std::string& path) {
  Values values(most);
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(most * sizeof(uint16_t)));
  values.resize(static_cast<size_t>(file.gcount()) / sizeof(uint16_t));
  if (values.empty() && most > 0) throw std::invalid_argument("no bf16 values in " + path);
  return values;
}

}  // namespace bench
