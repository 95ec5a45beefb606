#include "graph/control/calls.h"

#include "amp/rules.h"
#include "autograd/batching/batching.h"
#include "autograd/dispatch.h"
#include "autograd/functional.h"
#include "autograd/tangents.h"
#include "core/fail.h"
#include "executor/without_data.h"
#include "generated/composites.h"
#include "graph/control/body.h"
#include "graph/control/checkpoint.h"
#include "graph/control/hoisting.h"
#include "graph/control/loop.h"
#include "graph/control/masking.h"
#include "graph/files/tracer.h"
#include "ops/flags.h"

namespace argand::graph::control {

using namespace detail;
using files::Bodies;

namespace {

using Given = std::span<Value>;

const Tensors& list(Given given, size_t i) { return std::get<Tensors>(given[i]); }

std::vector<TensorSpec> specs_of(const Tensors& tensors) {
  std::vector<TensorSpec> specs(tensors.size());
  std::ranges::transform(tensors, specs.begin(), spec_of);
  return specs;
}

int64_t common_length(const Tensors& tensors, std::optional<int64_t> length, const char* what) {
  for (const Tensor& x : tensors) {
    if (x.ndim() == 0) fail<ValueError>("a 0-D tensor has no axis of ", what);
    if (length && *length != x.shape()[0])
      fail<ValueError>("the numbers of ", what, " differ: ", *length, " and ", x.shape()[0]);
    length = x.shape()[0];
  }
  if (!length) fail<ValueError>("no tensor gives the number of ", what);
  if (*length < 0) fail<ValueError>("the number of ", what, " is negative: ", *length);
  return *length;
}

Value run_vmap(Given given, const Bodies& bodies) {
  return map_now(as_function(bodies[0]), list(given, 0), list(given, 1), unbox<bool>(given[2]));
}

Value run_check_unbatched(Given given) {
  if (levels.innermost && is_batched_at(unbox<Tensor>(given[0]), *levels.innermost))
    fail<ValueError>("vmap: out_axes is None for a result that may differ between samples");
  return {};
}

Value run_jvp(Given given, const Bodies& bodies) {
  return push_now(as_function(bodies[0]), list(given, 0), list(given, 1), list(given, 2));
}

// Whether all steps may be run at once under vmap, where both branches of a cond would run.
bool is_straight(const files::Graph& graph) {
  return std::ranges::all_of(graph.nodes, [](const files::Node& node) {
    const files::Instruction& instruction = *node.instruction;
    const bool is_transform = instruction.name == "vmap" || instruction.name == "jvp";
    return !instruction.holds_function &&
           (instruction.bodies.empty() || (is_transform && is_straight(*instruction.bodies[0])));
  });
}

bool calls_back(const files::Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const files::Node& node) {
    const auto in_body = [](const auto& body) { return calls_back(*body); };
    return node.instruction->holds_function ||
           std::ranges::any_of(node.instruction->bodies, in_body);
  });
}

// The same for every sample, whose numbers then differ by their places.
Tensor draw_key(Device device) {
  const OutsideLevels outside;
  return _random_offsets({}, UINT64_MAX, device);
}

void check_carries(const Tensors& init, std::span<const TensorSpec> results) {
  check_alike(specs_of(init), results.first(std::min(results.size(), init.size())), "carry",
              "goes into the body as", "comes out as");
}

Value run_scan(Given given, const Bodies& bodies) {
  const Tensors &init = list(given, 0), &xs = list(given, 1), &closed = list(given, 2);
  Loop loop{.step = as_function(bodies[0]),
            .carries = init.size(),
            .xs = xs.size(),
            .length = common_length(xs, unbox<std::optional<int64_t>>(given[3]), "steps"),
            .reverse = unbox<bool>(given[4]),
            .calls_back = calls_back(*bodies[0])};
  const Outline outline =
      outline_of(loop.step, examples_like(init) + examples_like(xs, true) + examples_like(closed));
  check_carries(init, outline.results);
  loop.ys.assign(outline.results.begin() + std::ssize(init), outline.results.end());
  if (outline.draws && !outline.results.empty()) loop.key = draw_key(outline.results[0].device);
  if (!outline.draws && is_straight(*bodies[0])) loop.step_bytes = outline.bytes;
  Tensors inputs = init + xs + closed;
  if (!outline.draws && loop.length > 0) hoist(*bodies[0], loop, inputs);
  return run_loop(loop, inputs);
}

Tensor truth_of(const Tensor& x) {
  if (x.size() != 1) fail<ValueError>("the condition must be one element, but is ", x.shape());
  return _reshape(astype(x, DType::boolean, false), {});
}

Value run_cond(Given given, const Bodies& bodies) {
  const Tensor flag = truth_of(unbox<Tensor>(given[0]));
  const Tensors& inputs = list(given, 1);
  if (!batch_of(flag) && !executor::lacks_data(flag))
    return with_own_memory(as_function(bodies[flag.item().to<bool>() ? 0 : 1])(inputs));
  const Tensors on_true = masked_call(flag, as_function(bodies[0]), inputs);
  const Tensors on_false = masked_call(logical_not(flag), as_function(bodies[1]), inputs);
  check_alike(specs_of(on_true), specs_of(on_false), "result", "of on_true is", "of on_false");
  return selected(flag, on_true, on_false);
}

// A gradient needs the number of steps beforehand, so a first run counts them. Under vmap the loop
// goes on until the last sample is done, and the others keep their values.
Value run_while(Given given, const Bodies& bodies) {
  const Tensors &init = list(given, 0), &closed = list(given, 1);
  const jit::Function body = as_function(bodies[1]);
  const auto test = [condition = as_function(bodies[0])](const Tensors& inputs) {
    const NoGrad no_grad;
    const Tensors found = condition(inputs);
    if (found.empty()) fail<ValueError>("the condition gives no result");
    return truth_of(found[0]);
  };
  const std::vector<Example> examples = examples_like(init + closed);
  const Outline outline = outline_of(body, examples);
  check_alike(specs_of(init), outline.results, "carry", "goes into the body as", "comes out as");
  const bool is_recorded = autograd::is_recorded(given);

  // The carries are the flag, the count if it is needed, and the user's.
  const std::ptrdiff_t own = is_recorded ? 2 : 1, carries = own + std::ssize(init);
  Loop loop{.step =
                [=](const Tensors& inputs) {
                  const Tensor& flag = inputs[0];
                  const Tensors current(inputs.begin() + own, inputs.end());
                  const Tensors next =
                      batch_of(flag) ? selected(flag, masked_call(flag, body, current), current)
                                     : body(current);
                  const Tensors constants(inputs.begin() + carries, inputs.end());
                  Tensors first{logical_and(flag, test(next + constants))};
                  if (is_recorded) first.push_back(add(inputs[1], 1));
                  return first + next;
                },
            .carries = static_cast<size_t>(carries),
            .length = INT64_MAX,
            .stops = true,
            .calls_back = calls_back(*bodies[1])};
  Tensors first{test(init + closed)};
  if (is_recorded) first.push_back(zeros({}, DType::int64, first[0].device()));
  if (outline.draws || outline_of(as_function(bodies[0]), examples).draws)
    loop.key = draw_key(first[0].device());
  const Tensors inputs = first + init + closed;
  Tensors outputs = [&] {
    const NoGrad no_grad;
    return run_loop(loop, inputs);
  }();
  if (is_recorded) {
    loop.length = ops::greatest_element(outputs[1]).to<int64_t>();
    loop.stops = false;
    outputs = run_loop(loop, inputs);
  }
  return Tensors(outputs.begin() + own, outputs.end());
}

Value run_checkpoint(Given given, const Bodies& bodies) {
  return run_checkpointed(as_function(bodies[0]), list(given, 0), unbox<bool>(given[1]));
}

Value run_watch(Given given) {
  Tensors tensors = list(given, 0);
  std::ranges::transform(tensors, tensors.begin(), autograd::watch);
  return tensors;
}

// With `is_mapped` the cotangents and the gradients have a leading axis. That is not left to vmap,
// since a recorded body has no tape between the tensors that it closes over.
Value run_pull_back(Given given) {
  const Tensors &outputs = list(given, 0), &inputs = list(given, 1);
  const auto pull = [&](const Tensors& seeds) {
    check_alike(specs_of(outputs), specs_of(seeds), "result", "is", "its cotangent");
    Tensors found = autograd::pull_back(outputs, inputs, seeds, unbox<bool>(given[3]));
    for (size_t i = 0; i < found.size(); ++i) {
      if (!found[i].defined()) found[i] = zeros_like(inputs[i]);
    }
    return found;
  };
  if (unbox<bool>(given[4])) return map_now(pull, list(given, 2), {}, false);
  return with_own_memory(pull(list(given, 2)), list(given, 2));
}

Value run_check_holomorphic(Given given) {
  const auto& gap = unbox<Tensor>(given[0]);
  if (!ops::rarely(any(greater(gap, unbox<Tensor>(given[1]))))) return {};
  fail<RuntimeError>(
      "the result depends on the conjugate of a complex input (by ",
      ops::greatest_element(gap).real() / 2,
      "), so one complex number cannot express its derivative; differentiate real(y) "
      "and imag(y), or use real inputs");
}

Value run_release(Given given) {
  return with_own_memory(autograd::release(list(given, 0), list(given, 1)));
}

}  // namespace

void check_alike(std::span<const TensorSpec> first, std::span<const TensorSpec> second,
                 std::string_view noun, std::string_view first_is, std::string_view second_is) {
  if (first.size() != second.size()) {
    fail<TypeError>("the ", noun, " ", first_is, " ", first.size(), " tensors, but ", second_is,
                    " ", second.size());
  }
  for (size_t i = 0; i < first.size(); ++i) {
    const TensorSpec &a = first[i], &b = second[i];
    check_same_device(a.device, b.device);
    if (a.shape == b.shape && a.dtype == b.dtype) continue;
    fail<TypeError>(noun, " ", i, " ", first_is, " ", a.dtype, a.shape, ", but ", second_is, " ",
                    b.dtype, b.shape);
  }
}

Tensors push_now(const jit::Function& function, const Tensors& primals, const Tensors& tangents,
                 const Tensors& closed) {
  check_alike(specs_of(primals), specs_of(tangents), "primal", "is", "its tangent");
  autograd::Duals arguments{primals + closed, tangents + Tensors(closed.size())};
  for (size_t i = 0; i < primals.size(); ++i) {
    if (!is_inexact(primals[i].dtype())) arguments.tangents[i] = {};
  }
  autograd::Duals found = autograd::push_forward(function, arguments);
  const amp::AutocastState uncast(nullptr);
  for (size_t i = 0; i < found.primals.size(); ++i) {
    if (!found.tangents[i].defined()) found.tangents[i] = zeros_like(found.primals[i]);
  }
  return with_own_memory(found.primals + found.tangents, tangents);
}

Tensors map_now(const jit::Function& function, const Tensors& mapped, const Tensors& closed,
                bool draws_apart) {
  const auto level =
      std::make_shared<Level>(Level::Kind::vmap, common_length(mapped, std::nullopt, "samples"));
  std::vector<bool> is_batched(mapped.size(), true);
  is_batched.resize(mapped.size() + closed.size(), false);
  Tensors results = batching::map_over(level, draws_apart, function, mapped + closed, is_batched);
  const amp::AutocastState uncast(nullptr);
  return with_own_memory(std::move(results));
}

Tensors map_leading(const jit::Function& function, const Tensors& arguments, bool draws_apart) {
  if (!tracer()) return map_now(function, arguments, {}, draws_apart);
  common_length(arguments, std::nullopt, "samples");
  Recorded recorded = record_bodies({function}, examples_like(arguments, true));
  recorded.refuse_writes();
  return call("vmap", {arguments, recorded.closed, draws_apart}, std::move(recorded.graphs));
}

std::vector<files::Instruction> control_instructions() {
  using enum ParameterType;
  using files::required;
  const auto tensors = [](std::string_view name) { return required(name, tensor_list); };
  const auto with_bodies = [](std::string name, std::vector<Parameter> parameters, size_t count,
                              Value (*run)(Given, const Bodies&)) {
    return files::Instruction{.name = std::move(name),
                              .parameters = std::move(parameters),
                              .bodies = Bodies(count),
                              .run_bodies = run};
  };
  const Parameter init = tensors("init"), closed = tensors("closed");
  const Parameter inputs = tensors("inputs"), outputs = tensors("outputs");
  return {
      with_bodies("scan",
                  {init, tensors("xs"), closed, files::nullable("length", integer),
                   required("reverse", flag)},
                  1, run_scan),
      with_bodies("while_loop", {init, closed}, 2, run_while),
      with_bodies("cond", {required("pred", tensor), inputs}, 2, run_cond),
      with_bodies("checkpoint", {inputs, required("draws", flag)}, 1, run_checkpoint),
      with_bodies("vmap", {tensors("mapped"), closed, required("draws_apart", flag)}, 1, run_vmap),
      with_bodies("jvp", {tensors("primals"), tensors("tangents"), closed}, 1, run_jvp),
      {"check_unbatched", {required("x", tensor)}, run_check_unbatched},
      {"check_holomorphic",
       {required("gap", tensor), required("allowed", tensor)},
       run_check_holomorphic},
      {"watch", {inputs}, run_watch},
      {"pull_back",
       {outputs, inputs, tensors("cotangents"), required("retain_graph", flag),
        required("is_mapped", flag)},
       run_pull_back},
      {"release", {outputs, inputs}, run_release},
  };
}

Tensors call(std::string_view name, std::vector<Value> arguments,
             std::vector<files::Graph> bodies) {
  Bodies shared;
  for (files::Graph& body : bodies)
    shared.push_back(std::make_shared<files::Graph>(std::move(body)));
  const auto instruction = files::with_bodies(files::find_instruction(name), std::move(shared));
  // The bodies have their own record of mixed precision.
  const amp::AutocastState uncast(nullptr);
  files::Tracer* tracing = files::Tracer::current();
  const Value result =
      tracing ? tracing->call(instruction, std::move(arguments)) : instruction->run(arguments);
  return unbox<std::optional<Tensors>>(result).value_or(Tensors());
}

}  // namespace argand::graph::control
