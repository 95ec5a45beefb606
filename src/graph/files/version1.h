// Reads files of format 1, whose nodes name the private operators of the release that wrote them.
#pragma once

#include "graph/files/encoding.h"

namespace argand::graph::files {

// A migrated node has this before its name, so that it can go into a new file too. That happens
// when a function that is saved calls one that was loaded.
inline constexpr std::string_view version1_prefix = "version1.";

// What the operator of that name did in format 1. Null if there was none.
std::shared_ptr<const Instruction> find_version1_instruction(std::string_view name);

// The rows of that table for the operators that packed several results into one.
std::vector<Instruction> packed_factorizations();

Graph decode_version1(Reader& in);

// A place in memory means what it did in the trace only if the strides around it are the same. If a
// migrated operator's last parameter has this name, the reader gives it those of the first tensor.
inline constexpr std::string_view traced_strides = "traced_strides";
// Whether the strides agree wherever they matter for the shape.
bool same_strides(const Shape& shape, const Shape& a, const Shape& b);

}  // namespace argand::graph::files
