// An operator's argument or result, whatever its type. One calling convention lets the dispatcher,
// the tape and the Python bindings serve every operator with no code of their own for each.
#pragma once

#include <string>
#include <variant>

#include "argand/index.h"
#include "core/tensor_impl.h"

namespace argand::detail {

// monostate is None. The tape keeps a TensorSpec in place of a tensor whose data it does not need.
using Value =
    std::variant<std::monostate, Tensor, Scalar, int64_t, double, bool, DType, Device, Shape,
                 std::string, Index, std::vector<Tensor>, TensorSpec, std::vector<TensorSpec>>;
using Arguments = std::span<const Value>;

template <class T> Value box(const T& value) { return Value(std::in_place_type<T>, value); }
inline Value box(const Operand& operand) {
  return std::visit([](const auto& value) { return box(value); }, operand.value());
}
template <class A, class B> Value box(const std::variant<A, B>& either) {
  return std::visit([](const auto& value) { return box(value); }, either);
}
template <class T> Value box(const std::optional<T>& value) {
  return value ? box(*value) : Value();
}

template <class T> struct Unboxed {
  static const T& from(const Value& value) { return std::get<T>(value); }
};
template <> struct Unboxed<Operand> {
  static Operand from(const Value& value) {
    if (const auto* number = std::get_if<Scalar>(&value)) return *number;
    return std::get<Tensor>(value);
  }
};
template <class A, class B> struct Unboxed<std::variant<A, B>> {
  static std::variant<A, B> from(const Value& value) {
    if (const auto* first = std::get_if<A>(&value)) return *first;
    return std::get<B>(value);
  }
};
template <class T> struct Unboxed<std::optional<T>> {
  static std::optional<T> from(const Value& value) {
    if (std::holds_alternative<std::monostate>(value)) return std::nullopt;
    return Unboxed<T>::from(value);
  }
};

template <class T> decltype(auto) unbox(const Value& value) { return Unboxed<T>::from(value); }

// These read a tensor, or the TensorSpec that stands for one.
inline const Shape& shape_in(const Value& value) {
  const auto* tensor = std::get_if<Tensor>(&value);
  return tensor ? tensor->shape() : std::get<TensorSpec>(value).shape;
}
inline DType dtype_in(const Value& value) {
  const auto* tensor = std::get_if<Tensor>(&value);
  return tensor ? tensor->dtype() : std::get<TensorSpec>(value).dtype;
}
inline Device device_in(const Value& value) {
  const auto* tensor = std::get_if<Tensor>(&value);
  return tensor ? tensor->device() : std::get<TensorSpec>(value).device;
}

// Calls visit(tensor) on each tensor that the value holds.
template <class Visit> void for_each_tensor(const Value& value, const Visit& visit) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) {
    visit(*tensor);
  } else if (const auto* list = std::get_if<std::vector<Tensor>>(&value)) {
    for (const Tensor& item : *list) visit(item);
  }
}

// The device of the tensors, if there are any. Throws ValueError if they are on several.
inline std::optional<Device> common_device(Arguments arguments) {
  std::optional<Device> device;
  for (const Value& argument : arguments) {
    for_each_tensor(argument, [&](const Tensor& tensor) {
      if (device && *device != tensor.device()) check_same_device(*device, tensor.device());
      device = tensor.device();
    });
  }
  return device;
}

// Calls visit(tensor) on each tensor among the arguments. With mutable arguments it may rebind
// them.
template <class Arguments, class Visit> void for_each_operand(Arguments& arguments, Visit&& visit) {
  for (auto& argument : arguments) {
    if (auto* tensor = std::get_if<Tensor>(&argument)) {
      visit(*tensor);
    } else if (auto* list = std::get_if<std::vector<Tensor>>(&argument)) {
      for (auto& item : *list) visit(item);
    }
  }
}

}  // namespace argand::detail
