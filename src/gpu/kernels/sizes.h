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
// The rows and columns that one block transposes.
inline constexpr int transpose_tile = 32;
// The 8-byte words that a row's partial total may have.
inline constexpr int partial_words = 8;
// The queries, keys and elements of a value that one block of attention takes at a time, by the
// size of the numbers that it computes in.
template <int Bytes> inline constexpr int attention_tile = 256 / Bytes;
// What fits the 4 KiB of one launch's arguments.
inline constexpr int most_joined = 160, most_updated = 64, most_update_rules = 4;

}  // namespace argand::gpu
