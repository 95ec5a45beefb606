// The public functions. Each records its bodies, and calls an instruction of calls.cpp.
#include "argand/func.h"

#include <numeric>

#include "core/fail.h"
#include "core/observer.h"
#include "generated/composites.h"
#include "graph/control/body.h"
#include "graph/control/calls.h"

namespace argand::func {

using namespace detail;
using namespace graph::control;

namespace {

template <class T> std::vector<T> part(const std::vector<T>& all, size_t begin, size_t end) {
  return {all.data() + begin, all.data() + end};
}

// An outside tensor that a loop's body writes to becomes one more carry. Gives the carries and the
// closed tensors that are left.
std::pair<Tensors, Tensors> carry_writes(Recorded& recorded, Tensors init, size_t arguments) {
  if (const Tensor& x = recorded.read_and_written; x.defined()) {
    fail<RuntimeError>("the body reads the values of a ", x.dtype(), x.shape(),
                       " tensor from outside, and then writes to it, but is recorded once for all "
                       "steps; compute with operators, such as where and func.cond");
  }
  const auto carries = std::ssize(init), count = std::ssize(recorded.writes);
  Tensors closed;
  std::vector<size_t> order(arguments);
  std::iota(order.begin(), order.end(), 0);
  for (const Recorded::Write& write : recorded.writes) {
    order.insert(order.begin() + std::ssize(init), arguments + write.closed);
    init.push_back(recorded.closed[write.closed]);
  }
  for (size_t i = 0; i < recorded.closed.size(); ++i) {
    if (std::ranges::count(order, arguments + i) > 0) continue;
    order.push_back(arguments + i);
    closed.push_back(recorded.closed[i]);
  }
  for (graph::files::Graph& body : recorded.graphs) {
    const std::vector<int64_t> before = body.inputs;
    for (size_t i = 0; i < order.size(); ++i) body.inputs[i] = before[order[i]];
  }
  std::vector<int64_t>& outputs = recorded.graphs.back().outputs;
  std::rotate(outputs.begin() + carries, outputs.end() - count, outputs.end());
  return {std::move(init), std::move(closed)};
}

// The results without the new values of written tensors, which come after the first `count`.
Tensors after_writes(const Recorded& recorded, Tensors results, size_t count) {
  const auto first = results.begin() + static_cast<std::ptrdiff_t>(count);
  const auto last = first + std::ssize(recorded.writes);
  recorded.write_back({first, last});
  results.erase(first, last);
  return results;
}

// The backward pass needs a written tensor as it was before the call.
Tensors with_closed(Tensors arguments, const Recorded& recorded) {
  const size_t count = arguments.size();
  arguments.insert(arguments.end(), recorded.closed.begin(), recorded.closed.end());
  for (const Recorded::Write& write : recorded.writes)
    arguments[count + write.closed] = clone(recorded.closed[write.closed]);
  return arguments;
}

void check_carry_count(const Tensors& init, const Tensors& carry) {
  if (carry.size() == init.size()) return;
  fail<TypeError>("the carry goes into the body as ", init.size(), " tensors, but comes out as ",
                  carry.size());
}

}  // namespace

Function vmap(Function function, std::vector<std::optional<int64_t>> in_axes,
              std::vector<int64_t> out_axes) {
  return [function = std::move(function), in_axes = std::move(in_axes),
          out_axes = std::move(out_axes)](const Tensors& arguments) {
    return as_operator("vmap", [&] {
      if (!in_axes.empty() && in_axes.size() != arguments.size())
        fail<ValueError>("there are ", in_axes.size(), " in_axes for ", arguments.size(),
                         " arguments");
      Tensors mapped;
      std::vector<size_t> places;
      for (size_t i = 0; i < arguments.size(); ++i) {
        const std::optional<int64_t> axis = in_axes.empty() ? 0 : in_axes[i];
        if (!axis) continue;
        mapped.push_back(moveaxis(arguments[i], {*axis}, {0}));
        places.push_back(i);
      }
      const auto on_sample = [&](const Tensors& samples) {
        Tensors given = arguments;
        for (size_t i = 0; i < places.size(); ++i) given[places[i]] = samples[i];
        return function(given);
      };
      Tensors results = map_leading(on_sample, mapped, true);
      if (!out_axes.empty() && out_axes.size() != results.size())
        fail<ValueError>("there are ", out_axes.size(), " out_axes for ", results.size(),
                         " results");
      for (size_t i = 0; i < out_axes.size(); ++i)
        results[i] = moveaxis(results[i], {0}, {out_axes[i]});
      return results;
    });
  };
}

Jvp jvp(const Function& function, const Tensors& primals, const Tensors& tangents) {
  const Tensors all = as_operator("jvp", [&] {
    if (!tracer()) return push_now(function, primals, tangents, {});
    Recorded recorded = [&] {
      const GradMode recording(true);
      return record_bodies({function}, examples_like(primals));
    }();
    recorded.refuse_writes();
    return call("jvp", {primals, tangents, recorded.closed}, std::move(recorded.graphs));
  });
  return {part(all, 0, all.size() / 2), part(all, all.size() / 2, all.size())};
}

Scanned scan(const std::function<Scanned(const Tensors&, const Tensors&)>& body,
             const Tensors& init, const Tensors& xs, const ScanOptions& options) {
  return as_operator("scan", [&]() -> Scanned {
    std::vector<Example> examples = examples_like(init);
    for (const Tensor& x : xs) {
      if (x.ndim() == 0) fail<ValueError>("a 0-D tensor has no axis of steps");
      examples.push_back({x, true});
    }
    const auto step = [&](const Tensors& given) {
      auto [carry, ys] = body(part(given, 0, init.size()), part(given, init.size(), given.size()));
      check_carry_count(init, carry);
      carry.insert(carry.end(), ys.begin(), ys.end());
      return carry;
    };
    Recorded recorded = record_bodies({step}, examples);
    const auto [carries, closed] = carry_writes(recorded, init, examples.size());
    const Tensors all =
        after_writes(recorded,
                     call("scan", {carries, xs, closed, box(options.length), options.reverse},
                          std::move(recorded.graphs)),
                     init.size());
    return {part(all, 0, init.size()), part(all, init.size(), all.size())};
  });
}

Tensors while_loop(const std::function<Tensor(const Tensors&)>& condition, const Function& body,
                   const Tensors& init) {
  return as_operator("while_loop", [&] {
    const auto test = [&](const Tensors& carry) { return Tensors{condition(carry)}; };
    const auto step = [&](const Tensors& carry) {
      Tensors next = body(carry);
      check_carry_count(init, next);
      return next;
    };
    Recorded recorded = record_bodies({test, step}, examples_like(init));
    if (std::ranges::count(recorded.writes, 0U, &Recorded::Write::first_writer) > 0)
      fail<RuntimeError>("the condition writes to a tensor from outside; do that in the body");
    const auto [carries, closed] = carry_writes(recorded, init, init.size());
    return after_writes(recorded, call("while_loop", {carries, closed}, std::move(recorded.graphs)),
                        init.size());
  });
}

Tensors cond(const Tensor& predicate, const Function& on_true, const Function& on_false,
             const Tensors& operands) {
  return as_operator("cond", [&] {
    Recorded recorded = record_bodies({on_true, on_false}, examples_like(operands));
    check_alike(recorded.results[0], recorded.results[1], "result", "of on_true is", "of on_false");
    return after_writes(
        recorded,
        call("cond", {predicate, with_closed(operands, recorded)}, std::move(recorded.graphs)),
        recorded.results[0].size());
  });
}

Function checkpoint(Function function) {
  return [function = std::move(function)](const Tensors& arguments) {
    if (!is_grad_enabled()) return function(arguments);
    return as_operator("checkpoint", [&] {
      // The arguments count as tensors from outside, so that writes to them are kept.
      Recorded recorded = record_bodies({[&](const Tensors&) { return function(arguments); }}, {});
      return after_writes(recorded,
                          call("checkpoint", {with_closed({}, recorded), recorded.draws},
                               std::move(recorded.graphs)),
                          recorded.results[0].size());
    });
  };
}

}  // namespace argand::func
