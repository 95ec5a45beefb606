#include "ops/linalg/labelled.h"

#include "generated/meta.h"
#include "ops/arrays/arrays.h"

namespace argand::ops {

Shape Factor::axes_of(const Labels& wanted) const {
  Shape axes;
  for (const char label : wanted) axes.push_back(static_cast<int64_t>(labels.find(label)));
  return axes;
}

Shape Factor::shape_of(const Labels& wanted) const {
  Shape shape;
  for (const int64_t axis : axes_of(wanted)) shape.push_back(tensor.shape()[axis]);
  return shape;
}

Tensor Factor::in_order(const Labels& order) const {
  return order == labels ? tensor : permute_dims(tensor, axes_of(order));
}

namespace {

int64_t count_of(const Factor& factor, const Labels& labels) {
  return detail::element_count(factor.shape_of(labels));
}

// A factor that is to have its batch axes, then one axis for each group of labels.
struct Grouping {
  Grouping(const Factor& factor, const Labels& batch, std::initializer_list<Labels> groups)
      : shape(factor.shape_of(batch)) {
    Labels order = batch;
    for (const Labels& group : groups) {
      shape.push_back(count_of(factor, group));
      order += group;
    }
    permuted = factor.in_order(order);
  }

  bool is_view() const { return meta::reshape_view(permuted, shape).has_value(); }
  Tensor tensor() const { return reshaped(permuted, shape); }

  Shape shape;
  Tensor permuted;
};

Tensor product_of(const Grouping& left, const Grouping& right) {
  return _matmul(left.tensor(), right.tensor(), false, false);
}

// Gives each label of a product of a and b an axis of its own again.
Factor ungrouped(const Tensor& product, const Factor& a, const Factor& b, const Labels& labels) {
  Shape shape;
  for (const char label : labels) shape.push_back(count_of(has(a.labels, label) ? a : b, {label}));
  return {reshaped(product, shape), labels};
}

// Those labels, from the longest stride to the shortest.
Labels in_memory_order(const Factor& factor, Labels labels) {
  const auto stride = [&](char label) {
    return std::abs(factor.tensor.strides()[factor.labels.find(label)]);
  };
  std::ranges::sort(labels, [&](char a, char b) {
    return stride(a) != stride(b) ? stride(a) > stride(b) : a < b;
  });
  return labels;
}

// A small factor times a large one, such as a gate and a state. The large one is read as it lies in
// memory: as a stack of matrices, whose columns are the axes that come after the summed ones.
Factor apply_gate(const Factor& gate, const Labels& outputs, const Factor& state,
                  const Labels& kept, const Roles& roles) {
  const Labels& batch = roles.batch;
  const Labels inner = in_memory_order(state, roles.inner);
  const Labels all = in_memory_order(state, kept + inner.back());
  const Labels before = all.substr(0, all.find(inner.back()));
  const Labels after = all.substr(before.size() + 1);
  const int64_t columns = count_of(state, after);
  if (columns == 1) {
    if (const Grouping rows(state, batch, {before + after, inner}); rows.is_view()) {
      return ungrouped(product_of(rows, {gate, batch, {inner, outputs}}), gate, state,
                       batch + before + after + outputs);
    }
  } else if (columns >= 8 || 2 * columns >= count_of(state, inner)) {
    if (const Grouping stack(state, batch, {before, inner, after}); stack.is_view()) {
      return ungrouped(product_of({gate, batch, {{}, outputs, inner}}, stack), gate, state,
                       batch + before + outputs + after);
    }
  }
  // The summed axes lie apart, or a deep product would leave most of each register empty.
  return ungrouped(
      product_of({gate, batch, {outputs, inner}}, {state, batch, {inner, before + after}}), gate,
      state, batch + outputs + before + after);
}

// With more than this, the arithmetic outweighs a copy, and one large product does it quicker.
constexpr int64_t largest_gate = 32 * 32;

bool is_gate(const Factor& gate, const Labels& outputs, const Factor& state, const Roles& roles) {
  return !roles.inner.empty() && std::ssize(roles.batch) + 3 <= max_axes &&
         count_of(gate, outputs + roles.inner) <= largest_gate &&
         state.tensor.size() / 16 > gate.tensor.size();
}

}  // namespace

Factor contract(const Factor& a, const Factor& b, const Roles& roles) {
  const auto& [batch, rows, inner, columns] = roles;
  if (is_gate(a, rows, b, roles)) return apply_gate(a, rows, b, columns, roles);
  if (is_gate(b, columns, a, roles)) return apply_gate(b, columns, a, rows, roles);
  const Grouping left(a, batch, {rows, inner}), right(b, batch, {inner, columns});
  const Tensor product =
      inner.empty() ? multiply(left.tensor(), right.tensor()) : product_of(left, right);
  return ungrouped(product, a, b, batch + rows + columns);
}

}  // namespace argand::ops
