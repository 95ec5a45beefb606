#include "graph/replay/trace.h"

#include <bit>

namespace argand::graph::replay {

using namespace detail;

namespace {

// Passes a gradient on.
class Entry final : public autograd::Node {
 public:
  Entry(const Tensor& x, Edge input) {
    inputs.push_back(std::move(input));
    outputs.push_back(spec_of(x));
  }

  std::string_view name() const override { return "to_static"; }
  void backward(std::span<const Tensor> gradients, std::span<const bool> /*wanted*/,
                std::span<Tensor> results) override {
    results[0] = gradients[0];
  }
};

}  // namespace

void add_to_signature(Signature& signature, const Tensor& x) {
  if (!x.defined()) return signature.push_back(-1);
  signature.push_back(x.ndim() << 32 | int64_t{std::bit_cast<uint16_t>(x.device())} << 16 |
                      static_cast<int64_t>(x.dtype()) << 8 | int64_t{x.requires_grad()} << 1 |
                      int64_t{is_writable(x)});
  for (const int64_t size : x.shape()) signature.push_back(size);
  for (const int64_t stride : x.strides()) signature.push_back(stride);
}

void Tally::add(std::string_view direction, std::string_view reason) {
  const std::lock_guard lock(mutex_);
  ++counts_[{direction, reason}];
}

std::string Tally::describe() const {
  const std::lock_guard lock(mutex_);
  std::string text;
  for (const auto& [what, count] : counts_) {
    text.append("# recorded ").append(what.first).append(" ").append(std::to_string(count));
    text.append(count == 1 ? " time: " : " times: ").append(what.second).append("\n");
  }
  return text;
}

TapedCall call_on_tape(const jit::Function& function, const std::vector<Tensor>& arguments,
                       bool captures) {
  TapedCall call;
  std::vector<Tensor> own;
  for (const Tensor& argument : arguments) {
    const Tensor& x = own.emplace_back(set_apart(argument));
    Edge& entry = call.entries.emplace_back();
    if (!argument.requires_grad()) continue;
    entry = Edge(std::make_shared<Entry>(x, Edge()), 0);
    // A second node takes the function's hooks, since those of a pass's boundary do not run.
    impl(x).edge = Edge(std::make_shared<Entry>(x, entry), 0);
  }
  std::optional<Capture> capture;
  if (captures) {
    capture.emplace();
    for (const Tensor& x : own) capture->add_argument(impl(x).storage, x.device());
  }
  {
    struct CountWrites {
      const std::vector<Tensor>&given, &own;
      ~CountWrites() {
        for (size_t i = 0; i < own.size(); ++i)
          impl(given[i]).storage->version += impl(own[i]).storage->version;
      }
    } const count_writes{arguments, own};
    const Recording recording(capture ? &*capture : recorder);
    call.results = function(own);
    for (size_t i = 0; capture && i < call.results.size(); ++i) {
      call.results[i] = capture->as_result(call.results[i]);
      call.result_views.push_back(capture->view_of(call.results[i]));
    }
  }
  // Only now, so that a grad() inside the function does not depend on how the arguments were made.
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (call.entries[i]) call.entries[i].node()->inputs[0] = autograd::edge_of(arguments[i]);
  }
  if (capture) call.captured = std::move(*capture).finish();
  return call;
}

}  // namespace argand::graph::replay
