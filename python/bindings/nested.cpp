// Tensors from nested Python lists, and back.
#include <nanobind/stl/optional.h>

#include "argand/ops.h"
#include "argand/settings.h"
#include "convert.h"
#include "core/observer.h"
#include "generated/composites.h"
#include "meta/promotion.h"

namespace argand::python {
namespace {

bool is_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

// Walks the data twice: first for the shape and dtype, then for the values.
class NestedReader {
 public:
  Tensor read(nb::handle data, std::optional<DType> dtype, std::optional<Device> device) {
    find_shape(data);
    // Sizes are checked before the walk, because shared sublists can describe a vast tensor.
    out_ = detail::new_tensor(shape_, dtype.value_or(DType::boolean));
    if (!dtype) {
      walk(
          data, 0,
          [&](const Scalar& number, nb::handle item) {
            const auto own = numpy_scalar_dtype(item);
            own ? common_.add(*own) : common_.add(number);
          },
          [&](const Tensor& tensor) { common_.add(tensor.dtype()); });
      out_ = detail::new_tensor(shape_, common_.empty() ? get_default_dtype() : common_.result());
    }
    const DType type = out_.dtype();
    int64_t next = 0;
    std::vector<std::pair<int64_t, Tensor>> parts;
    walk(
        data, 0,
        [&](const Scalar& number, nb::handle /*item*/) {
          meta::check_storable(number, type);
          number.write(type, static_cast<char*>(out_.raw_data()) + next++ * itemsize(type));
        },
        [&](const Tensor& tensor) {
          parts.emplace_back(next, tensor);
          next += tensor.size();
        });
    const Device target = device.value_or(tensors_device_.value_or(get_device()));
    if (target != out_.device()) {
      // A tracer then finds a constant on the device, and not a copy to repeat.
      const detail::Observing unseen(nullptr);
      out_ = _transfer(out_, target);
    }
    // Last, so that a tracer finds every number in place.
    for (auto& [start, part] : parts) {
      if (part.device() != target) part = _transfer(part, target);
      assign(get_item(reshape(out_, {out_.size()}), {Slice{start, start + part.size()}}),
             reshape(part, {part.size()}));
    }
    return out_;
  }

 private:
  void find_shape(nb::handle data) {
    nb::object item = nb::borrow(data);
    for (; is_sequence(item); item = item[0]) {
      if (shape_.size() == max_axes)
        fail<ValueError>("the lists nest deeper than the limit of ", max_axes, " axes");
      shape_.push_back(static_cast<int64_t>(nb::len(item)));
      if (shape_.back() == 0) return;
    }
    if (const Value first = as_operand(item, Device()); std::holds_alternative<Tensor>(first)) {
      for (const int64_t size : std::get<Tensor>(first).shape()) shape_.push_back(size);
    }
  }

  [[noreturn]] void fail_ragged(size_t depth, const Shape& found) const {
    fail<ValueError>("the lists are ragged: at depth ", depth, " an item of shape ",
                     Shape(shape_.begin() + depth, shape_.end()), " was expected, not ", found);
  }

  template <class OnNumber, class OnTensor>
  void walk(nb::handle item, size_t depth, const OnNumber& on_number, const OnTensor& on_tensor) {
    if (is_sequence(item)) {
      const auto size = static_cast<int64_t>(nb::len(item));
      if (depth == shape_.size() || size != shape_[depth]) fail_ragged(depth, {size});
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      for (int64_t i = 0; i < size; ++i) walk(nb::object(item[i]), depth + 1, on_number, on_tensor);
      return;
    }
    const Value value = as_operand(item, Device());
    if (const auto* number = std::get_if<Scalar>(&value)) {
      if (depth != shape_.size()) fail_ragged(depth, {});
      on_number(*number, item);
    } else if (const auto* tensor = std::get_if<Tensor>(&value)) {
      if (tensor->shape() != Shape(shape_.begin() + depth, shape_.end()))
        fail_ragged(depth, tensor->shape());
      if (as_tensor(item)) {
        if (tensors_device_) detail::check_same_device(*tensors_device_, tensor->device());
        tensors_device_ = tensor->device();
      }
      on_tensor(*tensor);
    } else {
      fail<TypeError>("expected numbers, lists or arrays, not ", class_of(item));
    }
  }

  Shape shape_;
  meta::CommonDType common_;
  std::optional<Device> tensors_device_;
  Tensor out_;
};

nb::object to_list(const Tensor& x, int64_t axis, const char* data) {
  if (axis == x.ndim()) return wrap(Scalar::read(x.dtype(), data));
  nb::list items;
  const int64_t step = x.size() > 0 ? x.strides()[axis] * itemsize(x.dtype()) : 0;
  for (int64_t i = 0; i < x.shape()[axis]; ++i) items.append(to_list(x, axis + 1, data + i * step));
  return items;
}

}  // namespace

Tensor from_nested(nb::handle data, std::optional<DType> dtype, std::optional<Device> device) {
  return NestedReader().read(data, dtype, device);
}

void bind_nested(nb::module_& module, nb::class_<Tensor>& tensor_class) {
  module.def(
      "from_python",
      [](nb::handle data, nb::handle dtype, std::optional<Device> device) {
        return detail::as_operator("asarray", [&] {
          return from_nested(data, dtype.is_none() ? std::nullopt : std::optional(to_dtype(dtype)),
                             device);
        });
      },
      nb::arg("data").none(), nb::arg("dtype").none(), nb::arg("device").none());
  tensor_class.def(
      "tolist",
      [](const Tensor& x) {
        if (detail::observer) detail::observer->expose(x, "tolist");
        const Tensor host = x.device() == Device() ? x : _transfer(x.detach(), Device());
        return to_list(host, 0, static_cast<const char*>(host.raw_data()));
      },
      "The elements as nested lists of Python numbers.");
}

}  // namespace argand::python
