// Noticing writes that NumPy or another library makes to memory which a gradient needs.
//
// Argand's own writes count in Storage::version. Those of a borrower count nowhere, so they are
// found by comparing digests of the elements. That costs a pass over them, and is done only while
// one storage is both lent and watched. Only an interpreter lends, and its lock guards the loans.
#pragma once

#include <optional>

#include "core/tensor_impl.h"

namespace argand::detail {

// Lives as long as another library can write to the elements of a tensor on the CPU.
class Loan {
 public:
  explicit Loan(const Tensor& tensor);
  ~Loan();
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

 private:
  friend class Watched;

  // Counts a write in the storage, if there has been one since the last call.
  void settle();

  Tensor elements_;
  // Only if the storage was watched when the loan began.
  std::optional<uint64_t> digest_;
  Loan* next_;
  // The pointer to this loan in the storage's list.
  Loan** link_;
};

// A tensor's data, with no place on the tape, that can tell whether it has been written to.
class Watched {
 public:
  Watched() = default;
  explicit Watched(const Tensor& tensor);
  Watched(const Watched& other);
  Watched(Watched&& other) noexcept { swap(other); }
  Watched& operator=(Watched other) noexcept {
    swap(other);
    return *this;
  }
  ~Watched() {
    if (data_.defined()) impl(data_).storage->watchers.fetch_sub(1, std::memory_order_relaxed);
  }

  const Tensor& data() const { return data_; }
  bool has_changed() const;

 private:
  void swap(Watched& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(state_, other.state_);
  }

  struct State {
    uint32_t version = 0;
    uint32_t borrowers_writes = 0;
    // Only if the storage was lent when the watch began.
    std::optional<uint64_t> digest;
  };

  Tensor data_;
  State state_;
};

}  // namespace argand::detail
