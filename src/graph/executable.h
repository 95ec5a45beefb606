// A graph of primitives made ready to run: programs built, kernels found, views reduced to offsets
// and buffers planned. A run only binds memory and calls the backend.
#pragma once

#include "core/registry.h"
#include "graph/buffers.h"
#include "plan/reduction.h"

namespace argand::graph {

// It serves one run at a time. The graph must outlive it.
class Executable {
 public:
  explicit Executable(const Graph& graph);

  // The inputs have the types and strides of the graph's. Returns false if a guard fails.
  bool run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs);

 private:
  // A stand-in that lies in a buffer.
  struct Tenant {
    detail::TensorHeader* header;
    int64_t offset;
  };

  struct Memory {
    Tensor owner;
    // The tensor that `owner` stands for.
    Tensor held;
    detail::SmallVector<Tenant, 2> tenants;
  };

  struct Instruction {
    enum Kind : uint8_t { program, reduction, kernel, guard, call };

    Kind kind;
    // Names errors.
    const Node* node;
    Tensor out = {};
    int64_t work = 0;
    const detail::BackendKernels* backend = nullptr;
    std::unique_ptr<plan::Program> steps = nullptr;
    plan::Reduction along = {};
    std::vector<Value> arguments = {};
    // Buffers that begin before it, and those that end after it.
    detail::SmallVector<size_t, 1> begins = {};
    detail::SmallVector<size_t, 2> ends = {};
  };

  Tensor stand_in(const Tensor& value);
  Tensor add_tenant(const Tensor& tenant, const Place& place);
  void add_instructions(const Node& node);
  void add_program(const Node& node, const Tensor& out, const Tensor* copied);
  void bind(size_t buffer, Tensor memory);
  Tensor materialise(const Tensor& value) const;
  bool execute(const Instruction& instruction);
  void call_whole(const Node& node);

  const Graph& graph_;
  const BufferPlan plan_;
  Tensor block_;
  std::vector<Memory> memory_;
  // Tensors like the graph's values, whose data pointers follow the memory of each run.
  ValueMap<Tensor> stand_ins_;
  std::vector<Instruction> instructions_;
  std::vector<Place> output_places_;
  // The buffers that hold memory only during a run.
  std::vector<size_t> transient_;
};

}  // namespace argand::graph
