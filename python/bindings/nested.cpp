// Tensors from nested Python lists, and back.
#include <nanobind/stl/optional.h>

#include <set>

#include "argand/ops.h"
#include "argand/settings.h"
#include "convert.h"
#include "core/context.h"
#include "core/observer.h"
#include "core/recorder.h"
#include "generated/composites.h"
#include "meta/promotion.h"
#include "sizes.h"

namespace argand::python {
namespace {

constexpr int64_t items_between_interrupts = 1024;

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
      skims_ = true;
      walk(
          data, 0,
          [&](const Scalar& number, nb::handle item) {
            const auto own = numpy_scalar_dtype(item);
            own ? common_.add(*own) : common_.add(number);
          },
          [&](nb::handle size) { common_.add(as_number(size.attr("_sample")).value_or(Scalar())); },
          [&](const Tensor& tensor) { common_.add(tensor.dtype()); });
      out_ = detail::new_tensor(shape_, common_.empty() ? get_default_dtype() : common_.result());
    }
    const DType type = out_.dtype();
    skims_ = out_.size() == 0;
    seen_.clear();
    // A graph file holds these bytes, with the gaps that tensors and sizes fill afterwards.
    if (detail::tracer()) std::memset(out_.raw_data(), 0, out_.size() * itemsize(type));
    int64_t next = 0;
    std::vector<std::pair<int64_t, Tensor>> parts;
    walk(
        data, 0,
        [&](const Scalar& number, nb::handle /*item*/) {
          meta::check_storable(number, type);
          number.write(type, static_cast<char*>(out_.raw_data()) + next++ * itemsize(type));
        },
        [&](nb::handle size) {
          parts.emplace_back(next++, nb::cast<Tensor>(size.attr("_as_tensor")(wrap(type))));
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
      if (part.device() != target) part = astype(part, part.dtype(), false, target);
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

  template <class OnNumber, class OnSize, class OnTensor>
  void walk(nb::handle item, size_t depth, const OnNumber& on_number, const OnSize& on_size,
            const OnTensor& on_tensor) {
    if (is_sequence(item)) {
      const auto size = static_cast<int64_t>(nb::len(item));
      if (depth == shape_.size() || size != shape_[depth]) fail_ragged(depth, {size});
      // A list that is not shared has two references: its parent's and ours.
      if (skims_ && Py_REFCNT(item.ptr()) > 2 && depth > 0 &&
          !seen_.emplace(item.ptr(), depth).second)
        return;
      // A range's ends say all there is to know about its dtype.
      const int64_t step = skims_ && PyRange_Check(item.ptr()) && size > 1 ? size - 1 : 1;
      for (int64_t i = 0; i < size; i += step) {
        if (++items_ % items_between_interrupts == 0) detail::check_interrupt();
        walk(nb::object(item[i]), depth + 1, on_number, on_size, on_tensor);
      }
      return;
    }
    const Value value = as_operand(item, Device());
    if (is_free_size(item)) {
      if (depth != shape_.size()) fail_ragged(depth, {});
      on_size(item);
    } else if (const auto* number = std::get_if<Scalar>(&value)) {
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
  int64_t items_ = 0;
  // Set for a walk that stores nothing, and so need not look at a shared list twice.
  bool skims_ = false;
  std::set<std::pair<PyObject*, size_t>> seen_;
};

// A broadcast can stand for more lists than memory holds, and building them would take minutes to
// find that out. This asks for the least that they need, and touches none of it.
void check_lists_fit(const Shape& shape) {
  double items = 1, bytes = 0;
  for (const int64_t size : shape) {
    bytes += items * (sizeof(PyListObject) + static_cast<double>(size) * sizeof(PyObject*));
    items *= static_cast<double>(size);
  }
  if (bytes < 0x1p24) return;
  void* const memory = bytes < 0x1p62 ? PyMem_RawMalloc(static_cast<size_t>(bytes)) : nullptr;
  if (!memory) fail<MemoryError>("tolist: lists of the shape ", shape, " do not fit in memory");
  PyMem_RawFree(memory);
}

nb::object to_list(const Tensor& x, int64_t axis, const char* data, int64_t& count) {
  if (++count % items_between_interrupts == 0) detail::check_interrupt();
  if (axis == x.ndim()) return wrap(Scalar::read(x.dtype(), data));
  nb::list items;
  const int64_t step = x.size() > 0 ? x.strides()[axis] * itemsize(x.dtype()) : 0;
  for (int64_t i = 0; i < x.shape()[axis]; ++i)
    items.append(to_list(x, axis + 1, data + i * step, count));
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
        if (auto* tracing = detail::tracer()) tracing->expose(x, "tolist");
        const detail::Observing unseen(nullptr);
        detail::refuse_while_capturing("tolist");
        check_lists_fit(x.shape());
        // An alias, so that no other thread can change its shape on the way.
        const Tensor host =
            x.device() == Device() ? detail::alias(x) : _transfer(x.detach(), Device());
        int64_t count = 0;
        return to_list(host, 0, static_cast<const char*>(host.raw_data()), count);
      },
      "The elements as nested lists of Python numbers.");
}

}  // namespace argand::python
