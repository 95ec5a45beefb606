#include "ops/distributions/calls.h"

#include "core/fail.h"

namespace argand::distribution {
namespace {

std::unique_ptr<Distribution> make_family(std::string_view family,
                                          const std::vector<Tensor>& given) {
  if (given.size() == 1) {
    if (family == "Bernoulli") return std::make_unique<Bernoulli>(given[0]);
    if (family == "Categorical") return std::make_unique<Categorical>(given[0]);
    if (family == "Dirichlet") return std::make_unique<Dirichlet>(given[0]);
  } else if (given.size() == 2) {
    if (family == "Beta") return std::make_unique<Beta>(given[0], given[1]);
    if (family == "Gamma") return std::make_unique<Gamma>(given[0], given[1]);
    if (family == "Normal") return std::make_unique<Normal>(given[0], given[1]);
    if (family == "Uniform") return std::make_unique<Uniform>(given[0], given[1]);
  }
  detail::fail<ValueError>("there is no distribution ", family, " of ", given.size(),
                           " parameters");
}

}  // namespace

std::unique_ptr<Distribution> Description::make() const {
  if (!is_floating_point(dtype)) detail::fail<TypeError>(family, ": ", dtype, " is not floating");
  std::unique_ptr<Distribution> made = make_family(family, parameters);
  // A parameter that was a plain number is held in 32 bits beside a 16-bit one.
  made->dtype_ = dtype;
  return made;
}

detail::Value call_member(const Description& description, std::string_view member,
                          const std::optional<Operand>& value, const std::optional<Shape>& shape) {
  const std::unique_ptr<Distribution> made = description.make();
  if (member == "check") return {};
  if (member == "mean") return made->mean();
  if (member == "variance") return made->variance();
  if (member == "entropy") return made->entropy();
  if (member == "sample" && shape) return made->sample(*shape);
  if (member == "rsample" && shape) return made->rsample(*shape);
  if (member == "log_prob" && value) return made->log_prob(*value);
  if (member == "prob" && value) return made->prob(*value);
  detail::fail<ValueError>(description.family, " has no member '", member,
                           "' with these arguments");
}

}  // namespace argand::distribution
