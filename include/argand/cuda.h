// The state of the GPUs. With no device given, a function takes the default device if that is a
// GPU, and otherwise cuda:0. It throws RuntimeError if the device is not there.
#pragma once

#include <optional>
#include <string>

#include "argand/device.h"

namespace argand::cuda {

// Whether there is a driver, a GPU and NVRTC. These two never throw.
ARGAND_API bool is_available();
ARGAND_API int device_count();

ARGAND_API std::string get_device_name(std::optional<Device> device = std::nullopt);
// Operators only queue their work, and this waits for it.
ARGAND_API void synchronize(std::optional<Device> device = std::nullopt);

// The bytes that tensors hold, and those with the freed blocks that are kept for reuse.
ARGAND_API size_t memory_allocated(std::optional<Device> device = std::nullopt);
ARGAND_API size_t memory_reserved(std::optional<Device> device = std::nullopt);
// Gives every device's freed blocks back to the driver.
ARGAND_API void empty_cache();

}  // namespace argand::cuda
