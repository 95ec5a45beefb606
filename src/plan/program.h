// Program: a short straight-line list of pointwise steps over broadcast inputs. An eager operator
// is a program of one step, and a backward formula one of a few. It says nothing about devices.
#pragma once

#include <array>

#include "argand/settings.h"
#include "core/operator.h"

namespace argand::plan {

// The most layouts that a program's tensors may have, and so the most inputs that a formula takes.
inline constexpr int max_inputs = 7;
inline constexpr int max_operands = 3;
inline constexpr int max_attributes = 2;

struct Step {
  enum Kind : uint8_t { load, constant, cast, apply, store };

  Kind kind;
  // No operator is applied to a dtype that is not computed in. A cast to its own dtype does
  // nothing.
  DType dtype;
  uint8_t operand_count = 0;
  // Earlier steps. For a load the first is the tensor's number, and for a store the second.
  int16_t operands[max_operands] = {};
  const detail::Operator* op = nullptr;
  DType operand_dtype = DType::boolean;
  // An operator's attributes, or the bytes of a constant.
  double payload[max_attributes] = {};
};

class Program;

// A value inside a program being built, or a plain number that has no dtype yet.
class Term {
 public:
  Term() = default;
  template <std::convertible_to<Scalar> T> Term(T number) : is_constant_(true), number_(number) {}

  bool is_number() const { return program_ == nullptr; }
  // The dtype that promotion sees. The step itself may hold the value more widely.
  DType dtype() const { return dtype_; }
  Program* program() const { return program_; }
  bool is_same_step(const Term& other) const {
    return program_ && program_ == other.program_ && step_ == other.step_;
  }

 private:
  friend class Program;
  Term(Program* program, int step, DType dtype) : program_(program), step_(step), dtype_(dtype) {}

  Program* program_ = nullptr;
  int step_ = 0;
  DType dtype_ = DType::boolean;
  // Whether it is a plain number, or one that has been given a dtype.
  bool is_constant_ = false;
  Scalar number_;
};

class Program {
 public:
  Program() = default;
  // A finished program, which may also store values on the way to its result. The tensors that it
  // stores to count among its inputs, and have its shape.
  Program(const Shape& shape, std::span<const Step> steps, std::vector<Tensor> inputs);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  // Throws ValueError if the shape does not broadcast with the earlier inputs'.
  Term input(const Tensor& tensor);
  // A tensor becomes an input, and a number stays one.
  Term input(const detail::Value& operand);
  // The term as `dtype`, held in the type that `dtype` computes in: nothing is rounded to 16 bits.
  Term convert(const Term& term, DType dtype);
  // Applies a pointwise operator, computing in `dtype` or else in the operands' common dtype.
  Term apply(const detail::Operator& op, std::span<const Term> operands,
             std::span<const double> attributes, std::optional<DType> dtype = std::nullopt);
  // Makes the term, rounded to `dtype`, the last step, and drops the steps that it does not need.
  void finish(const Term& term, DType dtype);

  std::span<const Step> steps() const { return steps_; }
  std::span<const Tensor> inputs() const { return many_inputs_.empty() ? layouts() : many_inputs_; }
  // A kernel keeps one offset, a stream, for all inputs that are laid out alike. This has an input
  // for each stream.
  std::span<const Tensor> layouts() const { return {inputs_.data(), input_count_}; }
  int stream_of(int input) const { return streams_.empty() ? input : streams_[input]; }
  bool has_stores() const { return has_stores_; }
  const Shape& shape() const { return shape_; }
  Device device() const { return input_count_ > 0 ? inputs_[0].device() : get_device(); }

  // What the backend's `prepare` has made of the steps. It holds for any memory in these layouts.
  std::shared_ptr<const void> prepared;

 private:
  int add(const Step& step);
  int cast(int step, DType dtype);
  int step_as(const Term& term, DType dtype);
  bool is_missing_part(const detail::Operator& op, const Term& x) const;
  void drop_unused(int last);

  detail::SmallVector<Step, 8> steps_;
  std::array<Tensor, max_inputs> inputs_;
  size_t input_count_ = 0;
  // Both are empty unless there are more than max_inputs inputs.
  std::vector<Tensor> many_inputs_;
  std::vector<uint8_t> streams_;
  bool has_stores_ = false;
  Shape shape_;
  // What an operator whose operands are all plain floats computes in.
  DType floating_ = DType::float32;
};

// Whether two inputs can share a stream.
bool are_laid_out_alike(const Tensor& a, const Tensor& b);

// Applies the operator in the program that its operands belong to.
Term apply(const detail::Operator& op, std::initializer_list<Term> operands,
           std::initializer_list<double> attributes = {});

}  // namespace argand::plan
