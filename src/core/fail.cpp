#include "core/fail.h"

#include <charconv>
#include <cmath>

namespace argand {

Error::Error(std::string cause) : text_(std::move(cause)) {}

const char* Error::what() const noexcept { return text_.c_str(); }

void Error::set_operator(std::string_view name) {
  text_.replace(0, cause_begin_, std::string(name) + ": ");
  cause_begin_ = name.size() + 2;
}

void Error::add_context(std::string_view name) {
  set_operator(name);
  cause_begin_ = 0;
}

namespace detail {
namespace {

template <class T> void append_number(std::string& text, T value) {
  char digits[32];
  text.append(digits, std::to_chars(digits, digits + sizeof digits, value).ptr);
}

}  // namespace

void append(std::string& text, std::string_view part) { text += part; }
void append(std::string& text, DType part) { text += to_string(part); }
void append(std::string& text, Device part) { text += to_string(part); }

void append(std::string& text, const Scalar& part) {
  if (is_unsigned(part.dtype())) return append_number(text, part.to<uint64_t>());
  if (!is_inexact(part.dtype()) && !part.is_huge_integer())
    return append_number(text, part.to<int64_t>());
  append_number(text, part.real());
  if (!is_complex(part.dtype())) return;
  if (!std::signbit(part.imag())) text += '+';
  append_number(text, part.imag());
  text += 'j';
}

void append(std::string& text, const Shape& part) {
  text += '[';
  for (size_t i = 0; i < part.size(); ++i) {
    if (i > 0) text += ", ";
    append_number(text, part[i]);
  }
  text += ']';
}

}  // namespace detail
}  // namespace argand
