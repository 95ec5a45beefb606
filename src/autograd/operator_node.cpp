// The one kind of node that serves every operator in the schema.
#include "autograd/dispatch.h"
#include "autograd/readers.h"
#include "autograd/tangents.h"
#include "core/fail.h"
#include "executor/execute.h"
#include "generated/composites.h"
#include "ops/arrays/arrays.h"
#include "ops/fused.h"

namespace argand::autograd {

using namespace detail;
using plan::Term;

namespace {

// What the tape keeps of an argument whose data no formula reads.
Value without_data(const Value& argument) {
  if (const auto* tensor = std::get_if<Tensor>(&argument)) return spec_of(*tensor);
  if (const auto* list = std::get_if<std::vector<Tensor>>(&argument)) {
    std::vector<TensorSpec> specs;
    std::ranges::transform(*list, std::back_inserter(specs), spec_of);
    return specs;
  }
  return argument;
}

// In elements and in bytes. The real part is as large, since its gradient is best made in one pass.
bool is_smaller(const Tensor& view, const Tensor& x) {
  return view.size() < x.size() &&
         view.size() * itemsize(view.dtype()) < x.size() * itemsize(x.dtype());
}

// The first derivative, and those after it that have no function of their own. Its formula gives a
// list with a gradient for each of them.
std::span<const Derivative> sharing_first_formula(std::span<const Derivative> derivatives) {
  size_t count = 1;
  while (count < derivatives.size() && !derivatives[count].formula && !derivatives[count].backward)
    ++count;
  return derivatives.first(count);
}

// Whether what it saves may be written to; see readers.h.
bool allows_later_writes(const Operator& op) {
  return &op == &op::_attention || &op == &op::_normalize || &op == &op::_max_pool ||
         &op == &op::_log_likelihood || &op == &op::_convolve_transposed || &op == &op::_linear ||
         &op == &op::_solve || &op == &op::_cross_entropy;
}

class OperatorNode final : public Node {
 public:
  OperatorNode(const Operator& op, Arguments arguments, std::span<const Tensor> results) : op_(op) {
    arguments_.reserve(arguments.size());
    inputs.reserve(arguments.size());
    for (const Value& argument : arguments) {
      first_input_[arguments_.size()] = inputs.size();
      arguments_.push_back(without_data(argument));
      for_each_tensor(argument, [&](const Tensor& tensor) { inputs.push_back(edge_of(tensor)); });
    }
    first_input_[arguments.size()] = inputs.size();
    for (const Tensor& result : results) outputs.push_back(spec_of(result));

    uint32_t reads = 0, reads_results = 0;
    bool differentiable[max_parameters] = {};
    for (const Derivative& derivative : op.derivatives) {
      differentiable[derivative.parameter] = true;
      const std::span<const Edge> edges =
          slots(std::span<const Edge>(inputs), derivative.parameter);
      if (std::ranges::none_of(edges, &Edge::operator bool)) continue;
      reads |= derivative.reads;
      reads_results |= derivative.reads_results;
    }
    if (reads_results >> results.size() != 0)
      fail<RuntimeError>("the gradient needs results that this call leaves out");
    if (reads_results & 1) first_result_ = SavedTensor(results[0]);
    for (size_t i = 1; reads_results >> i != 0; ++i)
      later_results_.push_back(reads_results >> i & 1 ? SavedTensor(results[i]) : SavedTensor());
    if (reads != 0) saved_.resize(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (!differentiable[i]) std::ranges::fill(slots(std::span(inputs), i), Edge());
      const auto* tensor = std::get_if<Tensor>(&arguments[i]);
      if (tensor && (reads >> i & 1)) saved_[i] = SavedTensor(*tensor);
    }
    if (op.pointwise) operand_dtype_ = ops::pointwise_types(op, arguments).operands;
    if (&op == &op::_gather) kind = Kind::gather;
    if (op.view && !repeats_elements(results[0]))
      kind = is_smaller(results[0], std::get<Tensor>(arguments[0])) ? Kind::slice : Kind::view;
  }

  std::string_view name() const override { return op_.name; }

  void become_reader() {
    std::vector<SavedTensor*> all{&first_result_};
    for (SavedTensor& saved : saved_) all.push_back(&saved);
    for (SavedTensor& saved : later_results_) all.push_back(&saved);
    reader_ = std::make_unique<Reader>(shared_from_this(), all);
  }

  void release() override {
    released_ |= first_result_.defined() || !later_results_.empty() ||
                 std::ranges::any_of(saved_, &SavedTensor::defined);
    reader_.reset();
    // They stay in their places, since a write on another thread may be copying one.
    std::ranges::fill(saved_, SavedTensor());
    first_result_ = {};
    std::ranges::fill(later_results_, SavedTensor());
  }

  void backward(std::span<const Tensor> gradients, std::span<const bool> wanted,
                std::span<Tensor> results) override {
    if (released_) throw_released();
    // A formula's indices are those that the forward pass has checked or made.
    const TrustedIndices checked;
    std::vector<Value> restored;
    if (!saved_.empty()) restored = arguments_;
    for (size_t i = 0; i < saved_.size(); ++i) {
      if (saved_[i].defined()) restored[i] = saved_[i].unpack(inputs[first_input_[i]]);
    }
    const Arguments arguments = restored.empty() ? arguments_ : restored;
    Tensor own_results[max_results];
    for (size_t i = 0; i <= later_results_.size(); ++i) {
      const SavedTensor& saved = i == 0 ? first_result_ : later_results_[i - 1];
      if (saved.defined()) own_results[i] = saved.unpack({shared_from_this(), i});
    }
    for (std::span<const Derivative> rest = op_.derivatives; !rest.empty();) {
      const std::span<const Derivative> group = sharing_first_formula(rest);
      rest = rest.subspan(group.size());
      const auto is_wanted = [&](const Derivative& member) {
        return std::ranges::any_of(slots(wanted, member.parameter), std::identity());
      };
      if (std::ranges::none_of(group, is_wanted)) continue;
      const Derivative& derivative = group[0];
      Tensor* result = slots(results, derivative.parameter).data();
      if (derivative.formula) {
        *result = pointwise_gradient(derivative, arguments, gradients[0], own_results[0]);
        continue;
      }
      const Value parts = derivative.backward(arguments, gradients, std::span(own_results));
      if (group.size() == 1) {
        for_each_tensor(parts, [&](const Tensor& part) { *result++ = part; });
        continue;
      }
      for (size_t i = 0; i < group.size(); ++i) {
        if (is_wanted(group[i]))
          slots(results, group[i].parameter)[0] = std::get<std::vector<Tensor>>(parts).at(i);
      }
    }
  }

  Tensor view_of(const Tensor& buffer) const override {
    const auto& x = std::get<TensorSpec>(arguments_[0]);
    // Layer.to may have converted the input since.
    if (buffer.shape() != x.shape || buffer.device() != x.device ||
        inputs[0].node()->outputs[inputs[0].output()].dtype != x.dtype)
      return {};
    std::vector<Value> arguments = arguments_;
    arguments[0] = buffer;
    if (&op_ == &op::_window && buffer.dtype() != x.dtype) {
      std::get<int64_t>(arguments[3]) *= itemsize(buffer.dtype()) / itemsize(x.dtype);
      arguments[4] = compute_dtype(std::get<DType>(arguments[4]));
    }
    if (!op_.view(arguments)) return {};
    // Under vmap a complex view may be a read-only copy.
    const Tensor window = std::get<Tensor>(call(op_, arguments));
    return is_writable(window) ? window : Tensor();
  }

  void add_gathered(const Tensor& gradient, const Tensor& buffer) const override {
    if (released_) throw_released();
    const TrustedIndices checked;
    ops::scatter_into(op::_scatter_add, buffer, saved_[1].unpack({}),
                      astype(gradient, buffer.dtype(), false), std::get<int64_t>(arguments_[2]),
                      std::get<int64_t>(arguments_[3]));
  }

 private:
  // The entries, of a list with one for each input, that belong to a parameter.
  template <class T> std::span<T> slots(std::span<T> all, size_t parameter) const {
    return all.subspan(first_input_[parameter],
                       first_input_[parameter + 1] - first_input_[parameter]);
  }

  // The complex convention, for every pointwise operator: with a holomorphic f, the gradient of x
  // is conj(f'(x)) * grad. It is summed over broadcast axes, and a real x takes the real part.
  Tensor pointwise_gradient(const Derivative& derivative, Arguments arguments, const Tensor& grad,
                            const Tensor& out) const {
    plan::Program program;
    Term terms[2 + plan::max_operands];
    double attributes[plan::max_attributes] = {};
    const Term incoming = program.input(grad);
    terms[0] = derivative.holomorphic ? plan::terms::conj(incoming) : incoming;
    if (derivative.reads_results != 0) terms[1] = program.input(out);
    read_operands(program, op_, derivative, arguments, operand_dtype_, terms + 2, attributes);
    Term result = derivative.formula(terms, attributes);
    if (result.is_same_step(incoming)) return grad;
    if (derivative.holomorphic) result = plan::terms::conj(result);
    const Edge& input = inputs[first_input_[derivative.parameter]];
    const TensorSpec& spec = input.node()->outputs[input.output()];
    if (!is_complex(spec.dtype)) result = plan::terms::real(result);
    if (spec.shape == grad.shape()) return ops::evaluate(program, result, spec.dtype);
    return ops::evaluate_sum(program, result, meta::broadcast_axes(spec.shape, grad.shape()),
                             spec.shape, spec.dtype);
  }

  const Operator& op_;
  std::vector<Value> arguments_;
  size_t first_input_[max_parameters + 1] = {};
  std::vector<SavedTensor> saved_;
  // Apart, so that the usual node, which has one result, allocates nothing for it.
  SavedTensor first_result_;
  std::vector<SavedTensor> later_results_;
  std::unique_ptr<Reader> reader_;
  DType operand_dtype_ = DType::float32;
  bool released_ = false;
};

}  // namespace

void record(const Operator& op, Arguments arguments, std::span<const Tensor> results) {
  const auto has_gradient = [](const Tensor& out) { return is_inexact(out.dtype()); };
  if (std::ranges::none_of(results, has_gradient)) return;
  auto node =
      std::allocate_shared<OperatorNode>(SmallAllocator<OperatorNode>(), op, arguments, results);
  if (std::ranges::none_of(node->inputs, &Edge::operator bool)) return;
  if (allows_later_writes(op)) node->become_reader();
  for (size_t i = 1; i < results.size(); ++i) {
    if (has_gradient(results[i])) impl(results[i]).edge = Edge(node, i);
  }
  if (has_gradient(results[0])) impl(results[0]).edge = Edge(node, 0);
  if (!levels.any) return;
  push_tangents(*node, results, [&](std::span<Tensor> tangents) {
    return operator_tangents(op, arguments, results, *node, tangents);
  });
}

}  // namespace argand::autograd
