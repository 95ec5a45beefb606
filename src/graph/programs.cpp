#include "graph/programs.h"

#include "generated/operators.h"
#include "ops/execute.h"
#include "ops/graph_support.h"

namespace argand::graph {

using namespace detail;
using plan::Term;

bool runs_as_program(const Node& node) {
  return !node.op || node.op->pointwise || node.op == &op::_cast || node.op == &op::full ||
         node.op == &op::_reduce;
}

std::optional<plan::Reduction> build_program(
    plan::Program& program, const Node& node,
    const std::function<Tensor(const Tensor&)>& tensor_for) {
  ValueMap<Term> terms;
  const auto term_of = [&](const Value& argument) -> Term {
    const auto* value = std::get_if<Tensor>(&argument);
    if (!value) return std::get<Scalar>(argument);
    const auto found = terms.find(id_of(*value));
    return found != terms.end() ? found->second : program.input(tensor_for(*value));
  };
  const std::span<const Node> steps = node.op ? std::span(&node, 1) : node.body;
  for (const Node& step : steps) {
    const Tensor& result = step.results[0];
    Term term;
    if (step.op == &op::_reduce) {
      const Tensor& x = unbox<Tensor>(step.arguments[0]);
      program.finish(term_of(step.arguments[0]), compute_dtype(x.dtype()));
      return plan::Reduction{ops::reducer_named(unbox<std::string>(step.arguments[1])),
                             meta::normalize_axes(unbox<Shape>(step.arguments[2]), x.ndim())};
    }
    if (step.op == &op::full) {
      // Rounded as the stored tensor would be.
      complex128 element{};
      unbox<Scalar>(step.arguments[1]).write(result.dtype(), &element);
      term = Scalar::read(result.dtype(), &element);
    } else if (step.op == &op::_cast) {
      term = term_of(step.arguments[0]);
    } else {
      Term operands[plan::max_operands];
      for (size_t i = 0; i < step.arguments.size(); ++i) {
        if (step.op->parameters[i].type <= ParameterType::condition)
          operands[i] = term_of(step.arguments[i]);
      }
      const DType dtype = ops::pointwise_types(*step.op, step.arguments).operands;
      term = ops::add_call(program, *step.op, step.arguments, dtype, operands);
    }
    if (&step == &steps.back()) {
      program.finish(term, result.dtype());
    } else {
      terms[id_of(result)] = program.convert(term, result.dtype());
    }
  }
  return std::nullopt;
}

}  // namespace argand::graph
