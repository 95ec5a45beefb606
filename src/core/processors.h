// How many processors this process should keep busy.
#pragma once

#include <filesystem>

namespace argand::detail {

// OMP_NUM_THREADS, or else the processors that it may run on, within its share of the node and of
// its cgroups' quotas. /proc and /sys are looked for under `root`.
int processors_to_use(const std::filesystem::path& root = "/");

}  // namespace argand::detail
