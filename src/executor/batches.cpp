#include "executor/batches.h"

#include "core/fail.h"
#include "executor/execute.h"
#include "executor/launch.h"
#include "executor/without_data.h"

namespace argand::executor {

using namespace detail;

namespace {

class Batched final : public Claimant {
  void settle() override {
    fail<RuntimeError>(
        levels.any ? "under vmap the tensor has other values for each sample, so they cannot be "
                     "read; compute with operators, such as where and func.cond"
                   : "the tensor was made inside vmap, and stands for one sample of a call that "
                     "has ended; return it from the function");
  }
} batched;

void set_batch(Storage& storage, const std::shared_ptr<Level>& level, const Tensor& samples) {
  storage.batch = std::make_unique<Batch>(Batch{level, samples});
  storage.claimant = &batched;
}

// The program over [samples, shape...].
void lift(const plan::Program& program, const ActiveLevel& active, const Shape& shape,
          std::optional<plan::Program>& lifted) {
  std::vector<Tensor> inputs(program.inputs().begin(), program.inputs().end());
  for (Tensor& x : inputs) {
    if (!is_batched_at(x, active)) continue;
    Layout layout = layout_in_samples(x);
    while (layout.shape.size() <= shape.size()) {
      layout.shape.insert(layout.shape.begin() + 1, 1);
      layout.strides.insert(layout.strides.begin() + 1, 0);
    }
    x = alias(batch_of(x)->samples, layout);
  }
  lifted.emplace(with_leading(active.level->size, shape), program.steps(), std::move(inputs));
}

}  // namespace

Shape with_leading(int64_t size, const Shape& shape) {
  Shape longer = shape;
  longer.insert(longer.begin(), size);
  return longer;
}

bool suits_a_batch(const Tensor& samples) {
  const int64_t count = samples.shape()[0];
  return samples.is_contiguous() ||
         (meta::is_dense(samples) &&
          (count == 1 || samples.strides()[0] * count == samples.size()));
}

Tensor as_batched(const Tensor& samples, const std::shared_ptr<Level>& level) {
  const Shape shape(samples.shape().begin() + 1, samples.shape().end());
  Tensor x = new_unallocated(shape, samples.dtype(), samples.device());
  if (!samples.is_contiguous())
    set_layout(impl(x), shape, {samples.strides().begin() + 1, samples.strides().end()});
  impl(x).read_only = !is_writable(samples);
  set_batch(*impl(x).storage, level, samples);
  return x;
}

Layout layout_in_samples(const Tensor& x) {
  const auto stride = static_cast<int64_t>(impl(x).storage->bytes()) / itemsize(x.dtype());
  return {with_leading(batch_of(x)->level->size, x.shape()), with_leading(stride, x.strides()),
          impl(x).offset, x.dtype()};
}

Tensor sample_data(const Tensor& x) { return alias(batch_of(x)->samples, layout_in_samples(x)); }

Tensor every_sample(const Tensor& x) { return batch_of(x) ? every_sample(sample_data(x)) : x; }

void give_batch(const Tensor& x, const ActiveLevel& active, bool keeps_values) {
  Storage& storage = *impl(x).storage;
  if (storage.is_older_than(active.birth) || storage.is_exposed()) {
    fail<RuntimeError>("under vmap the values differ between samples, and a ", x.dtype(), x.shape(),
                       " tensor from outside the function, or shared with NumPy, cannot hold them "
                       "all; return them, or write to a clone() (for running statistics, use "
                       "eval())");
  }
  const DType dtype = base_of(x).dtype();
  const int64_t count = static_cast<int64_t>(storage.bytes()) / itemsize(dtype);
  const Beneath beneath(active);
  const Tensor samples = new_result({active.level->size, count}, dtype, x.device());
  if (keeps_values || x.size() * itemsize(x.dtype()) != count * itemsize(dtype))
    ops::copy_into(samples, alias(x, {{count}, {1}, -impl(x).offset, dtype}));
  // Work that was put off still refers to the storage's own memory.
  if (!storage.batch && !lacks_data(x)) settle(storage);
  set_batch(storage, active.level, samples);
}

void run_batched_into(const plan::Program& program, const Tensor& out) {
  std::vector<Tensor> tensors(program.inputs().begin(), program.inputs().end());
  const bool reads_itself = std::ranges::any_of(
      tensors, [&](const Tensor& x) { return impl(x).storage == impl(out).storage; });
  tensors.push_back(out);
  const ActiveLevel* active = batching_level(tensors);
  if (!active) {
    if (out.size() > 0) launch({.results = {&out, 1}, .program = &program});
    return;
  }
  if (!is_batched_at(out, *active)) give_batch(out, *active, reads_itself);
  std::optional<plan::Program> lifted;
  lift(program, *active, out.shape(), lifted);
  const Tensor samples = sample_data(out);
  const Beneath beneath(*active);
  run_batched_into(*lifted, samples);
  ++impl(samples).storage->version;
}

Tensor run_batched(const plan::Program& program, const plan::Reduction* reduction,
                   const Shape& shape, DType dtype) {
  const ActiveLevel* active = batching_level(program.inputs());
  if (!active) {
    Tensor out = new_result(shape, dtype, program.device());
    if (out.size() > 0) launch({.results = {&out, 1}, .program = &program, .reduction = reduction});
    return out;
  }
  std::optional<plan::Program> lifted;
  lift(program, *active, program.shape(), lifted);
  const plan::Reduction shifted =
      reduction ? plan::Reduction{reduction->reducer, reduction->axes << 1} : plan::Reduction();
  const Beneath beneath(*active);
  return as_batched(run_batched(*lifted, reduction ? &shifted : nullptr,
                                with_leading(active->level->size, shape), dtype),
                    active->level);
}

}  // namespace argand::executor
