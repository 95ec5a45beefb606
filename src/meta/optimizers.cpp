// What an optimiser's update asks of its parameter, gradient and state.
#include "core/dtype_traits.h"
#include "core/fail.h"
#include "generated/meta.h"

namespace argand::meta {

using detail::fail;

namespace {

void check_suits(const Tensor& x, const char* name, const Tensor& parameter, DType dtype) {
  if (x.shape() == parameter.shape() && x.dtype() == dtype) return;
  fail<ValueError>("the ", name, " is ", x.dtype(), x.shape(), ", where the parameter needs ",
                   dtype, parameter.shape());
}

void check_state(const Tensor& state, const Tensor& parameter) {
  check_suits(state, "state", parameter, detail::compute_dtype(parameter.dtype()));
}

}  // namespace

void sgd_update_meta(const Tensor& parameter, const Tensor& gradient,
                     const std::optional<Tensor>& master) {
  const DType dtype = parameter.dtype(), wide = detail::compute_dtype(dtype);
  if (!is_inexact(dtype)) fail<TypeError>("a ", dtype, " parameter has no gradient");
  check_suits(gradient, "gradient", parameter, gradient.dtype() == wide ? wide : dtype);
  if (master) check_state(*master, parameter);
}

void momentum_update_meta(const Tensor& parameter, const Tensor& gradient,
                          const std::optional<Tensor>& master, const Tensor& velocity) {
  sgd_update_meta(parameter, gradient, master);
  check_state(velocity, parameter);
}

void adam_update_meta(const Tensor& parameter, const Tensor& gradient,
                      const std::optional<Tensor>& master, const Tensor& first,
                      const Tensor& second, int64_t step) {
  momentum_update_meta(parameter, gradient, master, first);
  check_state(second, parameter);
  if (step < 1) fail<ValueError>("steps are counted from 1, not ", step);
}

}  // namespace argand::meta
