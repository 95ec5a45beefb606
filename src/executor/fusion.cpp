// The instructions are placed from the last to the first. Each joins the first region that depends
// on it if it can, so a value is computed where it is first used. It is stored only if a later
// region or the caller needs it too. The time is linear in the number of instructions.
#include "executor/fusion.h"

#include <bit>

#include "core/registry.h"
#include "executor/places.h"

namespace argand::executor {

using namespace detail;

namespace {

constexpr size_t most_steps = 1024;

// A place that a group loads or stores.
struct Access {
  Access(const Tensor& x, int64_t count, bool writes)
      : view(&x),
        buffer(&buffer_of(x)),
        flat_itemsize(is_flat(x, count) ? static_cast<uint8_t>(itemsize(x.dtype())) : 0),
        is_written(writes) {}

  const Tensor* view;
  const Buffer* buffer;
  // 0 unless the view is flat.
  uint8_t flat_itemsize;
  bool is_written;
};

// A region while it grows. Groups are numbered as they are made, so a higher one runs earlier.
struct Group {
  std::vector<const Instruction*> members_last_first;
  Shape shape;
  int64_t count = 0;
  // No member needs the shape, only the count.
  bool is_flat = false;
  size_t steps = 0;
  std::vector<Access> accesses = {};
};

bool is_program(const Instruction& instruction) {
  return instruction.kind <= Instruction::reduction;
}

bool needs_no_shape(const Instruction& instruction, int64_t count) {
  const auto fits = [=](const Tensor& x) { return x.size() == 1 || is_flat(x, count); };
  return instruction.kind == Instruction::pointwise && fits(instruction.outputs[0]) &&
         std::ranges::all_of(instruction.inputs, fits);
}

// Whether the tensors have no more layouts than a program can walk.
bool have_few_layouts(std::span<const Access> accesses) {
  // Item sizes are powers of two, so they form a set of bits.
  unsigned flat_itemsizes = 0;
  SmallVector<const Tensor*, plan::max_streams> others;
  for (const Access& access : accesses) {
    flat_itemsizes |= access.flat_itemsize;
    const auto is_alike = [&](const Tensor* x) {
      return plan::are_laid_out_alike(*access.view, *x);
    };
    if (access.flat_itemsize == 0 && std::ranges::none_of(others, is_alike))
      others.push_back(access.view);
  }
  return others.size() + std::popcount(flat_itemsizes) <= plan::max_inputs;
}

class Grouping {
 public:
  Grouping(const Record& record, bool fuses) : fuses_(fuses), uses_(record.buffers.size()) {
    for (auto next = record.instructions.rbegin(); next != record.instructions.rend(); ++next) {
      if (is_needed(*next)) place(*next);
    }
  }

  Schedule finish() && {
    Schedule result;
    result.regions.reserve(groups_.size());
    for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
      std::ranges::reverse(group->members_last_first);
      result.regions.push_back({std::move(group->members_last_first), group->shape});
    }
    result.last_reader.reserve(uses_.size());
    for (const Uses& uses : uses_)
      result.last_reader.push_back(uses.last_reader == never ? -1 : front() - uses.last_reader);
    return result;
  }

 private:
  static constexpr int64_t never = INT64_MAX;

  // Groups, among those of the instructions that are placed so far.
  struct Uses {
    int64_t first_writer = -1;
    int64_t first_user = -1;
    int64_t last_reader = never;
  };

  int64_t front() const { return std::ssize(groups_) - 1; }
  Uses& uses_of(const Tensor& view) { return uses_[buffer_of(view).number]; }
  bool is_needed_after(const Tensor& view, int64_t group) {
    return buffer_of(view).is_kept || uses_of(view).last_reader < group;
  }

  bool is_needed(const Instruction& instruction) {
    if (instruction.kind == Instruction::guard || (instruction.op && !instruction.op->deferrable))
      return true;
    return std::ranges::any_of(instruction.outputs,
                               [&](const Tensor& out) { return is_needed_after(out, never); });
  }

  void place(const Instruction& instruction) {
    // The first group that must not run before it.
    int64_t group = -1;
    for (const Tensor& x : instruction.inputs) group = std::max(group, uses_of(x).first_writer);
    for (const Tensor& out : instruction.outputs) group = std::max(group, uses_of(out).first_user);

    const bool may_join = fuses_ && instruction.kind == Instruction::pointwise && front() >= 0;
    if (!(may_join && group >= 0 && (group == front() || may_wait_for(instruction, group)) &&
          join(instruction, group))) {
      if (!(may_join && group < front() && suits_front(instruction) && join(instruction, front())))
        begin_group(instruction);
      group = front();
    }
    for (const Tensor& x : instruction.inputs) {
      Uses& uses = uses_of(x);
      uses.first_user = std::max(uses.first_user, group);
      uses.last_reader = std::min(uses.last_reader, group);
    }
    for (const Tensor& out : instruction.outputs)
      uses_of(out).first_writer = uses_of(out).first_user = group;
  }

  // Running later keeps the inputs alive for longer. That must take no more than the result would.
  bool may_wait_for(const Instruction& instruction, int64_t group) {
    const Tensor& out = instruction.outputs[0];
    int64_t spared =
        buffer_of(out).is_fresh && out.size() * itemsize(out.dtype()) == buffer_of(out).bytes
            ? buffer_of(out).bytes
            : 0;
    int64_t held = 0;
    for (const Tensor& x : instruction.inputs) {
      if (&buffer_of(x) == &buffer_of(out)) {
        spared = 0;
      } else if (buffer_of(x).bytes >= large_buffer_bytes && !is_needed_after(x, group + 1)) {
        held += buffer_of(x).bytes;
      }
    }
    return held <= spared;
  }

  // Sharing a pass with work that does not depend on it pays if passes are short, if they read the
  // same memory, or if it is a link of a chain: the earlier links can then join that pass too.
  bool suits_front(const Instruction& instruction) {
    const Group& group = groups_.back();
    const Instruction& last = *group.members_last_first[0];
    const Tensor& out = instruction.outputs[0];
    if (last.kind != Instruction::pointwise) return false;
    const Tensor& other = last.outputs[0];
    if (!(out.is_contiguous() && other.is_contiguous()) && out.strides() != other.strides())
      return false;
    return out.size() * itemsize(out.dtype()) < large_buffer_bytes ||
           uses_of(out).last_reader != never ||
           std::ranges::any_of(
               instruction.inputs,
               [&](const Tensor& x) {
                 return x.size() == out.size() && uses_of(x).first_user == front();
               });
  }

  void begin_group(const Instruction& instruction) {
    Group& group = groups_.emplace_back(Group{{&instruction}, instruction.shape});
    if (!fuses_ || !is_program(instruction)) return;
    group.count = element_count(instruction.shape);
    group.is_flat = needs_no_shape(instruction, group.count);
    group.steps = instruction.steps.size();
    group.accesses.reserve(2 * plan::max_streams);
    if (instruction.kind == Instruction::pointwise)
      group.accesses.emplace_back(instruction.outputs[0], group.count, true);
    for (const Tensor& x : instruction.inputs) add_load(group.accesses, x, group.count);
  }

  static void add_load(std::vector<Access>& accesses, const Tensor& x, int64_t count) {
    const Access load(x, count, false);
    const auto is_same = [&](const Access& access) {
      return access.buffer == load.buffer && are_in_step(*access.view, x, count);
    };
    if (std::ranges::none_of(accesses, is_same)) accesses.push_back(load);
  }

  // Makes the instruction the group's first, if each element of the group depends only on the same
  // element of it.
  bool join(const Instruction& instruction, int64_t number) {
    Group& group = groups_[number];
    const Instruction& last = *group.members_last_first[0];
    const Tensor& out = instruction.outputs[0];
    const int64_t count = group.count;
    if (!is_program(last) || out.size() != count || out.device() != last.outputs[0].device() ||
        group.steps + instruction.steps.size() > most_steps)
      return false;
    const bool is_flat = needs_no_shape(instruction, count);
    if (!is_flat && !group.is_flat && instruction.shape != group.shape) return false;
    // A reduction writes its totals while other elements are still to be read.
    const auto holds_totals = [&](const Tensor& x) {
      return last.kind == Instruction::reduction && &buffer_of(x) == &buffer_of(last.outputs[0]);
    };
    if (holds_totals(out) || std::ranges::any_of(instruction.inputs, holds_totals)) return false;

    joined_.clear();
    // A mere copy leaves its value in the input's memory, where a later write would change it.
    const bool copies = instruction.steps.back().kind == plan::Step::load;
    for (const Tensor& x : instruction.inputs) {
      const Buffer* buffer = &buffer_of(x);
      const auto conflicts = [&](const Access& access) {
        return access.buffer == buffer && access.is_written &&
               (copies || !are_in_step(x, *access.view, count));
      };
      if (uses_of(x).first_writer == number && std::ranges::any_of(group.accesses, conflicts))
        return false;
    }
    const Buffer* written = &buffer_of(out);
    for (const Access& access : group.accesses) {
      if (access.buffer != written) {
        joined_.push_back(access);
      } else if (!are_in_step(*access.view, out, count) &&
                 (access.is_written || part_of(*access.view, out, count) == Part::none)) {
        return false;
      }
    }
    if (is_needed_after(out, number)) joined_.emplace_back(out, count, true);
    for (const Tensor& x : instruction.inputs) add_load(joined_, x, count);
    if (joined_.size() > backend_for(out.device()).most_operands ||
        (joined_.size() > plan::max_inputs && !have_few_layouts(joined_)))
      return false;

    std::swap(group.accesses, joined_);
    group.members_last_first.push_back(&instruction);
    group.steps += instruction.steps.size();
    if (group.is_flat && !is_flat) group.shape = instruction.shape;
    group.is_flat &= is_flat;
    return true;
  }

  const bool fuses_;
  std::vector<Uses> uses_;
  std::vector<Group> groups_;
  std::vector<Access> joined_;
};

}  // namespace

Schedule schedule(const Record& record, bool fuses) { return Grouping(record, fuses).finish(); }

}  // namespace argand::executor
