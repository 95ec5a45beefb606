// How many processors this process should keep busy, and how much memory it may use.
#pragma once

#include <filesystem>

namespace argand::detail {

// OMP_NUM_THREADS, or else the processors that it may run on, within its share of the node and of
// its cgroups' quotas. /proc and /sys are looked for under `root`.
int processors_to_use(const std::filesystem::path& root = "/");

// The least of its cgroups' limits in bytes, or the largest number if they have none.
int64_t memory_limit(const std::filesystem::path& root = "/");

}  // namespace argand::detail
