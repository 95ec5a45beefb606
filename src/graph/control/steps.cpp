// Runs a loop's steps. The launches of one step are captured and planned, and the others repeat
// that plan on other addresses. A step whose values take another branch is captured too.
#include <list>

#include "amp/rules.h"
#include "core/context.h"
#include "core/levels.h"
#include "executor/batches.h"
#include "executor/execute.h"
#include "executor/plan.h"
#include "generated/composites.h"
#include "graph/control/loop.h"
#include "graph/replay/capture.h"

namespace argand::graph::control {

using namespace detail;

namespace {

constexpr size_t most_branches = 16;
constexpr int64_t steps_between_interrupts = 64;
// A step may take this many random streams.
constexpr int streams_of_a_step = 24;

constinit const Operator loop_operator{.name = "loop", .full_name = "loop", .parameters = {}};

// Where one of a step's tensors lies. For a row of a longer tensor, that moves.
struct Slot {
  static Slot whole(const Tensor& x) { return {x, static_cast<char*>(x.raw_data()), 0}; }
  static Slot rows(const Tensor& x) {
    const Layout row{{x.shape().begin() + 1, x.shape().end()},
                     {x.strides().begin() + 1, x.strides().end()},
                     0,
                     x.dtype()};
    return {alias(x, row), static_cast<char*>(x.raw_data()), x.strides()[0] * itemsize(x.dtype())};
  }

  Tensor like;
  char* first;
  int64_t stride;
};

// A capture knows tensors by their storage, so each slot gets its own.
Tensor tensor_at(const Tensor& like, char* address) {
  Tensor x = alias(like);
  set_storage(impl(x), std::make_shared<Storage>(address, impl(like).storage, false), 0);
  return x;
}

class Steps final : public Routine {
 public:
  explicit Steps(const Loop& loop) : loop_(loop), is_keyed_(loop.key.defined()) { loop_.key = {}; }

  void run(Arguments arguments, std::span<const Tensor> results) override {
    const OutsideLevels outside;
    const NoGrad no_grad;
    const amp::AutocastState uncast(nullptr);
    const Recording direct(nullptr);
    const auto& inputs = std::get<Tensors>(arguments[0]);
    const size_t carries = loop_.carries;
    const int64_t length = loop_.length, direction = loop_.reverse ? -1 : 1;
    const int64_t first = loop_.reverse && length > 0 ? length - 1 : 0;

    // A step reads the carries from one place and writes them to another. Those are rows of the
    // starts if they are kept, and otherwise two buffers that take turns.
    std::vector<Slot> slots;
    for (size_t i = 0; i < carries; ++i) {
      const Tensor& like = results[i];
      slots.push_back(loop_.keeps_starts && length > 0
                          ? Slot::rows(results[carries + loop_.ys.size() + i])
                          : Slot::whole(new_tensor(like.shape(), like.dtype(), like.device())));
    }
    for (size_t i = carries; i < inputs.size(); ++i)
      slots.push_back(i < carries + loop_.xs ? Slot::rows(inputs[i]) : Slot::whole(inputs[i]));
    for (size_t i = 0; i < carries + loop_.ys.size(); ++i)
      slots.push_back(i < carries ? Slot::whole(results[i]) : Slot::rows(results[i]));
    const Tensor flag =
        loop_.stops ? new_tensor({}, DType::boolean, results[0].device()) : Tensor();
    if (loop_.stops) slots.push_back(Slot::whole(flag));

    std::vector<char*> addresses;
    addresses.reserve(slots.size());
    for (const Slot& slot : slots) addresses.push_back(slot.first + first * slot.stride);
    for (size_t i = 0; i < carries; ++i)
      ops::copy_into(tensor_at(slots[i].like, addresses[i]), inputs[i]);
    if (loop_.stops) ops::copy_into(flag, any(inputs[0]));

    Draws draws;
    std::optional<Drawing> drawing;
    if (is_keyed_) {
      draws.first = RngState{first_element(std::get<Tensor>(arguments[1])).to<uint64_t>(), 0};
      drawing.emplace(draws);
    }
    char** const next = addresses.data() + inputs.size();
    for (int64_t done = 0; done < length; ++done) {
      if (loop_.stops && !first_element(flag).to<bool>()) break;
      if (done % steps_between_interrupts == steps_between_interrupts - 1) check_interrupt();
      for (size_t i = 0; loop_.keeps_starts && i < carries; ++i) {
        next[i] = done + 1 < length ? addresses[i] + direction * slots[i].stride
                                    : slots[inputs.size() + i].first;
      }
      if (is_keyed_)
        draws.first->offset = static_cast<uint64_t>(first + direction * done) << streams_of_a_step;
      if (!repeat_step(addresses, draws)) capture_step(slots, addresses, inputs.size(), draws);
      for (size_t i = 0; i < carries; ++i) std::swap(addresses[i], next[i]);
      for (size_t i = carries; i < slots.size(); ++i) addresses[i] += direction * slots[i].stride;
    }
    for (size_t i = 0; i < carries; ++i) {
      if (addresses[i] != results[i].raw_data())
        ops::copy_into(results[i], tensor_at(slots[i].like, addresses[i]));
    }
  }

  std::string describe() const override {
    return branches_.empty() ? "" : to_text(branches_.front().plan);
  }

 private:
  struct Branch {
    explicit Branch(replay::Captured captured)
        : plan(std::move(captured.record), {.repeats = true, .keeps_block = true}) {}

    executor::Plan plan;
    std::vector<executor::Buffer*> slots;
  };

  bool repeat_step(std::span<char* const> addresses, Draws& draws) {
    for (auto branch = branches_.begin(); branch != branches_.end(); ++branch) {
      for (size_t i = 0; i < addresses.size(); ++i) branch->slots[i]->data = addresses[i];
      draws.next = 0;
      try {
        if (!branch->plan.run()) continue;
      } catch (const MemoryError&) {
        throw;
      } catch (const Error&) {
        // The step itself raises it again, under its operator's name.
        return false;
      }
      if (branch != branches_.begin()) branches_.splice(branches_.begin(), branches_, branch);
      return true;
    }
    return false;
  }

  void capture_step(const std::vector<Slot>& slots, std::span<char* const> addresses, size_t inputs,
                    Draws& draws) {
    draws.next = 0;
    replay::Capture capture;
    Tensors tensors;
    for (size_t i = 0; i < slots.size(); ++i) {
      const Tensor& x = tensors.emplace_back(tensor_at(slots[i].like, addresses[i]));
      capture.add_argument(impl(x).storage, x.device());
    }
    {
      const Recording recording(&capture);
      const Tensors results = loop_.step({tensors.data(), tensors.data() + inputs});
      for (size_t i = 0; i < results.size(); ++i) ops::copy_into(tensors[inputs + i], results[i]);
      if (loop_.stops) ops::copy_into(tensors.back(), any(results[0]));
    }
    replay::Captured captured = std::move(capture).finish();
    // Whatever else is left, such as a tensor that a PyLayer refers to, must stay as it is.
    auto kept = captured.kept.begin();
    for (executor::Buffer& buffer : captured.record->buffers) {
      if (!buffer.is_kept) continue;
      const std::shared_ptr<Storage>& storage = kept++->storage;
      if (buffer.number < slots.size()) continue;
      captured.is_spoiled |= buffer.is_written;
      buffer.storage = storage;
      buffer.data = storage->data;
    }
    if (captured.is_spoiled) return;
    Branch& branch = branches_.emplace_front(std::move(captured));
    for (size_t i = 0; i < slots.size(); ++i)
      branch.slots.push_back(&branch.plan.record().buffers[i]);
    if (branches_.size() > most_branches) branches_.pop_back();
  }

  Loop loop_;
  const bool is_keyed_;
  // The latest first.
  std::list<Branch> branches_;
};

}  // namespace

Tensors launch_loop(const Loop& loop, const Tensors& inputs) {
  // A loop fuses with nothing around it, so there is no gain in putting it off.
  const bool is_deferred = recorder && recorder->purpose == Recorder::Purpose::deferral;
  const Recording recording(is_deferred ? nullptr : recorder);
  Tensors results;
  const auto add = [&](const TensorSpec& spec, bool is_stacked) {
    const Shape shape = is_stacked ? executor::with_leading(loop.length, spec.shape) : spec.shape;
    results.push_back(executor::new_result(shape, spec.dtype, spec.device, false));
  };
  for (size_t i = 0; i < loop.carries; ++i) add(spec_of(inputs[i]), false);
  for (const TensorSpec& y : loop.ys) add(y, true);
  for (size_t i = 0; loop.keeps_starts && i < loop.carries; ++i) add(spec_of(inputs[i]), true);
  if (results.empty()) return results;

  std::vector<Value> arguments{inputs};
  if (loop.key.defined()) arguments.emplace_back(loop.key);
  const std::shared_ptr<Routine> steps = std::make_shared<Steps>(loop);
  executor::launch(
      {.results = results, .op = &loop_operator, .arguments = arguments, .routine = &steps});
  return results;
}

}  // namespace argand::graph::control
