// Sharing memory with NumPy, and with other libraries through DLPack.
#include <nanobind/ndarray.h>

#include "argand/ops.h"
#include "convert.h"
#include "core/lending.h"
#include "core/observer.h"
#include "core/recorder.h"

namespace argand::python {
namespace {

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = is_unsigned(dtype) ? Code::UInt : Code::Int;
  if (is_inexact(dtype)) code = is_complex(dtype) ? Code::Complex : Code::Float;
  if (dtype == DType::bfloat16) code = Code::Bfloat;
  if (dtype == DType::bcomplex32) code = Code::Bcomplex;
  if (dtype == DType::float8_e4m3fn) code = Code::Float8_E4M3FN;
  if (dtype == DType::float8_e5m2) code = Code::Float8_E5M2;
  if (dtype == DType::boolean) code = Code::Bool;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * itemsize(dtype)), 1};
}

DType from_dlpack_dtype(nb::dlpack::dtype given) {
  for (const detail::DTypeProperties& row : detail::dtype_table) {
    if (dlpack_dtype(row.dtype) == given) return row.dtype;
  }
  fail<TypeError>("Argand has no dtype for DLPack's type code ", given.code, " with ", given.bits,
                  " bits");
}

// The start of DLPack's DLManagedTensorVersioned, whose flags nanobind does not offer.
struct VersionedHeader {
  static constexpr uint64_t is_copied = 2;

  uint32_t major, minor;
  void* context;
  void (*deleter)(VersionedHeader*);
  uint64_t flags;
};

// Null for a capsule of DLPack before version 1.
VersionedHeader* header_of(nb::handle capsule) {
  constexpr const char* name = "dltensor_versioned";
  if (!PyCapsule_IsValid(capsule.ptr(), name)) return nullptr;
  auto* header = static_cast<VersionedHeader*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (header->major != 1) {
    throw nb::buffer_error(
        ("from_dlpack: Argand reads DLPack up to version 1, not " + std::to_string(header->major))
            .c_str());
  }
  return header;
}

// Whether a write from outside would leave a gradient wrong. A recorded result must keep the value
// that its node describes, also under a view made in no_grad. A leaf may take any value, and on the
// CPU a Loan tells a backward pass that needed the old one.
bool tape_forbids_writes(const Tensor& x) {
  const Tensor& base = detail::base_of(x);
  if (base.requires_grad() && !base.is_leaf()) return true;
  return (x.requires_grad() || base.requires_grad()) && x.device() != Device();
}

// `dtype`, unless it is None, says what the array's bits stand for.
Tensor import_array(nb::handle source, nb::handle dtype) {
  nb::ndarray<> writable;
  nb::ndarray<nb::ro> array;
  // Old DLPack cannot say "read-only", so it is taken to be, as NumPy takes it.
  const bool read_only =
      PyCapsule_IsValid(source.ptr(), "dltensor") || !nb::try_cast(source, writable, false);
  if (!read_only) {
    array = nb::ndarray<nb::ro>(writable);
  } else if (!nb::try_cast(source, array, false)) {
    throw nb::buffer_error(
        (std::string("from_dlpack: cannot read a ") + class_of(source) + " as an array").c_str());
  }
  Device device;
  if (array.device_type() == nb::device::cuda::value ||
      array.device_type() == nb::device::cuda_managed::value) {
    device = parse_device("cuda:" + std::to_string(array.device_id()));
  } else if (array.device_type() != nb::device::cpu::value &&
             array.device_type() != nb::device::cuda_host::value) {
    throw nb::buffer_error(("from_dlpack: Argand has no backend for DLPack's device type " +
                            std::to_string(array.device_type()))
                               .c_str());
  }
  const DType type = dtype.is_none() ? from_dlpack_dtype(array.dtype()) : to_dtype(dtype);
  if (std::cmp_not_equal(itemsize(type), array.itemsize()))
    fail<TypeError>("the array's items are not the size of ", type);
  const Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  const Shape strides(array.stride_ptr(), array.stride_ptr() + array.ndim());
  Tensor shared = from_memory(const_cast<void*>(array.data()), type, shape, strides,
                              std::make_shared<nb::ndarray<nb::ro>>(array), read_only, device);
  if (!detail::is_capturing() && !(detail::tracer() && detail::tracer()->is_in_body()))
    return shared;
  // A record runs later, when the array may hold other values.
  const detail::Observing unseen(nullptr);
  const detail::Recording direct(nullptr);
  return clone(shared);
}

// Lives as long as another library's array on the memory does.
class Export {
 public:
  Export(Tensor memory, const Tensor& x, bool is_lent)
      : memory_(std::move(memory)), storage_(detail::impl(x).storage) {
    if (is_lent) loan_.emplace(memory_);
    ++storage_->exports;
  }
  ~Export() { --storage_->exports; }
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;

 private:
  Tensor memory_;
  std::shared_ptr<detail::Storage> storage_;
  std::optional<detail::Loan> loan_;
};

template <class Framework> nb::object export_array(const Tensor& x, DType dtype, bool read_only) {
  if (auto* tracing = detail::tracer()) tracing->expose(x, "numpy or DLPack");
  detail::refuse_while_capturing("numpy or DLPack");
  if (itemsize(dtype) != itemsize(x.dtype()))
    fail<TypeError>(x.dtype(), " cannot be seen as ", dtype);
  const std::vector<size_t> shape(x.shape().begin(), x.shape().end());
  // The owner holds the memory, and nothing of the tape.
  Tensor memory = x.detach();
  const bool on_gpu = x.device().backend == Backend::cuda;
  // The consumer's kernels may still be queued when it lets go.
  if (on_gpu) {
    memory = from_memory(x.raw_data(), x.dtype(), x.shape(), x.strides(),
                         std::make_shared<Tensor>(memory), false, x.device());
  }
  const bool writable = !read_only && detail::is_writable(x) && !tape_forbids_writes(x);
  const nb::object owner =
      nb::capsule(new Export(memory, x, writable && !on_gpu),
                  [](void* held) noexcept { delete static_cast<Export*>(held); });
  const auto make = [&]<class Array>() {
    return Array(x.raw_data(), shape.size(), shape.data(), owner, x.strides().data(),
                 dlpack_dtype(dtype), on_gpu ? nb::device::cuda::value : nb::device::cpu::value,
                 x.device().index)
        .cast(nb::rv_policy::reference);
  };
  return writable ? nb::object(make.template operator()<nb::ndarray<Framework>>())
                  : nb::object(make.template operator()<nb::ndarray<Framework, nb::ro>>());
}

}  // namespace

void bind_exchange(nb::module_& module) {
  module.def(
      "import_array",
      [](nb::handle source, nb::handle dtype) {
        return detail::as_operator("asarray", [&] { return import_array(source, dtype); });
      },
      nb::arg("array"), nb::arg("dtype").none());
  module.def("export_numpy", [](const Tensor& x, DTypeObject dtype) {
    if (x.device() != Device()) fail<ValueError>("numpy: the tensor is on ", x.device());
    return export_array<nb::numpy>(x, dtype.value, false);
  });
  module.def("export_dlpack", [](const Tensor& x, bool read_only) {
    return export_array<nb::array_api>(x, x.dtype(), read_only);
  });
  module.def("tape_forbids_writes", tape_forbids_writes);
  module.def("is_copied", [](nb::handle capsule) {
    const VersionedHeader* header = header_of(capsule);
    return header && (header->flags & VersionedHeader::is_copied) != 0;
  });
  module.def("mark_copied", [](nb::handle capsule) {
    if (VersionedHeader* header = header_of(capsule)) header->flags |= VersionedHeader::is_copied;
  });
  module.def("set_array_converter",
             [](nb::object converter) { classes().array_converter = converter.release(); });
}

}  // namespace argand::python
