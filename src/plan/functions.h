#pragma once

#include <string_view>

namespace argand::plan {

// The function of lanes that computes a pointwise operator, as source. Generated from the schema.
std::string_view pointwise_function(int operator_id);

}  // namespace argand::plan
