// Indices that need no check. A check makes the host wait for a GPU.
#pragma once

#include <utility>

namespace argand::detail {

inline constinit thread_local bool trusts_indices = false;

// For a scope in which every index of a gather or scatter is one that Argand has made itself, or
// has checked already.
class TrustedIndices {
 public:
  explicit TrustedIndices(bool trusts = true) : previous_(std::exchange(trusts_indices, trusts)) {}
  ~TrustedIndices() { trusts_indices = previous_; }
  TrustedIndices(const TrustedIndices&) = delete;
  TrustedIndices& operator=(const TrustedIndices&) = delete;

 private:
  bool previous_;
};

}  // namespace argand::detail
