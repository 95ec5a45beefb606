// Python's operators on tensors, as type slots: they cost less than methods do.
#include "autograd/dispatch.h"
#include "convert.h"
#include "core/observer.h"
#include "core/profiler.h"
#include "cycles.h"
#include "sizes.h"

namespace argand::python {
namespace {

template <size_t Size> struct Name {
  consteval Name(const char (&name)[Size]) { std::copy_n(name, Size, text); }
  char text[Size];
};

const detail::Operator* find_operator(std::string_view name) {
  const auto found = std::ranges::find(bindings(), name, &Binding::name);
  return found == bindings().end() ? nullptr : found->op;
}

nb::object apply(const detail::Operator* op, std::initializer_list<PyObject*> operands,
                 bool in_place) {
  if (!op) return nb::not_implemented();
  Value values[2];
  size_t count = 0;
  SizeArguments sizes;
  for (PyObject* operand : operands) {
    const bool takes_number = op->parameters[count].type == detail::ParameterType::operand;
    values[count] = detail::as_operator(op->name, [&] {
      return as_operand(sizes.resolve(operand, detail::ParameterType::operand, count));
    });
    const Value& value = values[count++];
    if (!std::holds_alternative<Tensor>(value) &&
        !(takes_number && std::holds_alternative<Scalar>(value))) {
      return nb::not_implemented();
    }
  }
  sizes.announce();
  if (!in_place) return wrap(std::get<Tensor>(autograd::call(*op, {values, count})));
  autograd::call_in_place(*op, {values, count});
  return nb::borrow(*operands.begin());
}

template <Name Op, bool InPlace, class... Objects> PyObject* operate(Objects... operands) {
  static const detail::Operator* const op = find_operator(Op.text);
  return guarded([&] { return apply(op, {operands...}, InPlace); });
}

template <Name Op> PyObject* unary(PyObject* x) { return operate<Op, false>(x); }
template <Name Op, bool InPlace = false> PyObject* binary(PyObject* a, PyObject* b) {
  return operate<Op, InPlace>(a, b);
}

template <bool InPlace> PyObject* power(PyObject* base, PyObject* exponent, PyObject* modulus) {
  return modulus == Py_None ? binary<"pow", InPlace>(base, exponent) : Py_NewRef(Py_NotImplemented);
}

PyObject* compare(PyObject* a, PyObject* b, int relation) {
  // Python would fall back on identity, and quietly say that they differ.
  if (PyList_Check(b) || PyTuple_Check(b)) {
    return PyErr_Format(PyExc_TypeError, "compare: a %s is no tensor; pass it to asarray first",
                        class_of(b));
  }
  switch (relation) {
    case Py_LT: return binary<"less">(a, b);
    case Py_LE: return binary<"less_equal">(a, b);
    case Py_EQ: return binary<"equal">(a, b);
    case Py_NE: return binary<"not_equal">(a, b);
    case Py_GT: return binary<"greater">(a, b);
    default: return binary<"greater_equal">(a, b);
  }
}

const Tensor& self_of(PyObject* self) {
  const Tensor* tensor = as_tensor(self);
  if (!tensor) fail<TypeError>("the tensor was never initialised");
  return *tensor;
}

void begin_indexing_span(detail::ProfiledSpan& span, std::string_view name, PyObject* self) {
  const Value x = self_of(self);
  span.begin(name, detail::Phase::forward, {&x, 1});
}

PyObject* subscript(PyObject* self, PyObject* key) {
  return guarded([&] {
    detail::ProfiledSpan span;
    if (detail::is_profiling()) begin_indexing_span(span, "getitem", self);
    return detail::as_operator("getitem", [&] {
      SizeArguments sizes;
      const Index index =
          to_index(sizes.resolve(key, detail::ParameterType::index, 1), self_of(self).device());
      sizes.announce();
      return wrap(get_item(self_of(self), index));
    });
  });
}

int assign_subscript(PyObject* self, PyObject* key, PyObject* value) {
  const nb::object done = nb::steal(guarded([&] {
    detail::ProfiledSpan span;
    if (detail::is_profiling()) begin_indexing_span(span, "setitem", self);
    detail::as_operator("setitem", [&] {
      if (!value) fail<TypeError>("a tensor's elements cannot be deleted");
      SizeArguments sizes;
      Value operand = as_operand(sizes.resolve(value, detail::ParameterType::operand, 2),
                                 self_of(self).device());
      if (std::holds_alternative<std::monostate>(operand))
        operand = from_nested(value, self_of(self).dtype(), self_of(self).device());
      const Index index =
          to_index(sizes.resolve(key, detail::ParameterType::index, 1), self_of(self).device());
      sizes.announce();
      set_item(self_of(self), index, detail::unbox<Operand>(operand));
    });
    return nb::none();
  }));
  return done.is_valid() ? 0 : -1;
}

template <class Function> PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

}  // namespace

const PyType_Slot* tensor_slots() {
  static const PyType_Slot slots[] = {
      slot(Py_nb_add, binary<"add">),
      slot(Py_nb_inplace_add, binary<"add", true>),
      slot(Py_nb_subtract, binary<"subtract">),
      slot(Py_nb_inplace_subtract, binary<"subtract", true>),
      slot(Py_nb_multiply, binary<"multiply">),
      slot(Py_nb_inplace_multiply, binary<"multiply", true>),
      slot(Py_nb_true_divide, binary<"divide">),
      slot(Py_nb_inplace_true_divide, binary<"divide", true>),
      slot(Py_nb_floor_divide, binary<"floor_divide">),
      slot(Py_nb_inplace_floor_divide, binary<"floor_divide", true>),
      slot(Py_nb_remainder, binary<"remainder">),
      slot(Py_nb_inplace_remainder, binary<"remainder", true>),
      slot(Py_nb_matrix_multiply, binary<"matmul">),
      slot(Py_nb_inplace_matrix_multiply, binary<"matmul", true>),
      slot(Py_nb_and, binary<"bitwise_and">),
      slot(Py_nb_inplace_and, binary<"bitwise_and", true>),
      slot(Py_nb_or, binary<"bitwise_or">),
      slot(Py_nb_inplace_or, binary<"bitwise_or", true>),
      slot(Py_nb_xor, binary<"bitwise_xor">),
      slot(Py_nb_inplace_xor, binary<"bitwise_xor", true>),
      slot(Py_nb_lshift, binary<"bitwise_left_shift">),
      slot(Py_nb_inplace_lshift, binary<"bitwise_left_shift", true>),
      slot(Py_nb_rshift, binary<"bitwise_right_shift">),
      slot(Py_nb_inplace_rshift, binary<"bitwise_right_shift", true>),
      slot(Py_nb_power, power<false>),
      slot(Py_nb_inplace_power, power<true>),
      slot(Py_nb_negative, unary<"negative">),
      slot(Py_nb_positive, unary<"positive">),
      slot(Py_nb_absolute, unary<"abs">),
      slot(Py_nb_invert, unary<"bitwise_invert">),
      slot(Py_tp_richcompare, compare),
      // By identity, so that tensors can key a dict although == compares elements.
      slot(Py_tp_hash, PyBaseObject_Type.tp_hash),
      slot(Py_tp_traverse, traverse_tensor),
      slot(Py_mp_subscript, subscript),
      slot(Py_mp_ass_subscript, assign_subscript),
      {}};
  return slots;
}

}  // namespace argand::python
