// The batching rules that the schema names, apart from those of products.
#include "autograd/batching/batching.h"
#include "generated/batch_rules.h"
#include "meta/linalg.h"
#include "ops/arrays/arrays.h"

namespace argand::batching {

using namespace detail;

namespace {

void expand_all(Call& call) {
  for (size_t i = 0; i < call.given.size(); ++i) call.expand(i);
}

// The argument that the operator calls "shape", or null.
Shape* shape_argument(Call& call) {
  const auto found = std::ranges::find(call.op.parameters, "shape", &Parameter::name);
  if (found == call.op.parameters.end()) return nullptr;
  return &std::get<Shape>(call.arguments[found - call.op.parameters.begin()]);
}

// None stands for all of a sample's axes.
void shift_axes(Value& argument, int64_t rank) {
  if (auto* axis = std::get_if<int64_t>(&argument)) {
    *axis = meta::normalize_axis(*axis, rank) + 1;
    return;
  }
  const auto given = unbox<std::optional<Shape>>(argument);
  const meta::AxisSet all = meta::normalize_axes(given, rank);
  Shape axes = given.value_or(meta::listed_axes(all));
  for (int64_t& axis : axes) axis = meta::normalize_axis(axis, rank) + 1;
  argument = axes;
}

// Gives an index that is not batched an axis of size 1 for the samples.
void lead_index(Call& call, size_t i) {
  if (!call.is_batched(i)) call.tensor(i) = expand_dims(call.tensor(i), {0});
}

}  // namespace

// The operator takes any number of leading axes. Its axes move on by one, and its `shape` grows.
Value leading(Call& call) {
  Shape* shape = shape_argument(call);
  int64_t rank = shape ? std::ssize(*shape) : -1;
  for_each_operand(call.given, [&](const Tensor& x) { rank = rank < 0 ? x.ndim() : rank; });
  for (size_t i = 0; i < call.given.size(); ++i) {
    const std::string_view name = call.op.parameters[i].name;
    if (name.starts_with("axis") || name == "axes") shift_axes(call.arguments[i], rank);
  }
  if (shape) *shape = with_leading(call.size(), *shape);
  expand_all(call);
  return call.run();
}

// The same, for a composite on a stack of matrices.
Value matrices(Call& call) {
  const meta::Stack stack(call.shape(0));
  call.expand(0);
  if (call.given.size() > 1) call.align(1, std::ssize(stack.batch));
  return call.run();
}

// The operator has an axis for a batch of its own, which the samples join.
Value joined(Call& call) {
  int64_t count = 0;
  for_each_operand(call.given, [&](const Tensor& x) { count = std::max(count, x.shape()[0]); });
  expand_all(call);
  for_each_operand(call.arguments, [&](Tensor& x) {
    x = flatten(broadcast_to(x, meta::replace_axes(x.shape(), 1, 1, {count})), 0, 1);
  });
  if (Shape* shape = shape_argument(call)) (*shape)[0] *= call.size();
  Value result = call.run();
  std::span results(&result, 1);
  for_each_operand(results, [&](Tensor& out) {
    out = _reshape(out, meta::replace_axes(out.shape(), 0, 1, {call.size(), count}));
  });
  return result;
}

// The operator's attributes do not refer to axes of its result.
Value unchanged(Call& call) { return call.run(); }

Value refused(Call& call) {
  if (call.op.writes)
    fail<RuntimeError>(
        "an optimiser cannot step under vmap; stack the parameters, and step outside");
  fail<RuntimeError>(
      "under vmap the result's shape would depend on each sample's values; keep the shape fixed, "
      "for example with where(mask, x, 0) in place of x[mask]");
}

Value position(Call& call) {
  if (!std::holds_alternative<std::monostate>(call.given[1])) return leading(call);
  call.tensor(0) = _reshape(call.tensor(0), {call.size(), element_count(call.shape(0))});
  call.arguments[1] = int64_t{1};
  const Shape kept(std::get<bool>(call.given[2]) ? call.shape(0).size() : 0, 1);
  return _reshape(std::get<Tensor>(call.run()), with_leading(call.size(), kept));
}

Value gather(Call& call) {
  const int64_t axis = std::get<int64_t>(call.given[2]);
  if (call.is_batched(0)) {
    lead_index(call, 1);
    call.arguments[2] = axis + 1;
    return call.run();
  }
  // One gather for all samples, so that the gradient has no copy of x for each.
  call.tensor(1) = flatten(moveaxis(call.tensor(1), {0}, {axis}), axis, axis + 1);
  const auto found = std::get<Tensor>(call.run());
  const Shape apart =
      meta::replace_axes(found.shape(), axis, 1, {call.size(), call.shape(1)[axis]});
  return moveaxis(_reshape(found, apart), {axis}, {0});
}

Value scatter(Call& call) {
  call.expand(0);
  lead_index(call, 1);
  call.align(2, std::ssize(call.shape(1)));
  ++std::get<int64_t>(call.arguments[3]);
  return call.run();
}

Value search(Call& call) {
  if (call.is_batched(0) || call.shape(0).size() > 1) expand_all(call);
  return call.run();
}

Value rolled(Call& call) {
  call.arguments[1] = with_leading(0, std::get<Shape>(call.given[1]));
  return call.run();
}

Value undiagonal(Call& call) {
  call.align(0, std::ssize(std::get<Shape>(call.given[1])) - 1);
  return leading(call);
}

Value cross(Call& call) {
  const auto rank = static_cast<int64_t>(std::max(call.shape(0).size(), call.shape(1).size()));
  const int64_t from_end = meta::normalize_axis(std::get<int64_t>(call.given[2]), rank) - rank;
  call.align(0, rank);
  call.align(1, rank);
  call.arguments[2] = from_end;
  return call.run();
}

// With one matrix for all samples, their right sides become columns, and it is factorized once.
Value solve(Call& call) {
  if (call.is_batched(0)) return leading(call);
  const Tensor sides = moveaxis(call.tensor(1), {0}, {-2});
  call.tensor(1) = flatten(sides, -2, -1);
  return moveaxis(_reshape(std::get<Tensor>(call.run()), sides.shape()), {-2}, {0});
}

Value normalize(Call& call) {
  const bool has_own_weights = call.is_batched(1) || call.is_batched(2);
  call.expand(0);
  for (const size_t i : {1, 2}) {
    if (has_own_weights) {
      call.expand(i);
    } else if (auto* shared = std::get_if<Tensor>(&call.arguments[i])) {
      *shared = expand_dims(*shared, {0});
    }
  }
  shift_axes(call.arguments[3], std::ssize(call.shape(0)));
  call.arguments[4] =
      with_leading(has_own_weights ? call.size() : 1, std::get<Shape>(call.given[4]));
  return call.run();
}

// Coefficients of each sample's own make the samples more channels.
Value rescale_channels(Call& call) {
  const int64_t axis =
      meta::normalize_axis(std::get<int64_t>(call.given[4]), std::ssize(call.shape(0)));
  if (!call.is_batched(1) && !call.is_batched(2) && !call.is_batched(3)) {
    call.arguments[4] = axis + 1;
    return call.run();
  }
  expand_all(call);
  const Tensor x = moveaxis(call.tensor(0), {0}, {axis});
  call.tensor(0) = flatten(x, axis, axis + 1);
  for (const size_t i : {1, 2, 3}) call.tensor(i) = flatten(call.tensor(i));
  return moveaxis(_reshape(std::get<Tensor>(call.run()), x.shape()), {axis}, {0});
}

Value permutation(Call& call) {
  // Two of these keys are equal too seldom to bias the order.
  const Shape shape{call.size(), std::get<int64_t>(call.given[0])};
  return argsort(_random_offsets(shape, UINT64_MAX, unbox<std::optional<Device>>(call.given[1])));
}

Value dirichlet(Call& call) {
  call.expand(0);
  const int64_t place = std::ssize(std::get<Shape>(call.given[1]));
  return moveaxis(std::get<Tensor>(call.run()), {place}, {0});
}

}  // namespace argand::batching
