// The body of a loop, a branch or a transform, recorded once as a graph of public calls. Every
// later use runs the graph and not the function: a backward pass, vmap, jvp, a file. So it does not
// matter what the function's variables are bound to by then.
#pragma once

#include "argand/jit.h"
#include "graph/files/graph.h"

namespace argand::graph::control {

using Tensors = std::vector<Tensor>;

// An argument of a body: like x, or like one of its rows.
struct Example {
  Tensor x;
  bool is_row = false;
};
std::vector<Example> examples_like(const Tensors& tensors, bool rows = false);

// Each graph takes the arguments and then `closed`. It writes to neither, and after its function's
// results it gives the new values of the closed tensors that any of the functions writes to.
struct Recorded {
  struct Write {
    size_t closed;
    // The first function that makes it.
    size_t first_writer;
    bool is_on_tape;
  };

  std::vector<files::Graph> graphs;
  // For each function, what it returned.
  std::vector<std::vector<detail::TensorSpec>> results;
  // The other tensors that the functions use.
  Tensors closed;
  std::vector<Write> writes;
  // One of those whose values a function took first, which would hold for its first run alone.
  Tensor read_and_written;
  // Whether a function takes random numbers.
  bool draws = false;

  void refuse_writes() const;
  // Gives the written tensors their new values.
  void write_back(std::span<const Tensor> values) const;
};

// Calls each function once, on tensors without data.
Recorded record_bodies(const std::vector<jit::Function>& functions,
                       const std::vector<Example>& examples);

// It keeps the graph alive, and turns no grad mode on for arguments that come under no_grad.
jit::Function as_function(std::shared_ptr<const files::Graph> graph);

// What a run without data shows of a function.
struct Outline {
  std::vector<detail::TensorSpec> results;
  bool draws;
  // Of all the tensors that it makes.
  int64_t bytes;
};
Outline outline_of(const jit::Function& function, const std::vector<Example>& examples);

}  // namespace argand::graph::control
