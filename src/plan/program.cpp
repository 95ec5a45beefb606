#include "plan/program.h"

#include "core/dtype_traits.h"
#include "core/fail.h"
#include "meta/promotion.h"
#include "meta/shapes.h"
#include "plan/powers.h"

namespace argand::plan {

using namespace detail;

bool are_laid_out_alike(const Tensor& a, const Tensor& b) {
  if (a.size() == 1 || b.size() == 1) return a.size() == b.size();
  return itemsize(a.dtype()) == itemsize(b.dtype()) && a.shape() == b.shape() &&
         a.strides() == b.strides();
}

Program::Program(const Shape& shape, std::span<const Step> steps, std::vector<Tensor> inputs)
    : steps_(steps.begin(), steps.end()),
      has_stores_(std::ranges::count(steps, Step::store, &Step::kind) > 0),
      shape_(shape) {
  if (inputs.size() <= max_inputs) {
    for (Tensor& input : inputs) inputs_[input_count_++] = std::move(input);
    return;
  }
  for (const Tensor& input : inputs) {
    size_t stream = 0;
    while (stream < input_count_ && !are_laid_out_alike(inputs_[stream], input)) ++stream;
    if (stream == max_inputs) fail<RuntimeError>("a program has at most ", max_inputs, " layouts");
    if (stream == input_count_) inputs_[input_count_++] = input;
    streams_.push_back(static_cast<uint8_t>(stream));
  }
  many_inputs_ = std::move(inputs);
}

int Program::add(const Step& step) {
  steps_.push_back(step);
  return static_cast<int>(steps_.size()) - 1;
}

Term Program::input(const Tensor& tensor) {
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i].kind == Step::load && is_same_tensor(inputs_[steps_[i].operands[0]], tensor)) {
      return {this, static_cast<int>(i), tensor.dtype()};
    }
  }
  if (input_count_ == max_inputs)
    fail<RuntimeError>("a program has at most ", max_inputs, " inputs");
  if (input_count_ == 0) {
    shape_ = tensor.shape();
  } else if (tensor.device() != device()) {
    check_same_device(device(), tensor.device());
  } else if (tensor.shape() != shape_) {
    shape_ = meta::broadcast_shapes(shape_, tensor.shape());
  }
  if (real_dtype(tensor.dtype()) == DType::float64) floating_ = DType::float64;
  inputs_[input_count_] = tensor;
  const auto number = static_cast<int16_t>(input_count_++);
  return {this, add({.kind = Step::load, .dtype = tensor.dtype(), .operands = {number}}),
          tensor.dtype()};
}

Term Program::input(const Value& operand) {
  if (const auto* number = std::get_if<Scalar>(&operand)) return *number;
  return input(std::get<Tensor>(operand));
}

// Backends convert from a narrow dtype only to the one that it computes in.
int Program::cast(int step, DType dtype) {
  const DType from = steps_[step].dtype;
  if (from == dtype) return step;
  if (is_complex(from)) meta::check_cast(from, dtype);
  if (compute_dtype(from) != from && compute_dtype(from) != dtype)
    step = cast(step, compute_dtype(from));
  for (size_t i = step; i < steps_.size(); ++i) {
    if (steps_[i].kind == Step::cast && steps_[i].dtype == dtype && steps_[i].operands[0] == step) {
      return static_cast<int>(i);
    }
  }
  return add({.kind = Step::cast,
              .dtype = dtype,
              .operand_count = 1,
              .operands = {static_cast<int16_t>(step)}});
}

int Program::step_as(const Term& term, DType dtype) {
  if (!term.is_number()) return cast(term.step_, dtype);
  Step constant{.kind = Step::constant, .dtype = dtype};
  term.number_.write(dtype, constant.payload);
  return add(constant);
}

Term Program::convert(const Term& term, DType dtype) {
  Term converted{this, step_as(term, compute_dtype(dtype)), dtype};
  converted.number_ = term.number_;
  converted.is_constant_ = term.is_constant_;
  return converted;
}

Term Program::apply(const Operator& op, std::span<const Term> operands,
                    std::span<const double> attributes, std::optional<DType> dtype) {
  const bool is_in_formula = !dtype;
  if (!dtype) {
    meta::CommonDType common;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!op.parameters[i].is_promoted()) continue;
      operands[i].is_number() ? common.add(operands[i].number_) : common.add(operands[i].dtype_);
    }
    dtype = meta::apply_domain(*op.domain, common.result(floating_));
  }
  if (op.identity_on_real && !is_complex(*dtype) && !operands[0].is_number()) return operands[0];
  if (operands.size() == 2 && !operands[0].is_number() && operands[1].is_constant_ &&
      operands[1].number_.imag() == 0) {
    if (auto cheaper =
            simplified_power(op, operands[0], operands[1].number_.real(), *dtype, is_in_formula))
      return *cheaper;
  }
  if (op.definition) {
    Term terms[2 + max_operands];
    for (size_t i = 0; i < operands.size(); ++i) terms[2 + i] = convert(operands[i], *dtype);
    return convert(op.definition(terms, attributes.data()), meta::result_dtype(op.result, *dtype));
  }
  const DType computed = compute_dtype(*dtype);
  Step step{.kind = Step::apply,
            .dtype = meta::result_dtype(op.result, computed),
            .op = &op,
            .operand_dtype = computed};
  for (size_t i = 0; i < operands.size(); ++i) {
    const DType wanted = op.parameters[i].is_promoted() ? computed : DType::boolean;
    step.operands[step.operand_count++] = static_cast<int16_t>(step_as(operands[i], wanted));
  }
  std::ranges::copy(attributes, step.payload);
  return {this, add(step), meta::result_dtype(op.result, *dtype)};
}

void Program::finish(const Term& term, DType dtype) { drop_unused(step_as(term, dtype)); }

void Program::drop_unused(int last) {
  SmallVector<int16_t, 32> place(last + 1, -1);
  place[last] = 0;
  for (int i = last; i >= 0; --i) {
    for (int k = 0; place[i] == 0 && k < steps_[i].operand_count; ++k)
      place[steps_[i].operands[k]] = 0;
  }
  int16_t kept = 0;
  for (int i = 0; i <= last; ++i) {
    if (place[i] < 0) continue;
    for (int k = 0; k < steps_[i].operand_count; ++k)
      steps_[i].operands[k] = place[steps_[i].operands[k]];
    if (kept != i) steps_[kept] = steps_[i];
    place[i] = kept++;
  }
  while (std::ssize(steps_) > kept) steps_.pop_back();
}

Term apply(const Operator& op, std::initializer_list<Term> operands,
           std::initializer_list<double> attributes) {
  for (const Term& operand : operands) {
    if (!operand.is_number()) return operand.program()->apply(op, operands, attributes);
  }
  fail<RuntimeError>("a formula applies ", op.name, " to plain numbers only");
}

}  // namespace argand::plan
