// The one path that every call of an operator takes, from C++ and from Python.
#pragma once

#include "core/operator.h"

namespace argand::autograd {

// Promotes the arguments (in place), runs the operator and records it on the tape.
detail::Value call(const detail::Operator& op, std::span<detail::Value> arguments);
// The same, with the result written to the first argument, as in x += y. With a view operator the
// first argument becomes its own view, as in x.flatten_().
void call_in_place(const detail::Operator& op, std::span<detail::Value> arguments);

// Whether grad mode is on and an argument needs a gradient.
bool is_recorded(detail::Arguments arguments);

}  // namespace argand::autograd
