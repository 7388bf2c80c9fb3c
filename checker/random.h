// Seeded random numbers that are the same with every standard library.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>

namespace prim {

// SplitMix64.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // An independent stream, which depends on this one's state and on the label alone.
  Random fork(uint64_t label) const { return Random(Random(state_ ^ Random(label).bits()).bits()); }
  Random fork(std::string_view label) const {
    Random result = *this;
    for (const char letter : label) result = result.fork(static_cast<unsigned char>(letter));
    return result;
  }

  uint64_t bits() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }
  int64_t below(int64_t limit) { return static_cast<int64_t>(bits() % static_cast<uint64_t>(limit)); }
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>(bits() >> 11) * 0x1p-53);
  }
  double sign() { return (bits() & 1) != 0 ? 1 : -1; }
  // Of either sign, with the exponent spread evenly from `low` to `high`.
  double scaled(double low, double high) {
    const double magnitude = std::exp2(uniform(low, high));
    return sign() * magnitude;
  }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(uniform(0, 2 * std::numbers::pi));
  }

 private:
  uint64_t state_;
};

}  // namespace prim
