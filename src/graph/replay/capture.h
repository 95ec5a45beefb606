// Lists the launches that some code makes, so that they can run again without that code.
#pragma once

#include <unordered_map>

#include "executor/record.h"

namespace argand::graph::replay {

// Where a buffer's memory is in one run.
struct Binding {
  std::shared_ptr<detail::Storage> storage;
  int64_t offset = 0;
};

// The tensor that a view of a buffer stands for in that run.
Tensor tensor_at(const Binding& binding, const Tensor& view);
// The same elements, on a storage of their own that begins at the first. A capture knows tensors by
// their storage, and must not take an argument for another tensor that happens to share it.
Tensor set_apart(const Tensor& x);

// Where a replay finds a buffer.
struct Origin {
  enum Kind : uint8_t {
    argument,
    // A tensor that the code refers to, such as a parameter. It is not kept alive.
    outside,
    // One that the code made without a launch, as from a list.
    constant,
    // The result of a launch.
    fresh,
  };

  Kind kind;
  std::weak_ptr<detail::Storage> storage;
  // A constant's values, from before any write to it.
  std::shared_ptr<detail::Storage> values = nullptr;
  // As the storage had them.
  uint32_t moves = 0, trained = 0;
};

struct Captured {
  std::unique_ptr<executor::Record> record;
  // One for each buffer. The arguments' come first.
  std::vector<Origin> origins;
  // The memory that the kept buffers had, in order: all but the fresh ones that were freed.
  std::vector<Binding> kept;
  // A kernel raised an error and the code went on, which a replay could not do.
  bool is_spoiled = false;
};

// Install it with a Recording. Each launch also runs, at once.
class Capture final : public detail::Recorder {
 public:
  Capture();

  // These come before any launch.
  void add_argument(const std::shared_ptr<detail::Storage>& storage, Device device);
  // x if it has fresh memory that no other result shares, and otherwise a copy that has.
  Tensor as_result(const Tensor& x);
  // The view of its buffer that a tensor is.
  Tensor view_of(const Tensor& x) { return executor::view_in(buffer_for(x), x); }
  Captured finish() &&;

 private:
  Tensor new_result(const Shape& shape, DType dtype, Device device, bool may_wait) override;
  void launch(const detail::Launch& launch) override;
  void note_read(const Tensor& x, const Scalar& value) override;
  bool is_outside(const Tensor& x) const override;

  executor::Buffer& add(const std::shared_ptr<detail::Storage>& storage, Device device,
                        Origin::Kind kind);
  executor::Buffer& buffer_for(const Tensor& x);

  const uint32_t birth_ = ++detail::Storage::records_begun;
  Captured captured_;
  // An origin's weak pointer keeps its storage's address from being used again.
  std::unordered_map<const detail::Storage*, executor::Buffer*> buffers_;
};

// A storage with the same bytes.
std::shared_ptr<detail::Storage> copy_storage(const std::shared_ptr<detail::Storage>& storage,
                                              Device device);

}  // namespace argand::graph::replay
