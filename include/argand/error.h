// The exceptions that Argand throws. Python raises the built-in error of the same name.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "argand/value_types.h"

namespace argand {

// what() is "operator: cause".
class ARGAND_API Error : public std::exception {
 public:
  explicit Error(std::string cause);
  const char* what() const noexcept override;

  // For Argand's own use.
  // Each operator that the error passes through names itself, so the one the user called stays.
  void set_operator(std::string_view name);
  // Names the operator whose backward formula failed, as part of the cause.
  void add_context(std::string_view name);

 private:
  std::string text_;
  size_t cause_begin_ = 0;
};

// A dtype for which the operator has no meaning.
struct ARGAND_API TypeError : Error {
  using Error::Error;
};
// A wrong shape or value.
struct ARGAND_API ValueError : Error {
  using Error::Error;
};
struct ARGAND_API IndexError : Error {
  using Error::Error;
};
// An axis out of range. In Python it is an IndexError too.
struct ARGAND_API AxisError : ValueError {
  using ValueError::ValueError;
};
struct ARGAND_API MemoryError : Error {
  using Error::Error;
};
// Misuse of autograd, or a device that is not there.
struct ARGAND_API RuntimeError : Error {
  using Error::Error;
};

namespace linalg {
// A singular or indefinite matrix, or one whose iteration did not converge.
struct ARGAND_API LinAlgError : ValueError {
  using ValueError::ValueError;
};
}  // namespace linalg

}  // namespace argand
