// A distribution's members as calls on plain values, which is how a graph file holds them.
#pragma once

#include "argand/distribution.h"
#include "core/value.h"

namespace argand::distribution {

// All that a distribution consists of.
struct Description {
  // The name of its class.
  std::string family;
  std::vector<Tensor> parameters;
  DType dtype;

  // Throws ValueError if the family is unknown, or the parameters are not valid for it.
  std::unique_ptr<Distribution> make() const;
};

// `value` is for log_prob and prob, and `shape` for the samplers. The member "check" only makes the
// distribution, and gives nothing.
detail::Value call_member(const Description& description, std::string_view member,
                          const std::optional<Operand>& value, const std::optional<Shape>& shape);

}  // namespace argand::distribution
