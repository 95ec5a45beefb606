// Transforms and control flow as instructions, so that a body or a graph file can hold them.
#pragma once

#include "argand/jit.h"
#include "graph/files/graph.h"

namespace argand::graph::control {

// One list after the other.
template <class T> std::vector<T> operator+(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<files::Instruction> control_instructions();

// Runs the instruction of this name with its bodies, or adds it to the graph that is being traced.
std::vector<Tensor> call(std::string_view name, std::vector<detail::Value> arguments,
                         std::vector<files::Graph> bodies = {});

// vmap over the first axis of every argument and result.
std::vector<Tensor> map_leading(const jit::Function& function, const std::vector<Tensor>& arguments,
                                bool draws_apart);

// The same for a function that also takes `closed`, with no tracer at work.
std::vector<Tensor> map_now(const jit::Function& function, const std::vector<Tensor>& mapped,
                            const std::vector<Tensor>& closed, bool draws_apart);

// jvp of a function that also takes `closed`. Gives the results, and then their tangents.
std::vector<Tensor> push_now(const jit::Function& function, const std::vector<Tensor>& primals,
                             const std::vector<Tensor>& tangents,
                             const std::vector<Tensor>& closed);

// Throws TypeError, with both, unless the two lists have the same shapes and dtypes.
void check_alike(std::span<const detail::TensorSpec> first,
                 std::span<const detail::TensorSpec> second, std::string_view noun,
                 std::string_view first_is, std::string_view second_is);

}  // namespace argand::graph::control
