// An extension's operators as C++ functions.
#include "argand/extensions.h"
#include "autograd/dispatch.h"
#include "core/fail.h"
#include "extension/load.h"

namespace argand::extensions {

using namespace detail;

namespace {

Value to_value(const Operand& argument, const Parameter& parameter) {
  const auto* tensor = std::get_if<Tensor>(&argument.value());
  const auto* number = std::get_if<Scalar>(&argument.value());
  const auto expect = [&](bool holds, const char* wanted) {
    if (holds) return;
    if (tensor)
      fail<TypeError>(parameter.name, " must be ", wanted, ", not a ", tensor->dtype(), " tensor");
    fail<TypeError>(parameter.name, " must be ", wanted, ", not ", *number);
  };
  switch (parameter.type) {
    case ParameterType::tensor: expect(tensor, "a tensor"); break;
    case ParameterType::condition:
      expect(tensor && tensor->dtype() == DType::boolean, "a bool tensor");
      break;
    case ParameterType::integer:
      expect(number && number->dtype() == DType::int64, "an integer");
      return box(number->to<int64_t>());
    case ParameterType::real:
      expect(number && !is_complex(number->dtype()), "a real number");
      return box(number->real());
    case ParameterType::flag:
      expect(number && number->dtype() == DType::boolean, "a bool");
      return box(number->to<bool>());
    default: break;
  }
  return box(argument);
}

Tensor call(const Operator& op, const std::vector<Operand>& arguments) {
  return as_operator(op.name, [&] {
    if (arguments.size() > op.parameters.size())
      fail<TypeError>("it takes ", op.parameters.size(), " arguments, but got ", arguments.size());
    std::vector<Value> values;
    for (const Parameter& parameter : op.parameters) {
      const bool given = values.size() < arguments.size();
      if (!given && !parameter.default_value)
        fail<TypeError>("the argument ", parameter.name, " is missing");
      values.push_back(given ? to_value(arguments[values.size()], parameter)
                             : parameter.default_value());
    }
    return std::get<Tensor>(autograd::call(op, values));
  });
}

}  // namespace

std::map<std::string, Function> load(const std::filesystem::path& path) {
  std::map<std::string, Function> functions;
  for (const OutsideOperator& outside : open(path).operators) {
    if (outside.name[0] != '_')
      functions[outside.name] = std::bind_front(call, std::cref(*outside.op));
  }
  return functions;
}

}  // namespace argand::extensions
