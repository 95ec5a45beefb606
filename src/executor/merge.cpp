#include "executor/merge.h"

#include <bit>

#include "executor/places.h"
#include "generated/operators.h"

namespace argand::executor {

using namespace detail;
using plan::Step;

namespace {

class Merger {
 public:
  Merger(const Schedule& schedule, size_t number, const std::vector<bool>& has_memory)
      : schedule_(schedule),
        number_(number),
        region_(schedule.regions[number]),
        count_(element_count(region_.shape)),
        has_memory_(has_memory) {}

  Merged merge() && {
    const size_t last = region_.members.size() - 1;
    for (size_t member = 0; member <= last; ++member) add_member(member);
    const Instruction& final = *region_.members[last];
    const bool reduces = final.kind == Instruction::reduction;

    std::vector<Store> stores;
    for (const Place& write : writes_) {
      if (write.buffer == &buffer_of(final.outputs[0])) continue;
      if (schedule_.outlives(*write.buffer, number_)) stores.push_back(store_for(write));
    }
    // A stored value that is merely loaded stays in its input's memory until then.
    for (Place& load : loads_) {
      load.is_spoken_for |=
          load.step == result_ || std::ranges::count(stores, load.step, &Store::step) > 0;
    }
    for (const Store& store : stores) find_donor(*store.view, store.after);
    if (!reduces) find_donor(final.outputs[0], last);
    std::ranges::stable_sort(stores, {}, &Store::after);
    const std::vector<Step> steps = with_stores(stores);
    return {std::make_unique<plan::Program>(region_.shape, steps, std::move(operands_)),
            reduces ? final.outputs[0] : in_region_shape(final.outputs[0]), std::move(donations_)};
  }

 private:
  struct Place {
    const Tensor* view;
    int16_t step;
    // For a write, the member that makes it. For a load, the last member that uses the value.
    size_t member;
    Buffer* buffer = &buffer_of(*view);
    // A load whose memory cannot be given to a result.
    bool is_spoken_for = false;
  };
  struct Store {
    const Tensor* view;
    int16_t step;
    // The member after which it comes.
    size_t after;
  };

  Tensor in_region_shape(const Tensor& view) const {
    const bool flat = is_flat(view, count_);
    if (!flat && view.size() != 1) return view;
    const Shape shape = flat ? region_.shape : Shape(), strides = contiguous_strides(shape);
    if (view.shape() == shape && view.strides() == strides) return view;
    Tensor reshaped = view_in(buffer_of(view), view);
    set_layout(impl(reshaped), shape, strides);
    return reshaped;
  }

  int16_t add(const Step& step) {
    steps_.push_back(step);
    return static_cast<int16_t>(steps_.size() - 1);
  }

  int16_t cast(int16_t step, DType dtype) {
    if (steps_[step].dtype == dtype) return step;
    return add({.kind = Step::cast, .dtype = dtype, .operand_count = 1, .operands = {step}});
  }

  int16_t take_part(int16_t whole, Part part) {
    const DType dtype = steps_[whole].dtype, wide = compute_dtype(dtype);
    const int16_t taken = add({.kind = Step::apply,
                               .dtype = real_dtype(wide),
                               .operand_count = 1,
                               .operands = {cast(whole, wide)},
                               .op = part == Part::real ? &op::_real : &op::_imag,
                               .operand_dtype = wide});
    return cast(taken, real_dtype(dtype));
  }

  // The step that has what the view holds at this point.
  int16_t read(const Tensor& view) {
    const Buffer& buffer = buffer_of(view);
    for (auto write = writes_.rbegin(); write != writes_.rend(); ++write) {
      if (write->buffer != &buffer) continue;
      if (are_in_step(view, *write->view, count_)) return write->step;
      if (const Part part = part_of(view, *write->view, count_); part != Part::none)
        return take_part(write->step, part);
    }
    for (const Place& load : loads_) {
      if (load.buffer == &buffer && are_in_step(view, *load.view, count_)) return load.step;
    }
    const auto number = static_cast<int16_t>(operands_.size());
    operands_.push_back(in_region_shape(view));
    loads_.push_back(
        {&view, add({.kind = Step::load, .dtype = view.dtype(), .operands = {number}}), 0});
    return loads_.back().step;
  }

  int16_t add_constant(const Step& step) {
    using Bits = std::array<uint64_t, 2>;
    for (const int16_t known : constants_) {
      if (steps_[known].dtype == step.dtype &&
          std::bit_cast<Bits>(steps_[known].payload) == std::bit_cast<Bits>(step.payload))
        return known;
    }
    return constants_.emplace_back(add(step));
  }

  int16_t add_step(const Step& step) {
    // Backward formulas conjugate on the way in and on the way out, so a chain has many pairs.
    const Step& first = steps_[step.operands[0]];
    if (step.op == &op::conj && first.op == &op::conj &&
        steps_[first.operands[0]].kind != Step::load)
      return first.operands[0];
    return add(step);
  }

  void add_member(size_t member) {
    const Instruction& instruction = *region_.members[member];
    const size_t first_step = steps_.size();
    SmallVector<int16_t, 16> numbers;
    for (Step step : instruction.steps) {
      for (int k = 0; k < step.operand_count; ++k) step.operands[k] = numbers[step.operands[k]];
      if (step.kind == Step::load) {
        numbers.push_back(read(instruction.inputs[step.operands[0]]));
      } else {
        numbers.push_back(step.kind == Step::constant ? add_constant(step) : add_step(step));
      }
    }
    result_ = numbers.back();
    ends_.push_back(steps_.size());
    // A 16-bit operator may read the operand of a widening cast, which is in the same member.
    for (size_t i = first_step; i < steps_.size(); ++i) {
      for (int k = 0; k < steps_[i].operand_count; ++k) {
        const Step& operand = steps_[steps_[i].operands[k]];
        if (operand.kind == Step::load) loads_[operand.operands[0]].member = member;
      }
    }
    if (instruction.kind == Instruction::reduction) return;
    const Tensor& out = instruction.outputs[0];
    std::erase_if(writes_, [&](const Place& write) {
      return write.buffer == &buffer_of(out) && are_in_step(*write.view, out, count_);
    });
    writes_.push_back({&out, result_, member});
  }

  // A load leaves its values where they are, so a write in place waits until they have been used.
  Store store_for(const Place& write) {
    Store store{write.view, write.step, write.member};
    for (const Place& load : loads_) {
      if (load.buffer == write.buffer) store.after = std::max(store.after, load.member);
    }
    return store;
  }

  void find_donor(const Tensor& out, size_t member) {
    Buffer& buffer = buffer_of(out);
    const auto loads_from = [&](const Buffer& source) {
      return std::ranges::count_if(loads_,
                                   [&](const Place& load) { return load.buffer == &source; });
    };
    if (has_memory_[buffer.number] || buffer.bytes <= large_buffer_bytes || !is_whole_buffer(out) ||
        loads_from(buffer) > 0)
      return;
    for (Place& load : loads_) {
      Buffer& donor = *load.buffer;
      if (load.is_spoken_for || load.member > member || donor.bytes != buffer.bytes ||
          !is_flat(*load.view, count_) || !is_whole_buffer(*load.view) ||
          !has_memory_[donor.number] || schedule_.outlives(donor, number_) || loads_from(donor) > 1)
        continue;
      load.is_spoken_for = true;
      return donations_.push_back({&buffer, &donor});
    }
  }

  int16_t operand_for(const Tensor& view) {
    for (const Place& load : loads_) {
      if (load.buffer == &buffer_of(view) && are_in_step(view, *load.view, count_))
        return steps_[load.step].operands[0];
    }
    operands_.push_back(in_region_shape(view));
    return static_cast<int16_t>(operands_.size() - 1);
  }

  // The steps that are needed, with each store in its place and the result last.
  std::vector<Step> with_stores(std::span<const Store> stores) {
    std::vector<int16_t> places(steps_.size(), -1);
    places[result_] = 0;
    for (const Store& store : stores) places[store.step] = 0;
    for (size_t i = steps_.size(); i-- > 0;) {
      for (int k = 0; places[i] == 0 && k < steps_[i].operand_count; ++k)
        places[steps_[i].operands[k]] = 0;
    }
    std::vector<Step> steps;
    steps.reserve(steps_.size() + stores.size() + 1);
    size_t next = 0;
    for (size_t member = 0; member < ends_.size(); ++member) {
      for (; next < ends_[member]; ++next) {
        if (places[next] < 0) continue;
        places[next] = static_cast<int16_t>(steps.size());
        Step& step = steps.emplace_back(steps_[next]);
        for (int k = 0; k < step.operand_count; ++k) step.operands[k] = places[step.operands[k]];
      }
      for (; !stores.empty() && stores[0].after == member; stores = stores.subspan(1)) {
        steps.push_back({.kind = Step::store,
                         .dtype = stores[0].view->dtype(),
                         .operand_count = 1,
                         .operands = {places[stores[0].step], operand_for(*stores[0].view)}});
      }
    }
    if (places[result_] + 1 != std::ssize(steps)) {
      steps.push_back({.kind = Step::cast,
                       .dtype = steps_[result_].dtype,
                       .operand_count = 1,
                       .operands = {places[result_]}});
    }
    return steps;
  }

  const Schedule& schedule_;
  const size_t number_;
  const Region& region_;
  const int64_t count_;
  const std::vector<bool>& has_memory_;

  std::vector<Step> steps_;
  // For each member, how many steps there are up to its end.
  std::vector<size_t> ends_;
  int16_t result_ = 0;
  std::vector<int16_t> constants_;
  // Load number i is of operand i. A write is listed until another replaces it.
  std::vector<Place> loads_, writes_;
  std::vector<Tensor> operands_;
  std::vector<Allocation> donations_;
};

}  // namespace

Merged merge(const Schedule& schedule, size_t region, const std::vector<bool>& has_memory) {
  return Merger(schedule, region, has_memory).merge();
}

}  // namespace argand::executor
