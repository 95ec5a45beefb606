#include "core/fail.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>

namespace argand {

Error::Error(std::string cause) : text_(std::move(cause)) {
  // Quoted input may hold a null, at which what() would end.
  std::ranges::replace(text_, '\0', '?');
}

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

void rethrow_as(std::string_view name) {
  const auto lacking = [&] {
    MemoryError error("its working memory cannot be allocated");
    error.set_operator(name);
    return error;
  };
  try {
    throw;
  } catch (Error& error) {
    error.set_operator(name);
    throw;
  } catch (const std::bad_alloc&) {
    throw lacking();
  } catch (const std::length_error&) {
    throw lacking();
  }
}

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
