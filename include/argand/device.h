// Where a tensor's memory lives.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "argand/value_types.h"

namespace argand {

enum class Backend : uint8_t { cpu, cuda };

struct Device {
  Backend backend = Backend::cpu;
  uint8_t index = 0;

  friend bool operator==(Device, Device) = default;
};

// Reads "cpu", "cuda", "cuda:1" or "gpu:1". Throws ValueError for anything else.
ARGAND_API Device parse_device(std::string_view text);
ARGAND_API std::string to_string(Device device);

}  // namespace argand
