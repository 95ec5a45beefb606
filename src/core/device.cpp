#include "argand/device.h"

#include <charconv>

#include "core/fail.h"

namespace argand {

Device parse_device(std::string_view text) {
  if (text == "cpu") return {};
  const std::string_view name = text.substr(0, text.find(':'));
  Device device{Backend::cuda, 0};
  bool valid = name == "cuda" || name == "gpu";
  if (valid && name.size() < text.size()) {
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + name.size() + 1, end, device.index);
    valid = parsed.ec == std::errc() && parsed.ptr == end;
  }
  if (!valid)
    detail::fail<ValueError>("'", text, "' is not a device; use 'cpu', 'cuda' or 'cuda:1'");
  return device;
}

std::string to_string(Device device) {
  return device.backend == Backend::cpu ? "cpu" : "cuda:" + std::to_string(device.index);
}

}  // namespace argand
