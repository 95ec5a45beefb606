// The sizes that a kernel and the code that launches it must agree on.
#pragma once

namespace argand::gpu {

// The threads of every block. Kernels know no warp size: threads meet only at barriers.
inline constexpr int block_threads = 256;
// The neighbouring elements that one thread scans.
inline constexpr int scan_run = 8;
// The elements that one block sorts, and that one thread merges.
inline constexpr int sort_tile = 1024;
inline constexpr int merge_run = 8;
// The rows and columns of a matrix product that one block computes.
inline constexpr int product_tile = 64;

}  // namespace argand::gpu
