#include "graph/replay/capture.h"

#include "executor/execute.h"
#include "generated/composites.h"

namespace argand::graph::replay {

using namespace detail;
using executor::Buffer;

Tensor tensor_at(const Binding& binding, const Tensor& view) {
  Tensor tensor = alias(view);
  set_storage(impl(tensor), binding.storage, binding.offset + view.header().offset);
  return tensor;
}

Tensor set_apart(const Tensor& x) {
  const std::shared_ptr<Storage>& storage = impl(x).storage;
  Tensor apart = alias(x);
  set_storage(impl(apart), std::make_shared<Storage>(x.raw_data(), storage, storage->read_only()),
              0);
  return apart;
}

std::shared_ptr<Storage> copy_storage(const std::shared_ptr<Storage>& storage, Device device) {
  const Recording unseen(nullptr);
  const Tensor bytes =
      new_unallocated({static_cast<int64_t>(storage->bytes())}, DType::uint8, device);
  set_storage(impl(bytes), storage, 0);
  return impl(ops::copy_as(bytes, DType::uint8)).storage;
}

Capture::Capture()
    : Recorder(Purpose::capture), captured_{std::make_unique<executor::Record>(), {}, {}} {}

Buffer& Capture::add(const std::shared_ptr<Storage>& storage, Device device, Origin::Kind kind) {
  Buffer& buffer = captured_.record->add_buffer(*storage, device);
  buffer.is_fresh = kind == Origin::fresh;
  buffers_[storage.get()] = &buffer;
  captured_.origins.push_back({kind, storage, kind == Origin::constant ? storage : nullptr});
  // It is held until the end, in case the code drops it.
  if (!buffer.is_fresh) buffer.storage = storage;
  return buffer;
}

void Capture::add_argument(const std::shared_ptr<Storage>& storage, Device device) {
  add(storage, device, Origin::argument);
}

Buffer& Capture::buffer_for(const Tensor& x) {
  const std::shared_ptr<Storage>& storage = impl(x).storage;
  if (const auto known = buffers_.find(storage.get()); known != buffers_.end())
    return *known->second;
  return add(storage, x.device(),
             storage->is_older_than(birth_) ? Origin::outside : Origin::constant);
}

bool Capture::is_outside(const Tensor& x) const { return impl(x).storage->is_older_than(birth_); }

Tensor Capture::new_result(const Shape& shape, DType dtype, Device device, bool /*may_wait*/) {
  Tensor out = new_tensor(shape, dtype, device);
  add(impl(out).storage, device, Origin::fresh);
  return out;
}

void Capture::launch(const Launch& launch) {
  for (const Tensor& result : launch.results) {
    const Buffer& buffer = buffer_for(result);
    Origin& origin = captured_.origins[buffer.number];
    if (origin.kind == Origin::constant && !buffer.is_written && !origin.values->is_foreign())
      origin.values = copy_storage(origin.values, buffer.device);
  }
  try {
    const Recording unseen(nullptr);
    executor::run_now(launch);
  } catch (...) {
    captured_.is_spoiled = true;
    throw;
  }
  captured_.record->add(launch, [&](const Tensor& x) -> Buffer& { return buffer_for(x); });
}

void Capture::note_read(const Tensor& x, const Scalar& value) {
  buffer_for(x).is_read = true;
  captured_.record->instructions.push_back(
      {.kind = executor::Instruction::guard, .inputs = {view_of(x)}, .expected = value});
}

Tensor Capture::as_result(const Tensor& x) {
  const Buffer& buffer = buffer_for(x);
  Tensor result = buffer.is_fresh && !buffer.is_result && !impl(x).read_only ? x : clone(x);
  buffer_for(result).is_result = true;
  return result;
}

Captured Capture::finish() && {
  for (Buffer& buffer : captured_.record->buffers) {
    Origin& origin = captured_.origins[buffer.number];
    std::shared_ptr<Storage> storage = origin.storage.lock();
    buffer.storage = nullptr;
    buffer.is_kept = storage != nullptr;
    if (origin.kind == Origin::outside) {
      origin.moves = storage->moves;
      origin.trained = storage->trained;
    } else {
      origin.storage.reset();
    }
    if (storage) captured_.kept.push_back({std::move(storage)});
  }
  return std::move(captured_);
}

}  // namespace argand::graph::replay
