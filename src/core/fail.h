// Throwing errors whose messages show shapes, dtypes and values.
#pragma once

#include <string>

#include "argand/error.h"
#include "argand/tensor.h"
#include "core/float_mode.h"

namespace argand::detail {

void append(std::string& text, std::string_view part);
void append(std::string& text, const Scalar& part);
void append(std::string& text, const Shape& part);
void append(std::string& text, DType part);
void append(std::string& text, Device part);
inline void append(std::string& text, const char* part) { text += part; }

// The dispatcher puts the operator's name in front.
template <class Kind, class... Parts>
[[noreturn]] __attribute__((noinline, cold)) void fail(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  throw Kind(std::move(text));
}

// Throws the exception being handled again, with the name in front if it is Argand's. The standard
// library's lack of memory becomes a MemoryError.
[[noreturn]] void rethrow_as(std::string_view name);

// Runs `body` in the standard floating-point mode, and names `name` in any error from it.
template <class Body> decltype(auto) as_operator(std::string_view name, const Body& body) {
  const StandardFloatMode standard;
  try {
    return body();
  } catch (const std::exception&) {
    rethrow_as(name);
  }
}

}  // namespace argand::detail
