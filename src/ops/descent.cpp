#include "ops/descent.h"

#include "core/fail.h"
#include "core/observer.h"
#include "core/registry.h"
#include "generated/composites.h"
#include "generated/terms.h"
#include "ops/execute.h"
#include "plan/descent.h"

namespace argand::ops {

using namespace detail;

namespace {

void check_fits(const Tensor& x, const char* name, const Tensor& parameter, DType dtype) {
  if (x.shape() == parameter.shape() && x.dtype() == dtype && x.device() == parameter.device())
    return;
  fail<ValueError>("the ", name, " is ", x.dtype(), x.shape(), " on ", x.device(),
                   ", where the parameter needs ", dtype, parameter.shape(), " on ",
                   parameter.device());
}

Tensor dense(const Tensor& x) { return x.is_contiguous() ? x : copy_as(x, x.dtype()); }

// The kernel reads a gradient of the weights' dtype, so this steps on wide weights and rounds them.
void descend_with_wide_gradient(math::Method method, const math::DescentRule<double>& rule,
                                const Tensor& parameter, const Tensor& gradient,
                                const DescentState& state) {
  const DType wide = gradient.dtype();
  const Tensor weights = copy_as(parameter, wide);
  if (state.master.defined()) {
    check_fits(state.master, "state", parameter, wide);
    const auto parts = [&](const Tensor& x) { return is_complex(wide) ? _as_real(x) : x; };
    // As in the kernel, the master counts where it still rounds to its weight.
    plan::Program program;
    const plan::Term weight = program.input(parts(weights));
    const plan::Term rounded = program.input(parts(copy_as(state.master, parameter.dtype())));
    run_into(program,
             plan::terms::where(plan::terms::equal(rounded, weight),
                                program.input(parts(state.master)), weight),
             parts(weights));
  }
  descend(method, rule, weights, gradient, {Tensor(), state.first, state.second});
  if (state.master.defined()) copy_into(state.master, weights);
  copy_into(parameter, weights);
  ++impl(parameter).storage->version;
}

}  // namespace

void descend(math::Method method, const math::DescentRule<double>& rule, const Tensor& parameter,
             const Tensor& gradient, const DescentState& state) {
  refuse_while_tracing("optimizer", "take the step outside the function");
  const DType dtype = parameter.dtype();
  if (!is_inexact(dtype)) fail<TypeError>("a ", dtype, " parameter has no gradient");
  if (!is_writable(parameter))
    fail<ValueError>("a parameter of shape ", parameter.shape(), " is read-only");
  if (gradient.dtype() != dtype && gradient.dtype() == compute_dtype(dtype))
    return descend_with_wide_gradient(method, rule, parameter, gradient, state);
  check_fits(gradient, "gradient", parameter, dtype);
  const auto memory_of = [&](const Tensor& x, bool needed) -> void* {
    if (!x.defined() && !needed) return nullptr;
    check_fits(x, "state", parameter, compute_dtype(dtype));
    if (!x.is_contiguous() || !is_writable(x))
      fail<ValueError>("the state must be contiguous and writable");
    return x.raw_data();
  };
  const Tensor weights = dense(parameter), slopes = dense(gradient);
  const plan::Descent step{method,
                           rule,
                           real_dtype(dtype),
                           parameter.size() * (is_complex(dtype) ? 2 : 1),
                           weights.raw_data(),
                           slopes.raw_data(),
                           memory_of(state.master, false),
                           memory_of(state.first, method != math::Method::plain),
                           memory_of(state.second, method == math::Method::adam)};
  backend_for(parameter.device()).descend(DeviceContext(parameter.device(), step.count), step);
  if (!parameter.is_contiguous()) copy_into(parameter, weights);
  ++impl(parameter).storage->version;
}

}  // namespace argand::ops
