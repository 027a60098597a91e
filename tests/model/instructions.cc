#include "tests/model/instructions.h"

#include <xmmintrin.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace bfblas::model {
namespace {

// These instructions have a mode of their own, and leave the flags alone.
class FixedMode {
 public:
  static constexpr unsigned kMasked = 0x1f80, kFlushing = 0x8040, kTowardsZero = 0x6000;

  explicit FixedMode(unsigned mode) { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
  ~FixedMode() { asm volatile("ldmxcsr %0" : : "m"(saved_) : "memory"); }
  FixedMode(const FixedMode&) = delete;
  FixedMode& operator=(const FixedMode&) = delete;

 private:
  unsigned saved_ = _mm_getcsr();
};

// The product of two bf16 values is exact in a float, so adding it is a fused multiply-add.
float half(std::uint32_t pair, int which) { return std::bit_cast<float>(which == 0 ? pair << 16 : pair & 0xffff0000); }

struct Configuration {
  std::uint8_t palette, reserved[15];
  std::uint16_t row_bytes[16];
  std::uint8_t rows[16];
};

thread_local Configuration configuration;
thread_local std::uint32_t tiles[8][16][16];

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "AMX model: %s\n", what);
  std::abort();
}

int rows_of(int tile) {
  require(configuration.palette == 1 && configuration.rows[tile] > 0, "a tile is not configured");
  return configuration.rows[tile];
}

}  // namespace

float truncate(double value) {
  const FixedMode mode(FixedMode::kMasked | FixedMode::kTowardsZero);
  float result;
  asm volatile("cvtsd2ss %1, %0" : "=x"(result) : "x"(value));
  return result;
}

bf16 to_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if ((bits & 0x7f800000) == 0) return bits >> 16 & 0x8000;
  if ((bits & 0x7fffffff) > 0x7f800000) return bits >> 16 | 0x40;
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

void vdpbf16ps(void* sums, const void* a, const void* b) {
  const FixedMode mode(FixedMode::kMasked | FixedMode::kFlushing);
  float totals[16];
  std::uint32_t first[16], second[16];
  std::memcpy(totals, sums, sizeof totals);
  std::memcpy(first, a, sizeof first);
  std::memcpy(second, b, sizeof second);
  for (int i = 0; i < 16; ++i) {
    totals[i] = totals[i] + half(first[i], 1) * half(second[i], 1) + half(first[i], 0) * half(second[i], 0);
  }
  std::memcpy(sums, totals, sizeof totals);
}

Trace& trace() {
  thread_local Trace own;
  return own;
}

void ldtilecfg(const void* from) {
  tilerelease();
  std::memcpy(&configuration, from, sizeof configuration);
  require(configuration.palette == 1 && std::ranges::max(configuration.rows) <= 16 &&
              std::ranges::max(configuration.row_bytes) <= 64,
          "a bad configuration");
  ++trace().configurations;
}

void sttilecfg(void* to) { std::memcpy(to, &configuration, sizeof configuration); }

void tilerelease() {
  configuration = {};
  std::memset(tiles, 0, sizeof tiles);
}

void tilezero(int tile) { std::memset(tiles[tile], 0, rows_of(tile) * sizeof tiles[tile][0]); }

void tileloadd(int tile, const void* from, Index stride) {
  for (int row = 0; row < rows_of(tile); ++row) {
    const char* address = static_cast<const char*>(from) + row * stride;
    if (trace().on_row) trace().on_row(address, false);
    std::memcpy(tiles[tile][row], address, configuration.row_bytes[tile]);
  }
}

void tilestored(int tile, void* to, Index stride) {
  for (int row = 0; row < rows_of(tile); ++row) {
    char* address = static_cast<char*>(to) + row * stride;
    if (trace().on_row) trace().on_row(address, true);
    std::memcpy(address, tiles[tile][row], configuration.row_bytes[tile]);
  }
}

// The even and the odd values of K are summed apart, and only then added to the tile.
void tdpbf16ps(int sums, int a, int b) {
  require(rows_of(sums) == rows_of(a) && configuration.row_bytes[a] == 4 * rows_of(b) &&
              configuration.row_bytes[sums] == 64 && configuration.row_bytes[b] == 64,
          "tiles that do not fit together");
  ++trace().multiplies;
  if (trace().skips_arithmetic) return;
  const FixedMode mode(FixedMode::kMasked | FixedMode::kFlushing);
  for (int row = 0; row < rows_of(sums); ++row) {
    float totals[2][16] = {};
    for (int l = 0; l < rows_of(b); ++l) {
      for (int which = 0; which < 2; ++which) {
        for (int j = 0; j < 16; ++j) totals[which][j] += half(tiles[a][row][l], which) * half(tiles[b][l][j], which);
      }
    }
    for (int j = 0; j < 16; ++j) {
      std::uint32_t& sum = tiles[sums][row][j];
      sum = std::bit_cast<std::uint32_t>(std::bit_cast<float>(sum) + (totals[0][j] + totals[1][j]));
    }
  }
}

}  // namespace bfblas::model
