// One callable class serves every operator, as a function and as a method. It reads the arguments
// by the operator's table of parameters, so an operator adds no binding code to compile.
#include <nanobind/stl/string.h>
#include <structmember.h>

#include "autograd/dispatch.h"
#include "convert.h"
#include "core/observer.h"
#include "sizes.h"

namespace argand::python {
namespace {

struct Function {
  PyObject base;
  vectorcallfunc vectorcall;
  const Binding* binding;
  bool is_method;
  bool in_place;
  // The place of a list of integers that may be given one by one, as in x.reshape(6, 4), or -1.
  int spread_list;
  // The class of a named tuple result, or null.
  PyObject* result_class;
  PyObject* attributes;
};

// A call's arguments, each made in its place: unused places then cost nothing.
class Values {
 public:
  Values() {}  // NOLINT(modernize-use-equals-default): the union's member must stay unmade
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;
  ~Values() { std::destroy_n(values_, count_); }

  template <class Make> void add(const Make& make) {
    new (values_ + count_) Value(make());
    ++count_;
  }
  std::span<Value> all() { return {values_, count_}; }

 private:
  union {
    Value values_[detail::max_parameters];
  };
  size_t count_ = 0;
};

size_t keyword_position(const Function& function, PyObject* keyword) {
  const char* text = PyUnicode_AsUTF8(keyword);
  if (!text) throw nb::python_error();
  const std::span<const detail::Parameter> parameters = function.binding->op->parameters;
  const auto position = [&](std::string_view name) -> size_t {
    return std::ranges::find(parameters, name, &detail::Parameter::name) - parameters.begin();
  };
  size_t found = position(text);
  if (found == parameters.size() && function.is_method) {
    if (std::string_view(text) == "keepdim") found = position("keepdims");
    if (std::string_view(text) == "keepdims") found = position("keepdim");
  }
  if (found == parameters.size()) fail<TypeError>("there is no parameter named '", text, "'");
  if (std::cmp_less(found, function.binding->positional_only))
    fail<TypeError>(text, " is given by position, not by name");
  return found;
}

bool is_integer_object(PyObject* object) { return PyIndex_Check(object) && !PyBool_Check(object); }

bool spreads_list(const Function& function, PyObject* const* arguments, size_t count) {
  const int place = function.spread_list;
  return place >= 0 && std::cmp_greater(count, place + 1) && is_integer_object(arguments[place]) &&
         is_integer_object(arguments[place + 1]);
}

nb::tuple tuple_of_arguments(PyObject* const* arguments, size_t count) {
  nb::list items;
  for (size_t i = 0; i < count; ++i) items.append(nb::handle(arguments[i]));
  return nb::tuple(items);
}

// Fails with the message, and with the spelling that the caller probably meant.
[[noreturn]] void fail_with_advice(const char* message, nb::handle function,
                                   PyObject* const* arguments, size_t count, PyObject* keywords) {
  nb::dict named;
  for (Py_ssize_t k = 0; keywords && k < PyTuple_GET_SIZE(keywords); ++k)
    named[PyTuple_GET_ITEM(keywords, k)] = nb::handle(arguments[count + k]);
  const nb::object advise = nb::module_::import_("argand._habits").attr("advice_on_call");
  fail<TypeError>(message, nb::cast<std::string>(
                               advise(function, tuple_of_arguments(arguments, count), named)));
}

// Puts each argument in its parameter's place. Gives the owner of any variadic ones.
nb::object arrange(const Function& function, PyObject* const* arguments, size_t count,
                   PyObject* keywords, PyObject** places) {
  const detail::Operator& op = *function.binding->op;
  size_t most = function.is_method ? op.parameters.size() : function.binding->positional;
  const bool is_spread = spreads_list(function, arguments, count);
  if (is_spread) most = function.spread_list + 1;
  nb::object rest;
  if (function.binding->variadic || is_spread) {
    nb::list items;
    for (size_t i = most - 1; i < count; ++i) items.append(nb::handle(arguments[i]));
    rest = items;
  } else if (count > most) {
    fail<TypeError>("it takes ", most, " positional arguments, but got ", count);
  }
  std::copy_n(arguments, std::min(count, most), places);
  if (rest.is_valid()) places[most - 1] = rest.ptr();
  for (Py_ssize_t k = 0; keywords && k < PyTuple_GET_SIZE(keywords); ++k) {
    const size_t position = keyword_position(function, PyTuple_GET_ITEM(keywords, k));
    if (places[position]) fail<TypeError>(op.parameters[position].name, " is given twice");
    places[position] = arguments[count + k];
  }
  return rest;
}

nb::object wrap_result(const Function& function, Value result) {
  if (auto* tensor = std::get_if<Tensor>(&result)) return wrap(std::move(*tensor));
  nb::list items;
  for (const Tensor& tensor : std::get<std::vector<Tensor>>(result)) items.append(wrap(tensor));
  return function.result_class ? nb::handle(function.result_class)(*items) : nb::tuple(items);
}

PyObject* call(PyObject* self, PyObject* const* arguments, size_t flagged_count,
               PyObject* keywords) {
  const auto& function = *reinterpret_cast<Function*>(self);
  const detail::Operator& op = *function.binding->op;
  const PaddleResults kept(PyVectorcall_NARGS(flagged_count) > 0 && is_paddle_tensor(arguments[0]));
  return guarded([&] {
    return detail::as_operator(op.name, [&] {
      PyObject* places[detail::max_parameters] = {};
      const size_t count = PyVectorcall_NARGS(flagged_count);
      nb::object rest;
      // They own the arguments that stand for free sizes.
      std::vector<nb::object> resolved;
      SizeArguments sizes;
      const bool is_traced = detail::tracer() != nullptr;
      Values values;
      try {
        rest = arrange(function, arguments, count, keywords, places);
        for (size_t i = 0; i < op.parameters.size(); ++i) {
          const detail::Parameter& parameter = op.parameters[i];
          if (!places[i] && !parameter.default_value)
            fail<TypeError>("the argument ", parameter.name, " is missing");
          if (is_traced && places[i]) [[unlikely]]
            places[i] = resolved.emplace_back(sizes.resolve(places[i], parameter.type, i)).ptr();
          values.add([&] {
            return places[i] ? to_value(places[i], parameter) : parameter.default_value();
          });
        }
      } catch (const TypeError& error) {
        if (PaddleResults::are_wanted()) throw;
        fail_with_advice(error.what(), self, arguments, count, keywords);
      }
      if (is_traced) sizes.announce();
      const std::span<Value> given = values.all();
      if (!function.in_place) return wrap_result(function, autograd::call(op, given));
      if (!as_tensor(places[0]))
        fail<TypeError>("only a tensor can be changed in place, not ", class_of(places[0]));
      autograd::call_in_place(op, given);
      return nb::borrow(places[0]);
    });
  });
}

// Python turns NumPy's arrays into tensors, and einsum's sublists into an equation.
PyObject* call_contraction(PyObject* self, PyObject* const* arguments, size_t flagged_count,
                           PyObject* keywords) {
  const size_t count = PyVectorcall_NARGS(flagged_count);
  const size_t first = count > 0 && PyUnicode_Check(arguments[0]) ? 1 : 0;
  if (std::all_of(arguments + first, arguments + count, as_tensor))
    return call(self, arguments, flagged_count, keywords);
  return guarded([&] {
    const nb::object plain = nb::module_::import_("argand._contractions")
                                 .attr("plain_arguments")(nb::handle(self).attr("__name__"),
                                                          tuple_of_arguments(arguments, count));
    std::vector<PyObject*> all;
    for (const nb::handle item : plain) all.push_back(item.ptr());
    const size_t positional = all.size();
    if (keywords)
      all.insert(all.end(), arguments + count, arguments + count + PyTuple_GET_SIZE(keywords));
    PyObject* result = call(self, all.data(), positional, keywords);
    if (!result) throw nb::python_error();
    return nb::steal(result);
  });
}

int spread_list_of(std::string_view key) {
  const auto is_among = [&](std::initializer_list<std::string_view> keys) {
    return std::ranges::find(keys, key) != keys.end();
  };
  if (is_among({"zeros", "ones", "empty", "rand", "randn"})) return 0;
  return is_among({"reshape", "permute_dims", "broadcast_to", "tile"}) ? 1 : -1;
}

PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  const bool binds =
      instance && instance != Py_None && reinterpret_cast<Function*>(self)->is_method;
  return binds ? PyMethod_New(self, instance) : Py_NewRef(self);
}

PyObject* represent(PyObject* self) {
  return guarded([&] {
    return nb::str("<argand operator {}>").format(nb::handle(self).attr("__qualname__"));
  });
}

// Pickling stores the name.
PyObject* reduce(PyObject* self, PyObject* /*unused*/) {
  return PyObject_GetAttrString(self, "__qualname__");
}

PyTypeObject* make_class(bool is_method) {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Function, vectorcall), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Function, attributes), READONLY, nullptr},
      {}};
  static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
  PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_descr_get, reinterpret_cast<void*>(bind_to_instance)},
                         {Py_tp_repr, reinterpret_cast<void*>(represent)},
                         {Py_tp_members, members},
                         {Py_tp_methods, methods},
                         {}};
  unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE |
                   Py_TPFLAGS_DISALLOW_INSTANTIATION;
  if (is_method) flags |= Py_TPFLAGS_METHOD_DESCRIPTOR;
  PyType_Spec spec{is_method ? "argand._core.method" : "argand._core.function", sizeof(Function), 0,
                   flags, slots};
  auto* type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  if (!type) throw nb::python_error();
  return type;
}

void add_function(nb::handle owner, const Binding& binding, bool is_method, bool in_place,
                  nb::handle result_class) {
  static PyTypeObject* const types[] = {make_class(false), make_class(true)};
  // Never freed, like the tables that it points to.
  const nb::handle object = PyType_GenericAlloc(types[is_method], 0);
  if (!object.is_valid()) throw nb::python_error();
  auto& function = *reinterpret_cast<Function*>(object.ptr());
  const std::string_view key = binding.key;
  function.vectorcall = key == "einsum" || key == "tensordot" ? call_contraction : call;
  function.spread_list = spread_list_of(key);
  function.binding = &binding;
  function.is_method = is_method;
  function.in_place = in_place;
  function.result_class = result_class.ptr();
  const std::string name = std::string(binding.name) + (in_place ? "_" : "");
  object.attr("__name__") = name;
  object.attr("__qualname__") = is_method ? "Tensor." + name : name;
  object.attr("__module__") = *binding.space ? std::string("argand.") + binding.space : "argand";
  object.attr("__text_signature__") = is_method ? binding.method_signature : binding.signature;
  object.attr("__doc__") = std::string(in_place ? "In place. " : "") + binding.doc;
  owner.attr(name.c_str()) = object;
  if (!is_method && name[0] != '_') owner.attr("__all__").attr("append")(name);
}

nb::dict describe(const Binding& binding) {
  nb::dict facts;
  facts["name"] = binding.name;
  facts["namespace"] = binding.space;
  facts["domain"] = binding.domain;
  facts["accuracy"] = binding.accuracy;
  facts["pointwise"] = binding.op->pointwise;
  return facts;
}

}  // namespace

void bind_operator(nb::handle owner, nb::handle tensor_class, const Binding& binding) {
  nb::handle result_class;
  if (*binding.fields)
    result_class = nb::module_::import_("collections")
                       .attr("namedtuple")(binding.name, binding.fields)
                       .release();
  for (const bool in_place : {false, true}) {
    if (in_place && !binding.in_place) continue;
    add_function(owner, binding, false, in_place, result_class);
    if (binding.method_signature) add_function(tensor_class, binding, true, in_place, result_class);
  }
}

void bind_functions(nb::module_& module, nb::handle tensor_class) {
  nb::dict operators;
  for (const Binding& binding : bindings()) {
    std::string space = *binding.space ? binding.space : "ops";
    std::ranges::replace(space, '.', '_');
    const nb::module_ owner = module.def_submodule(space.c_str());
    if (!nb::hasattr(owner, "__all__")) owner.attr("__all__") = nb::list();
    bind_operator(owner, tensor_class, binding);
    operators[binding.key] = describe(binding);
  }
  module.attr("operators") = operators;
}

}  // namespace argand::python
