// Which pipelines have run long enough to be compiled, and the thread that compiles them.
#pragma once

#include "argand/compiled_loops.h"
#include "cpu/compiled/pieces.h"

namespace argand::cpu {

// Counts a run of this many elements. Null until the pipeline's loops are ready.
const CompiledPipeline* compiled_form(const Pipeline& pipeline, int64_t elements);

// Throws ValueError, which names the owner of the text.
jit::CompileLoops parse_compile_loops(std::string_view text, std::string_view owner);

// For people: how the program runs, or nothing if that is in the evaluator.
std::string describe_loops(const plan::Program& program);
// For people: whether loops are compiled, and how many are.
std::string describe_loop_compiler();

}  // namespace argand::cpu
