// The tangent of an operator's result, from what the schema says about it.
#include "autograd/dispatch.h"
#include "autograd/tangents.h"
#include "executor/execute.h"
#include "generated/composites.h"
#include "generated/operators.h"
#include "ops/fused.h"

namespace argand::autograd {

using namespace detail;
using plan::Term;

namespace {

// The arguments with each differentiable tensor's tangent in its place, and zeros for a number.
Tensor jointly_linear(const Operator& op, Arguments arguments, std::span<const Tensor> tangents) {
  std::vector<Value> replaced(arguments.begin(), arguments.end());
  const Tensor* tangent = tangents.data();
  for (size_t i = 0; i < replaced.size(); ++i) {
    const bool varies = op.parameters[i].is_promoted();
    if (varies && std::holds_alternative<Scalar>(replaced[i])) replaced[i] = Scalar(0);
    std::span one(&replaced[i], 1);
    for_each_operand(one, [&](Tensor& x) {
      if (const Tensor& own = *tangent++; varies)
        x = own.defined() ? own : broadcast_to(zeros({}, x.dtype(), x.device()), x.shape());
    });
  }
  return std::get<Tensor>(call(op, replaced));
}

// The product rule. The optional operand is a bias, whose tangent joins the first term.
Tensor linear_in_each(const Operator& op, Arguments arguments, std::span<const Tensor> tangents) {
  Tensor total, bias = tangents.size() > 2 ? tangents[2] : Tensor();
  for (size_t i = 0; i < 2; ++i) {
    if (!tangents[i].defined()) continue;
    std::vector<Value> replaced(arguments.begin(), arguments.end());
    replaced[i] = tangents[i];
    if (tangents.size() > 2)
      replaced[2] = bias.defined() ? Value(std::exchange(bias, {})) : Value();
    const auto term = std::get<Tensor>(call(op, replaced));
    total = total.defined() ? add(total, term) : term;
  }
  return total.defined() ? total : bias;
}

// One fused pass for all operands.
Tensor pointwise_tangent(const Operator& op, Arguments arguments, const Tensor& out,
                         std::span<const Tensor> tangents) {
  using namespace plan::terms;
  const DType operand_dtype = ops::pointwise_types(op, arguments).operands;
  plan::Program program;
  Term terms[2 + plan::max_operands];
  double attributes[plan::max_attributes] = {};
  std::optional<Term> total;
  for (const Derivative& derivative : op.derivatives) {
    const Arguments before = arguments.first(derivative.parameter);
    const auto is_tensor = [](const Value& value) { return std::holds_alternative<Tensor>(value); };
    if (!is_tensor(arguments[derivative.parameter])) continue;
    const Tensor& tangent = tangents[std::ranges::count_if(before, is_tensor)];
    if (!tangent.defined()) continue;
    if (derivative.reads_results != 0) terms[1] = program.input(out);
    read_operands(program, op, derivative, arguments, operand_dtype, terms + 2, attributes);
    const auto formula = [&](const Term& seed) {
      terms[0] = seed;
      return derivative.formula(terms, attributes);
    };
    const Term t = program.convert(program.input(tangent), operand_dtype);
    // A backward formula is real-linear in the gradient, so its values at 1 and i are its matrix.
    const auto part = [&](const Scalar& unit) {
      return real(conj(formula(program.convert(unit, out.dtype()))) * t);
    };
    const Term term = derivative.is_forward       ? formula(t)
                      : is_complex(out.dtype())   ? complex(part(1), part(complex128{0, 1}))
                      : is_complex(operand_dtype) ? part(1)
                                                  : real(formula(t));
    total = total ? *total + term : term;
  }
  return total ? ops::evaluate(program, *total, out.dtype()) : Tensor();
}

// A complete factor's extra columns or rows are an arbitrary basis, which has no derivative.
void spoil_extra_vectors(const Operator& op, const Tensor& x, std::vector<Tensor>& tangents) {
  if (&op != &op::_svd && &op != &op::_qr) return;
  const int64_t count = std::min(x.shape().back(), x.shape()[x.ndim() - 2]);
  const auto spoil = [&](Tensor& tangent, const Shape& shape) {
    if (!tangent.defined() || element_count(shape) == count) return;
    const Tensor places = _reshape(_iota(element_count(shape), DType::int64, x.device()), shape);
    tangent = where(less(places, count), tangent, NAN);
  };
  Tensor& columns = tangents[&op == &op::_svd ? 1 : 0];
  if (columns.defined()) spoil(columns, {columns.shape().back()});
  if (&op == &op::_svd && tangents[2].defined())
    spoil(tangents[2], {tangents[2].shape()[x.ndim() - 2], 1});
}

}  // namespace

void read_operands(plan::Program& program, const Operator& op, const Derivative& derivative,
                   Arguments arguments, DType dtype, Term* operands, double* attributes) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (op.parameters[i].type > ParameterType::condition) {
      *attributes++ = ops::attribute_value(arguments[i]);
    } else if (derivative.reads >> i & 1) {
      const Term operand = program.input(arguments[i]);
      operands[i] = op.parameters[i].is_promoted() ? program.convert(operand, dtype) : operand;
    }
  }
}

std::vector<Tensor> operator_tangents(const Operator& op, Arguments arguments,
                                      std::span<const Tensor> results, Node& node,
                                      std::span<const Tensor> tangents) {
  if (op.view || op.linearity == Linearity::jointly)
    return {jointly_linear(op, arguments, tangents)};
  if (op.linearity == Linearity::each) return {linear_in_each(op, arguments, tangents)};
  if (op.pointwise) return {pointwise_tangent(op, arguments, results[0], tangents)};
  std::vector<Tensor> found = transposed_backward(node, tangents);
  spoil_extra_vectors(op, std::get<Tensor>(arguments[0]), found);
  return found;
}

}  // namespace argand::autograd
