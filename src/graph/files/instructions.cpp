#include "graph/files/instructions.h"

#include <cmath>

#include "argand/autograd.h"
#include "autograd/dispatch.h"
#include "core/fail.h"
#include "executor/without_data.h"
#include "graph/control/calls.h"
#include "graph/files/graph.h"
#include "graph/files/numbers.h"
#include "graph/files/version1.h"
#include "ops/distributions/calls.h"
#include "ops/lookup.h"

namespace argand::graph::files {

using namespace detail;

namespace {

using Given = std::span<Value>;
using Tensors = std::vector<Tensor>;

Value run_grad(Given given) {
  const Given ends = given.first(2);
  for_each_operand(ends, [](const Tensor& tensor) {
    if (!tensor.defined()) fail<ValueError>("grad: an output or an input is missing");
  });
  return grad(unbox<Tensors>(given[0]), unbox<Tensors>(given[1]),
              {unbox<Tensors>(given[2]), unbox<bool>(given[3]), unbox<bool>(given[4]),
               unbox<bool>(given[5])});
}

Value run_distribution(Given given) {
  return distribution::call_member(
      {unbox<std::string>(given[0]), unbox<Tensors>(given[1]), unbox<DType>(given[2])},
      unbox<std::string>(given[3]), unbox<std::optional<Operand>>(given[4]),
      unbox<std::optional<Shape>>(given[5]));
}

Value run_kl_divergence(Given given) {
  const auto& family = unbox<std::string>(given[0]);
  const distribution::Description p{family, unbox<Tensors>(given[1]), unbox<DType>(given[2])};
  const distribution::Description q{family, unbox<Tensors>(given[3]), unbox<DType>(given[4])};
  return p.make()->kl_divergence(*q.make());
}

Value run_check(Given given) {
  const auto& relation = unbox<std::string>(given[0]);
  const auto& a = unbox<Scalar>(given[1]);
  const auto& b = unbox<Scalar>(given[2]);
  if (!holds(relation, a, b))
    fail<Mismatch>("a comparison of sizes no longer holds: ", a, " ", relation, " ", b);
  return {};
}

Value run_check_size(Given given) {
  const auto& size = unbox<Scalar>(given[0]);
  if (const auto& expected = unbox<Scalar>(given[1]); !holds("==", size, expected)) {
    fail<FrozenSize>(unbox<std::string>(given[2]), " took a size as the plain number ", expected,
                     ", and it is now ", size);
  }
  return {};
}

Value run_check_shape(Given given) {
  const auto& x = unbox<Tensor>(given[0]);
  const auto& shape = unbox<Shape>(given[1]);
  if (!ValueType{false, x.dtype(), x.device(), shape}.admits(x))
    fail<Mismatch>("a tensor was declared as ", shape, ", and is ", x.shape());
  return {};
}

std::vector<Instruction> other_instructions() {
  using enum ParameterType;
  const Parameter x = required("x", tensor);
  const Parameter a = required("a", scalar);
  const Parameter b = required("b", scalar);
  const Parameter family = required("family", text);
  const Parameter parameters = required("parameters", tensor_list);
  const Parameter id = required("id", integer);
  return {
      {"getitem",
       {x, required("key", index)},
       [](Given given) -> Value {
         return get_item(unbox<Tensor>(given[0]), unbox<Index>(given[1]));
       }},
      {"setitem",
       {x, required("key", index), required("value", operand)},
       [](Given given) {
         set_item(unbox<Tensor>(given[0]), unbox<Index>(given[1]), unbox<Operand>(given[2]));
         return Value();
       }},
      {"detach", {x}, [](Given given) -> Value { return unbox<Tensor>(given[0]).detach(); }},
      {"set_requires_grad",
       {x, required("value", flag)},
       [](Given given) {
         unbox<Tensor>(given[0]).set_requires_grad(unbox<bool>(given[1]));
         return Value();
       }},
      {"grad",
       {required("outputs", tensor_list), required("inputs", tensor_list),
        required("grad_outputs", tensor_list), required("retain_graph", flag),
        required("create_graph", flag), required("allow_unused", flag)},
       run_grad,
       Instruction::plain,
       true},
      {"register_hook", {id, x}, nullptr, Instruction::registers_callback},
      {"custom_gradient",
       {id, required("name", text), required("inputs", tensor_list),
        required("outputs", tensor_list), required("saved", tensor_list)},
       nullptr,
       Instruction::registers_callback},
      {"callback", {id}, nullptr, Instruction::begins_callback},
      {"return", {required("gradients", tensor_list)}, nullptr, Instruction::ends_callback, true},
      {"distribution",
       {family, parameters, required("dtype", dtype), required("member", text),
        nullable("value", operand), nullable("shape", integer_list)},
       run_distribution},
      {"kl_divergence",
       {family, parameters, required("dtype", dtype), required("other_parameters", tensor_list),
        required("other_dtype", dtype)},
       run_kl_divergence},
      {"shape", {x}, [](Given given) -> Value { return unbox<Tensor>(given[0]).shape(); }},
      {"item", {x}, [](Given given) -> Value { return unbox<Tensor>(given[0]).item(); }},
      {"arithmetic",
       {required("operation", text), a, b},
       [](Given given) -> Value {
         return compute(unbox<std::string>(given[0]), unbox<Scalar>(given[1]),
                        unbox<Scalar>(given[2]));
       }},
      {"check", {required("relation", text), a, b}, run_check},
      {"check_size",
       {required("size", scalar), required("expected", scalar), required("use", text)},
       run_check_size},
      {"check_shape", {x, required("shape", integer_list)}, run_check_shape},
      {"check_value",
       {x, required("expected", scalar)},
       [](Given given) {
         check_value(unbox<Tensor>(given[0]), unbox<Scalar>(given[1]));
         return Value();
       }},
  };
}

// A file may name any operator with an underscore after it, so this checks what the bindings know.
Value run_in_place(const Operator& op, Given given) {
  const auto* x = given.empty() ? nullptr : std::get_if<Tensor>(given.data());
  if (!x) fail<TypeError>(op.name, ": only a tensor can be changed in place");
  if (const auto layout = op.view ? op.view(given) : std::nullopt;
      layout && layout->dtype != x->dtype())
    fail<TypeError>(op.name, ": the dtype cannot be changed in place");
  autograd::call_in_place(op, given);
  return {};
}

const Operator* find_public_operator(std::string_view name) {
  return name.starts_with('_') ? nullptr : ops::find_operator(name);
}

}  // namespace

std::shared_ptr<const Instruction> instruction_for(const Operator& op, bool in_place) {
  return std::make_shared<Instruction>(
      Instruction{std::string(op.full_name) + (in_place ? "_" : ""),
                  {op.parameters.begin(), op.parameters.end()},
                  [&op, in_place](Given given) {
                    return in_place ? run_in_place(op, given) : autograd::call(op, given);
                  }});
}

std::shared_ptr<const Instruction> find_instruction(std::string_view name) {
  static const auto others = [] {
    auto all = std::make_shared<std::vector<Instruction>>(other_instructions());
    std::ranges::move(control::control_instructions(), std::back_inserter(*all));
    return all;
  }();
  if (const auto found = std::ranges::find(*others, name, &Instruction::name);
      found != others->end())
    return {others, &*found};
  if (name.starts_with(version1_prefix))
    return find_version1_instruction(name.substr(version1_prefix.size()));
  if (const Operator* op = find_public_operator(name)) return instruction_for(*op);
  if (!name.ends_with('_')) return nullptr;
  const Operator* op = find_public_operator(name.substr(0, name.size() - 1));
  return op ? instruction_for(*op, true) : nullptr;
}

std::shared_ptr<const Instruction> with_bodies(std::shared_ptr<const Instruction> instruction,
                                               Bodies bodies) {
  if (bodies.empty()) return instruction;
  const auto own = std::make_shared<Instruction>(*instruction);
  own->bodies = bodies;
  own->run = [run = own->run_bodies, bodies = std::move(bodies)](Given given) {
    return run(given, bodies);
  };
  return own;
}

void check_value(const Tensor& x, const Scalar& expected) {
  if (executor::lacks_data(x)) return;
  const Scalar found = x.item();
  const auto same = [](double a, double b) {
    return a == b ? std::signbit(a) == std::signbit(b) : std::isnan(a) && std::isnan(b);
  };
  if (found.dtype() != expected.dtype() || !same(found.real(), expected.real()) ||
      !same(found.imag(), expected.imag()) ||
      (!is_inexact(found.dtype()) && found.to<int64_t>() != expected.to<int64_t>()))
    fail<Mismatch>("a value was ", expected, " then, and is now ", found);
}

}  // namespace argand::graph::files
