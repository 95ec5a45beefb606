// Finding operators by name: Argand's own, and those of loaded extensions.
#pragma once

#include "core/operator.h"

namespace argand::ops {

// By the name that graph files have. Null if there is none.
const detail::Operator* find_operator(std::string_view full_name);
// The public ones with this name, with or without its namespace.
std::vector<const detail::Operator*> operators_called(std::string_view name);

}  // namespace argand::ops
