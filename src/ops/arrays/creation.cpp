// Operators that make tensors, and copies.
#include "argand/settings.h"
#include "executor/execute.h"
#include "executor/launch.h"
#include "generated/composites.h"
#include "meta/promotion.h"

namespace argand::ops {

Tensor empty_composite(const Shape& shape, std::optional<DType> dtype,
                       std::optional<Device> device) {
  return executor::new_result(shape, dtype.value_or(get_default_dtype()),
                              device.value_or(get_device()));
}

Tensor full_composite(const Shape& shape, const Scalar& fill_value, std::optional<DType> dtype,
                      std::optional<Device> device) {
  meta::CommonDType natural;
  natural.add(fill_value);
  meta::check_storable(fill_value, dtype.value_or(natural.result()));
  Tensor out = empty(shape, dtype.value_or(natural.result()), device);
  plan::Program program;
  run_into(program, fill_value, out);
  return out;
}

Tensor zeros_composite(const Shape& shape, std::optional<DType> dtype,
                       std::optional<Device> device) {
  return full(shape, 0.0, dtype, device);
}

Tensor ones_composite(const Shape& shape, std::optional<DType> dtype,
                      std::optional<Device> device) {
  return full(shape, 1.0, dtype, device);
}

Tensor cast_composite(const Tensor& x, DType dtype) {
  meta::check_cast(x.dtype(), dtype);
  return copy_as(x, dtype);
}

Tensor clone_composite(const Tensor& x) { return _cast(x, x.dtype()); }

Tensor astype_composite(const Tensor& x, DType dtype, bool copy, std::optional<Device> device) {
  if (device && *device != x.device()) {
    // The cast is on the side that leaves fewer bytes to move.
    if (itemsize(dtype) < itemsize(x.dtype())) return _transfer(_cast(x, dtype), *device);
    return astype(_transfer(x, *device), dtype, false);
  }
  return copy || dtype != x.dtype() ? _cast(x, dtype) : x;
}

}  // namespace argand::ops
