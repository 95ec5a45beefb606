// The floating formats that the libraries read and write.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace mock {

// A binary floating format, by its size and the bits of its significand.
struct Format {
  int bytes, digits, parts;

  int exponent_bias() const { return (1 << (8 * bytes - digits - 1)) - 1; }

  double read(const char* from) const {
    uint64_t bits = 0;
    std::memcpy(&bits, from, bytes);
    if (bytes == 8) return std::bit_cast<double>(bits);
    const uint64_t unit = uint64_t{1} << (digits - 1);
    const int exponent = static_cast<int>(bits / unit) & (2 * exponent_bias() + 1);
    const auto significand = static_cast<double>(bits % unit + (exponent > 0 ? unit : 0));
    double size = std::ldexp(significand, std::max(exponent, 1) - exponent_bias() - digits + 1);
    if (exponent > 2 * exponent_bias()) size = bits % unit == 0 ? INFINITY : NAN;
    return bits >> (8 * bytes - 1) != 0 ? -size : size;
  }

  void write(char* to, double value) const {
    auto bits = std::bit_cast<uint64_t>(value);
    if (bytes < 8) {
      const uint64_t unit = uint64_t{1} << (digits - 1);
      const uint64_t infinity = (2 * exponent_bias() + 1) * unit;
      bits = std::isnan(value) ? infinity + unit / 2 : infinity;
      if (std::isfinite(value)) {
        const int exponent = std::max(std::ilogb(value), 1 - exponent_bias());
        const double steps = std::nearbyint(std::ldexp(std::abs(value), digits - 1 - exponent));
        bits = std::min(infinity,
                        (exponent + exponent_bias() - 1) * unit + static_cast<uint64_t>(steps));
      }
      bits |= uint64_t{std::signbit(value)} << (8 * bytes - 1);
    }
    std::memcpy(to, &bits, bytes);
  }
};

}  // namespace mock
