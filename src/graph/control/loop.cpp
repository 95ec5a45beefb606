// A loop under vmap, its tangents and its gradients. The tape keeps the carries that each step
// began with, and nothing else: the backward pass computes each step again.
#include "graph/control/loop.h"

#include "autograd/batching/batching.h"
#include "autograd/custom.h"
#include "autograd/functional.h"
#include "generated/composites.h"
#include "graph/control/reach.h"

namespace argand::graph::control {

using namespace detail;

namespace {

using Places = std::vector<size_t>;

template <class Test> Places places_where(size_t begin, size_t end, const Test& test) {
  Places places;
  for (size_t i = begin; i < end; ++i) {
    if (test(i)) places.push_back(i);
  }
  return places;
}

void append(Tensors& to, std::span<const Tensor> from, size_t begin, size_t end) {
  to.insert(to.end(), from.data() + begin, from.data() + end);
}
void append(Tensors& to, std::span<const Tensor> from, const Places& places) {
  for (const size_t place : places) to.push_back(from[place]);
}

// Hands out tensors in their order.
struct Cursor {
  void fill(Tensors& to, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) to[i] = *next++;
  }
  void fill(Tensors& to, const Places& places) {
    for (const size_t place : places) to[place] = *next++;
  }

  const Tensor* next;
};

Tensor or_zeros(const Tensor& x, const TensorSpec& spec) {
  return x.defined() ? x : broadcast_to(zeros({}, spec.dtype, spec.device), spec.shape);
}

TensorSpec row_of(const Tensor& x) {
  return {{x.shape().begin() + 1, x.shape().end()}, x.dtype(), x.device()};
}

Tensor first_two_swapped(const Tensor& x) { return moveaxis(x, {0}, {1}); }

// A carry that all samples share, such as a counter, stays so unless it goes on the tape.
Tensors run_batched(Loop loop, const Tensors& inputs, const ActiveLevel& active, bool is_recorded) {
  batching::Unbatched parts(active, inputs);
  const size_t carries = loop.carries, results = carries + loop.ys.size();
  const auto give_axis = [&](size_t i) {
    parts.tensors[i] = parts.expanded(i);
    parts.is_batched[i] = true;
  };
  for (size_t i = 0; i < carries + loop.xs; ++i) {
    if (i >= carries) {
      if (parts.is_batched[i]) parts.tensors[i] = first_two_swapped(parts.tensors[i]);
    } else if ((is_recorded && is_inexact(inputs[i].dtype())) || active.level->size == 0) {
      give_axis(i);
    }
  }
  const Marks is_batched = reached_by_batch(loop, parts.tensors, parts.is_batched, active);
  for (size_t i = 0; i < carries; ++i) {
    if (is_batched[i]) give_axis(i);
  }
  loop.step = [=, step = loop.step, level = active.level,
               draws_apart = active.draws_apart](const Tensors& given) {
    Tensors next = batching::map_over(level, draws_apart, step, given, is_batched);
    for (size_t i = 0; i < carries; ++i) {
      if (!is_batched[i]) next[i] = _slice(next[i], {int64_t{0}});
    }
    return next;
  };
  for (TensorSpec& y : loop.ys) y.shape = executor::with_leading(active.level->size, y.shape);
  if (loop.step_bytes) *loop.step_bytes *= active.level->size;
  Tensors outputs = run_loop(loop, parts.tensors);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const bool is_y = i >= carries && i < results;
    if (!is_y && !is_batched[i < carries ? i : i - results]) continue;
    outputs[i] =
        batching::stand_for(i < carries ? outputs[i] : first_two_swapped(outputs[i]), active);
  }
  return outputs;
}

// A second loop, which carries the tangents beside the values.
Tensors loop_tangents(const Loop& loop, const Tensors& inputs, std::span<const Tensor> tangents) {
  const size_t carries = loop.carries, sliced = carries + loop.xs, count = inputs.size();
  const auto has_tangent = [&](size_t i) { return tangents[i].defined(); };
  const Marks reached = reached_by_tangents(loop, inputs, defined_among(tangents));
  const auto is_reached = [&](size_t i) { return reached[i]; };
  const Places in_carries = places_where(0, carries, is_reached);
  const Places in_xs = places_where(carries, sliced, has_tangent);
  const Places in_constants = places_where(sliced, count, has_tangent);
  const Places in_ys = places_where(carries, carries + loop.ys.size(), is_reached);

  Loop dual = loop;
  dual.carries += in_carries.size();
  dual.xs += in_xs.size();
  dual.ys.clear();
  for (const size_t i : in_ys) dual.ys.push_back(loop.ys[i - carries]);
  dual.step = [=, step = loop.step](const Tensors& given) {
    autograd::Duals arguments{Tensors(count), Tensors(count)};
    Cursor cursor{given.data()};
    cursor.fill(arguments.primals, 0, carries), cursor.fill(arguments.tangents, in_carries);
    cursor.fill(arguments.primals, carries, sliced), cursor.fill(arguments.tangents, in_xs);
    cursor.fill(arguments.primals, sliced, count), cursor.fill(arguments.tangents, in_constants);
    const autograd::Duals found = autograd::push_forward(step, arguments);
    Tensors results;
    append(results, found.primals, 0, carries);
    for (const Places* places : {&in_carries, &in_ys}) {
      for (const size_t i : *places)
        results.push_back(or_zeros(found.tangents[i], spec_of(found.primals[i])));
    }
    return results;
  };

  Tensors given;
  append(given, inputs, 0, carries);
  for (const size_t i : in_carries) given.push_back(or_zeros(tangents[i], spec_of(inputs[i])));
  append(given, inputs, carries, sliced), append(given, tangents, in_xs);
  append(given, inputs, sliced, count), append(given, tangents, in_constants);
  const Tensors outputs = run_loop(dual, given);

  Tensors found(carries + loop.ys.size()), of_starts(loop.keeps_starts ? carries : 0);
  Cursor cursor{outputs.data() + carries};
  cursor.fill(found, in_carries), cursor.fill(found, in_ys);
  if (loop.keeps_starts) Cursor{cursor.next + carries}.fill(of_starts, in_carries);
  append(found, of_starts, 0, of_starts.size());
  return found;
}

// The gradients of the xs and the constants, from every step at once. Given each step's gradient of
// its carries the steps are independent, so a weight's gradient is one large product.
Tensors gradients_of_all_steps(const Loop& loop, const Tensors& inputs,
                               const std::vector<bool>& wanted, const Tensors& seeds) {
  std::vector<bool> is_batched(inputs.size(), false);
  std::fill_n(is_batched.begin(), loop.carries + loop.xs, true);
  const auto all_steps = [&](const Tensors& given) {
    const auto level = std::make_shared<Level>(Level::Kind::vmap, loop.length);
    return batching::map_over(level, false, loop.step, given, is_batched);
  };
  return autograd::gradients_of(all_steps, inputs, wanted, seeds);
}

// A loop in the other direction. `inputs` has the starts in place of the carries.
Tensors loop_gradients(const Loop& loop, const Tensors& inputs, std::span<const Tensor> gradients,
                       Marks wanted) {
  const size_t carries = loop.carries, sliced = carries + loop.xs, count = inputs.size();
  const size_t results = carries + loop.ys.size();
  Marks given_one = defined_among(gradients.first(results));
  for (size_t i = results; i < gradients.size(); ++i)
    given_one[i - results] = given_one[i - results] || gradients[i].defined();
  const Marks reached = reached_by_gradients(loop, inputs, given_one, wanted);
  for (size_t i = 0; i < count; ++i) wanted[i] = wanted[i] && reached[i];
  // Adding to a constant's gradient in each step must cost more than computing the steps once more.
  int64_t total_bytes = 0;
  for (size_t i = sliced; i < count; ++i)
    total_bytes += wanted[i] ? inputs[i].size() * itemsize(inputs[i].dtype()) : 0;
  const bool is_split = loop.may_run_at_once() && total_bytes > 2 * *loop.step_bytes;
  const auto is_in_loop = [&](size_t i) { return wanted[i] && !is_split; };
  const auto has_seed = [&](size_t i) { return gradients[i].defined(); };
  const Places in_carries = places_where(0, carries, [&](size_t i) { return reached[i]; });
  const Places in_xs = places_where(carries, sliced, is_in_loop);
  const Places in_constants = places_where(sliced, count, is_in_loop);
  const Places seeded = places_where(carries, gradients.size(), has_seed);
  std::vector<bool> of_step(count, false), of_all = wanted;
  for (const Places* places : {&in_carries, &in_xs, &in_constants}) {
    for (const size_t i : *places) of_step[i] = true;
  }
  for (size_t i = 0; i < count; ++i) of_all[i] = wanted[i] && !of_step[i];

  Loop back = loop;
  back.reverse = !loop.reverse;
  back.carries = in_carries.size() + in_constants.size();
  back.xs = sliced + seeded.size();
  back.keeps_starts = std::ranges::count(of_all, true) > 0;
  back.ys.clear();
  for (const size_t i : in_xs) back.ys.push_back(row_of(inputs[i]));
  back.step = [=, step = loop.step](const Tensors& given) {
    Tensors arguments(count), seeds(results + carries), totals(count);
    Cursor cursor{given.data()};
    cursor.fill(seeds, in_carries), cursor.fill(totals, in_constants);
    cursor.fill(arguments, 0, sliced), cursor.fill(seeds, seeded);
    cursor.fill(arguments, sliced, count);
    const Tensors found = autograd::gradients_of(step, arguments, of_step, seeds);
    std::copy_n(seeds.data() + results, carries, totals.data());
    Tensors next;
    for (const Places* places : {&in_carries, &in_constants, &in_xs}) {
      for (const size_t i : *places) {
        const Tensor& only = found[i].defined() ? found[i] : totals[i];
        next.push_back(found[i].defined() && totals[i].defined()
                           ? add(totals[i], found[i])
                           : or_zeros(only, spec_of(arguments[i])));
      }
    }
    return next;
  };

  Tensors given;
  for (const size_t i : in_carries) given.push_back(or_zeros(gradients[i], row_of(inputs[i])));
  for (const size_t i : in_constants) {
    const Tensor& x = inputs[i];
    given.push_back(or_zeros({}, {x.shape(), compute_dtype(x.dtype()), x.device()}));
  }
  append(given, inputs, 0, sliced), append(given, gradients, seeded);
  append(given, inputs, sliced, count);
  const Tensors outputs = run_loop(back, given);

  Tensors found(count);
  Cursor cursor{outputs.data()};
  cursor.fill(found, in_carries), cursor.fill(found, in_constants), cursor.fill(found, in_xs);
  if (!back.keeps_starts) return found;
  Tensors seeds(gradients.data(), gradients.data() + results);
  cursor.fill(seeds, in_carries);
  const Tensors rest = gradients_of_all_steps(loop, inputs, of_all, seeds);
  for (size_t i = 0; i < count; ++i) found[i] = of_all[i] ? rest[i] : found[i];
  return found;
}

}  // namespace

Tensors run_loop(Loop loop, const Tensors& inputs) {
  const size_t count = loop.carries + loop.ys.size() + (loop.keeps_starts ? loop.carries : 0);
  const bool is_recorded = is_grad_enabled() && std::ranges::any_of(inputs, &Tensor::requires_grad);
  const auto needs_backward = [](const Tensor& x) {
    return autograd::needs_backward(autograd::edge_of(x));
  };
  loop.keeps_starts |= is_recorded && std::ranges::any_of(inputs, needs_backward);
  const ActiveLevel* active = batching_level(inputs, loop.key.defined());
  Tensors outputs =
      active ? run_batched(loop, inputs, *active, is_recorded) : launch_loop(loop, inputs);
  if (is_recorded) {
    Tensors saved;
    if (loop.keeps_starts) {
      append(saved, outputs, outputs.size() - loop.carries, outputs.size());
      append(saved, inputs, loop.carries, inputs.size());
    }
    const auto pullback = [loop, drawn = drawing_levels()](std::span<const Tensor> gradients,
                                                           const Tensors& kept,
                                                           const std::vector<bool>& wanted) {
      const Redrawing same(drawn);
      return loop_gradients(loop, kept, gradients, wanted);
    };
    autograd::record_function("scan", inputs, outputs, saved, pullback,
                              [&](auto tangents) { return loop_tangents(loop, inputs, tangents); });
  }
  outputs.resize(count);
  return outputs;
}

}  // namespace argand::graph::control
