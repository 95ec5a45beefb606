#include "executor/plan.h"

#include <cmath>
#include <map>

#include "core/indices.h"
#include "core/registry.h"
#include "executor/places.h"
#include "executor/profiling.h"
#include "gpu/gathering.h"

namespace argand::executor {

using namespace detail;

namespace {

template <class Visit> void for_each_buffer(const Plan::Task& task, const Visit& visit) {
  for (const Tensor& x : task.program ? task.program->inputs() : task.last->inputs)
    visit(buffer_of(x));
  for (const Tensor& out : task.last->outputs) visit(buffer_of(out));
}

void give_memory(const Allocation& allocation) {
  Buffer& buffer = *allocation.buffer;
  if (!buffer.storage) buffer.storage = std::make_shared<Storage>(buffer.bytes, buffer.device);
  if (allocation.donor) buffer.storage->take_memory_of(*allocation.donor->storage);
  buffer.storage->allocate();
  buffer.data = buffer.storage->data;
}

// For any task but a guard.
Launch launch_of(const Plan::Task& task) {
  const Instruction& last = *task.last;
  if (last.kind == Instruction::kernel) {
    return {.results = last.outputs,
            .op = last.op,
            .arguments = last.arguments,
            .routine = last.routine ? &last.routine : nullptr};
  }
  return {.results = {&task.out, 1},
          .program = task.program.get(),
          .reduction = last.kind == Instruction::reduction ? &last.along : nullptr};
}

// Down to a zero's sign. NaN is the same as NaN.
bool is_same_value(const Scalar& a, const Scalar& b) {
  const auto same = [](double x, double y) {
    return x == y ? std::signbit(x) == std::signbit(y) : std::isnan(x) && std::isnan(y);
  };
  return same(a.real(), b.real()) && same(a.imag(), b.imag()) &&
         (is_inexact(a.dtype()) || a.to<uint64_t>() == b.to<uint64_t>());
}

}  // namespace

Plan::Plan(std::unique_ptr<Record> record, PlanOptions options)
    : record_(std::move(record)), repeats_(options.repeats), keeps_block_(options.keeps_block) {
  if (options.fuses) fold_conjugates(*record_);
  const Schedule order = schedule(*record_, options.fuses);
  std::vector<bool> has_memory;
  has_memory.reserve(record_->buffers.size());
  for (const Buffer& buffer : record_->buffers) has_memory.push_back(!buffer.is_fresh);
  tasks_.reserve(order.regions.size());
  for (size_t region = 0; region < order.regions.size(); ++region)
    add_task(order, region, has_memory);
  // A tensor from `empty` may never be touched.
  Task untouched{nullptr};
  for (Buffer& buffer : record_->buffers) {
    if (buffer.is_kept && !has_memory[buffer.number])
      untouched.before.push_back({&buffer, nullptr});
  }
  plan_frees();
  if (!untouched.before.empty()) tasks_.push_back(std::move(untouched));
  if (!options.repeats) return;
  share_block();
  for (Task& task : tasks_) {
    if (!task.program) continue;
    const BackendKernels& backend = backend_for(task.out.device());
    if (backend.prepare) backend.prepare(*task.program);
    if (backend.bind && task.last->kind == Instruction::pointwise)
      task.bound = backend.bind(*task.program, task.out);
  }
}

void Plan::add_task(const Schedule& schedule, size_t region, std::vector<bool>& has_memory) {
  Task& task = tasks_.emplace_back(Task{schedule.regions[region].members.back()});
  if (task.last->kind <= Instruction::reduction) {
    Merged merged = merge(schedule, region, has_memory);
    task.program = std::move(merged.program);
    task.out = std::move(merged.out);
    task.before = std::move(merged.donations);
    for (const Allocation& donation : task.before) has_memory[donation.buffer->number] = true;
  }
  for_each_buffer(task, [&](Buffer& buffer) {
    if (!has_memory[buffer.number]) task.before.push_back({&buffer, nullptr});
    has_memory[buffer.number] = true;
  });
}

void Plan::plan_frees() {
  std::vector<bool> is_used_later(record_->buffers.size(), false);
  for (auto task = tasks_.rbegin(); task != tasks_.rend(); ++task) {
    for_each_buffer(*task, [&](Buffer& buffer) {
      if (!buffer.is_kept && !is_used_later[buffer.number]) task->after.push_back(&buffer);
      is_used_later[buffer.number] = true;
    });
  }
}

// A buffer takes over the place of one of its size that has ended, which keeps the block in cache.
void Plan::share_block() {
  constexpr int64_t alignment = 64;
  std::vector<int64_t> offsets(record_->buffers.size(), -1);
  std::map<int64_t, std::vector<int64_t>> vacant;
  const auto padded = [](const Buffer& buffer) {
    return (buffer.bytes + alignment - 1) & -alignment;
  };
  for (Task& task : tasks_) {
    std::erase_if(task.before, [&](const Allocation& allocation) {
      Buffer& buffer = *allocation.buffer;
      if (buffer.is_result || buffer.bytes > large_buffer_bytes ||
          (!placed_.empty() && buffer.device != placed_[0].first->device))
        return false;
      std::vector<int64_t>& places = vacant[padded(buffer)];
      if (places.empty())
        places.push_back(std::exchange(block_bytes_, block_bytes_ + padded(buffer)));
      placed_.emplace_back(&buffer, offsets[buffer.number] = places.back());
      places.pop_back();
      return true;
    });
    std::erase_if(task.after, [&](const Buffer* buffer) {
      if (offsets[buffer->number] >= 0) vacant[padded(*buffer)].push_back(offsets[buffer->number]);
      return offsets[buffer->number] >= 0;
    });
  }
}

bool Plan::run() {
  const Recording direct(nullptr);
  std::shared_ptr<Storage> block;
  if (!kept_block_ && !placed_.empty()) {
    block = std::make_shared<Storage>(block_bytes_, placed_[0].first->device);
    block->allocate();
    for (const auto& [buffer, offset] : placed_) {
      buffer->data = block->data + offset;
      if (buffer->is_kept) buffer->storage = block;
    }
    if (keeps_block_) kept_block_ = block;
  }
  gpu::Gathering launches(repeats_ ? this : nullptr);
  for (const Task& task : tasks_) {
    ProfiledSpan span;
    if (is_profiling() && task.last && task.last->kind != Instruction::guard) [[unlikely]]
      begin_span(span, launch_of(task), Phase::compiled);
    std::ranges::for_each(task.before, give_memory);
    if (!task.last) continue;
    const Instruction& last = *task.last;
    if (task.bound) {
      task.bound->run();
    } else if (last.kind == Instruction::guard) {
      if (!is_same_value(first_element(last.inputs[0]), last.expected)) return false;
    } else {
      const TrustedIndices as_recorded(last.trusts_indices);
      run_now(launch_of(task));
    }
    for (Buffer* buffer : task.after) buffer->storage = nullptr;
  }
  launches.finish();
  return true;
}

}  // namespace argand::executor
