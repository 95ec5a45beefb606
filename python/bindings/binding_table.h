// What Python needs to know of each operator, beyond what the library does.
#pragma once

#include "core/operator.h"

namespace argand::python {

struct Binding {
  const detail::Operator* op;
  // In the schema, and in its namespace.
  const char* key;
  const char* name;
  // The Python namespace, such as "nn.functional"; empty for the top one.
  const char* space;
  const char* signature;
  // Null if it is no method.
  const char* method_signature;
  const char* doc;
  int positional_only;
  int positional;
  // The last positional parameter takes all the remaining arguments.
  bool variadic;
  bool in_place;
  // The names of a named tuple's fields, separated by spaces.
  const char* fields;
  const char* domain;
  const char* accuracy;
};

std::span<const Binding> bindings();

}  // namespace argand::python
