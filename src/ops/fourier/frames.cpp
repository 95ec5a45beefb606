// Cutting signals into frames, joining them again, and the windows for them.
#include <numbers>

#include "argand/arithmetic.h"
#include "argand/settings.h"
#include "ops/arrays/arrays.h"

namespace argand::ops {

namespace {

void check_end_axis(const Tensor& x, int64_t axis, int64_t rank) {
  if (axis != 0 && axis != -1) fail<ValueError>("the axis is 0 or -1, not ", axis);
  if (x.ndim() < rank) fail<ValueError>("expected at least ", rank, " axes, but x is ", x.shape());
}

// At places `u` from -1 to 1, where the ends are `span` steps apart.
Tensor window_at(const std::string& name, const Tensor& u, double span, std::optional<double> parameter) {
  using std::numbers::pi;
  const bool takes_one = name == "kaiser" || name == "gaussian" || name == "tukey";
  if (takes_one != parameter.has_value())
    fail<ValueError>("the window '", name, "' ", takes_one ? "needs a" : "takes no", " parameter");
  const auto cosines = [&](std::initializer_list<double> weights) {
    Tensor total = zeros_like(u);
    for (double order = 0; const double weight : weights) total = total + cos(u * (pi * order++)) * weight;
    return total;
  };
  const Tensor size = abs(u);
  if (name == "boxcar") return cosines({1});
  if (name == "hann") return cosines({0.5, 0.5});
  if (name == "hamming") return cosines({0.54, 0.46});
  if (name == "blackman") return cosines({0.42, 0.5, 0.08});
  if (name == "nuttall") return cosines({0.3635819, 0.4891775, 0.1365995, 0.0106411});
  if (name == "bartlett") return 1 - size;
  if (name == "triang") return 1 - size * (span / (span + (static_cast<int64_t>(span) % 2 == 0 ? 2 : 1)));
  if (name == "cosine") return cos(u * (pi / 2 * span / (span + 1)));
  if (name == "bohman") return (1 - size) * cos(size * pi) + sin((1 - size) * pi) / pi;
  if (name == "gaussian") return exp(square(u * (span / 2 / *parameter)) / -2);
  if (name == "kaiser") {
    const Tensor peak = abs(full_like(u, *parameter)), level = peak * sqrt(1 - square(u));
    return i0e(level) / i0e(peak) * exp(level - peak);
  }
  if (name != "tukey") fail<ValueError>("there is no window '", name, "'");
  const double taper = std::min(*parameter, 1.0);
  return taper > 0 ? (1 + cos(clip((size - 1) / taper + 1, 0, 1) * pi)) / 2 : cosines({1});
}

}  // namespace

Tensor frame_composite(const Tensor& x, int64_t frame_length, int64_t hop_length, int64_t axis) {
  check_end_axis(x, axis, 1);
  const Tensor frames = windows_along(x, axis == 0 ? 0 : x.ndim() - 1, frame_length, hop_length);
  return clone(axis == 0 ? frames : matrix_transpose(frames));
}

Tensor overlap_add_composite(const Tensor& x, int64_t hop_length, int64_t axis) {
  check_end_axis(x, axis, 2);
  const int64_t first = axis == 0 ? 0 : x.ndim() - 2;
  const Tensor frames = axis == 0 ? x : matrix_transpose(x);
  const int64_t count = frames.shape()[first], size = frames.shape()[first + 1];
  if (count == 0 || hop_length < 1 || hop_length > INT32_MAX || size > INT32_MAX)
    fail<ValueError>("cannot add ", count, " frames of ", size, " at steps of ", hop_length);
  const int64_t length = checked_product(count - 1, 2 * hop_length) / 2 + size;
  const Tensor sums = _sum_windows(expand_dims(frames, {first + 1, first + 3}),
                                   meta::replace_axes(frames.shape(), first, 2, {length, 1}), first,
                                   {size, 1}, {hop_length, 1}, {1});
  return squeeze(sums, {first + 1});
}

Tensor get_window_composite(const std::string& window, int64_t win_length, bool fftbins, std::optional<DType> dtype,
                            std::optional<double> parameter, std::optional<Device> device) {
  const DType result = dtype.value_or(get_default_dtype());
  if (!is_inexact(result)) fail<TypeError>(result, " cannot hold a window");
  const Tensor steps = _iota(win_length, DType::float64, device);
  const auto span = static_cast<double>(fftbins ? win_length : win_length - 1);
  const Tensor values = window_at(window, (steps * 2 - span) / span, span, parameter);
  return win_length == 1 ? ones_like(values, result) : astype(values, result, false);
}

}  // namespace argand::ops
