// The distributions, as one private class that argand.distribution wraps.
#include <nanobind/stl/unique_ptr.h>

#include "argand/distribution.h"
#include "argand/settings.h"
#include "convert.h"
#include "core/observer.h"
#include "module.h"
#include "sizes.h"

namespace argand::python {
namespace {

using namespace distribution;

Tensor to_tensor(nb::handle object) {
  const Tensor* tensor = as_tensor(object);
  return tensor ? *tensor : convert_array(object, get_device());
}

Operand to_operand(nb::handle object) {
  if (const std::optional<Scalar> number = as_number(object)) return *number;
  return to_tensor(object);
}

Shape to_shape(const char* caller, nb::handle object) {
  static constexpr detail::Parameter parameter{"shape", detail::ParameterType::integer_list, false,
                                               nullptr};
  // Its place among the arguments of a graph file's `distribution` node.
  constexpr size_t argument = 5;
  return detail::as_operator(caller, [&] {
    SizeArguments sizes;
    const Value shape = to_value(sizes.resolve(object, parameter.type, argument), parameter);
    sizes.announce();
    return std::get<Shape>(shape);
  });
}

nb::list to_list(const Shape& shape) {
  nb::list sizes;
  for (const int64_t size : shape) sizes.append(size);
  return sizes;
}

using Family = std::unique_ptr<Distribution>;

template <class Chosen> Family of_two(nb::handle first, nb::handle second) {
  return std::make_unique<Chosen>(to_operand(first), to_operand(second));
}
template <class Chosen> Family of_tensor(nb::handle parameter) {
  return std::make_unique<Chosen>(to_tensor(parameter));
}

}  // namespace

void bind_distributions(nb::module_& module) {
  using Self = const Distribution&;
  nb::class_<Distribution>(module, "Family")
      .def_static("normal", of_two<Normal>)
      .def_static("uniform", of_two<Uniform>)
      .def_static("gamma", of_two<Gamma>)
      .def_static("beta", of_two<Beta>)
      .def_static("dirichlet", of_tensor<Dirichlet>)
      .def_static("categorical", of_tensor<Categorical>)
      .def_static(
          "bernoulli",
          [](nb::handle probs) -> Family { return std::make_unique<Bernoulli>(to_operand(probs)); })
      .def("parameter", [](Self self, size_t i) { return wrap(self.parameters().at(i)); })
      .def("dtype", [](Self self) { return wrap(self.dtype()); })
      .def("batch_shape", [](Self self) { return to_list(self.batch_shape()); })
      .def("event_shape", [](Self self) { return to_list(self.event_shape()); })
      .def("sample",
           [](Self self, nb::handle shape) { return wrap(self.sample(to_shape("sample", shape))); })
      .def("rsample",
           [](Self self, nb::handle shape) {
             return wrap(self.rsample(to_shape("rsample", shape)));
           })
      .def("mean", [](Self self) { return wrap(self.mean()); })
      .def("variance", [](Self self) { return wrap(self.variance()); })
      .def("entropy", [](Self self) { return wrap(self.entropy()); })
      .def("log_prob",
           [](Self self, nb::handle value) { return wrap(self.log_prob(to_operand(value))); })
      .def("prob", [](Self self, nb::handle value) { return wrap(self.prob(to_operand(value))); })
      .def("kl_divergence", [](Self self, Self other) { return wrap(self.kl_divergence(other)); });
}

}  // namespace argand::python
