// The short-time Fourier transform and its inverse.
#include <cmath>
#include <numeric>

#include "argand/arithmetic.h"
#include "ops/arrays/arrays.h"
#include "ops/flags.h"
#include "ops/ranges.h"

namespace argand::ops {
namespace {

// How a signal is cut into frames.
struct Framing {
  int64_t size;
  int64_t hop;
  // Of the frame's size.
  Tensor window;

  // The place in the signal of every point of every frame, one frame after another. With a `run`
  // that divides the size and the hop, it counts runs of that many points.
  Tensor positions(int64_t frames, int64_t run = 1) const {
    const auto up_to = [&](int64_t count) {
      return arange(count, std::nullopt, 1, DType::int64, window.device());
    };
    return flattened(laid_along(up_to(frames), 0, 2) * (hop / run) + up_to(size / run));
  }
};

Shape with_last(const Tensor& x, int64_t replaced, const Shape& sizes) {
  return meta::replace_axes(x.shape(), x.ndim() - replaced, replaced, sizes);
}

Tensor zero_padded(const Tensor& x, int64_t before, int64_t after) {
  if (before == 0 && after == 0) return x;
  const auto padding = [&](int64_t size) {
    return zeros(with_last(x, 1, {size}), x.dtype(), x.device());
  };
  return concat({padding(before), x, padding(after)}, -1);
}

Tensor mirror_padded(const Tensor& x, int64_t margin) {
  const int64_t length = x.shape().back();
  if (margin >= length) {
    fail<ValueError>("reflecting ", margin, " points needs a longer signal, but x is ", x.shape());
  }
  const auto mirrored = [&](int64_t start) {
    return flip(narrowed(x, x.ndim() - 1, start, start + margin), Shape{-1});
  };
  return concat({mirrored(1), x, mirrored(length - 1 - margin)}, -1);
}

Framing framing_of(const Tensor& x, int64_t n_fft, std::optional<int64_t> hop_length,
                   std::optional<int64_t> win_length, const std::optional<Tensor>& window) {
  if (n_fft < 1) fail<ValueError>("n_fft must be positive, but is ", n_fft);
  const int64_t hop = hop_length.value_or(n_fft / 4);
  if (hop < 1)
    fail<ValueError>("hop_length, n_fft // 4 by default, must be positive, but is ", hop);
  const int64_t width = win_length.value_or(n_fft);
  if (width < 1 || width > n_fft)
    fail<ValueError>("win_length must be in [1, ", n_fft, "], but is ", width);
  if (window && window->shape() != Shape{width})
    fail<ValueError>("the window must have win_length = ", width, " points, but is ",
                     window->shape());
  const Tensor weights =
      window ? *window : ones({width}, detail::real_dtype(x.dtype()), x.device());
  const int64_t before = (n_fft - width) / 2;
  return {n_fft, hop, zero_padded(weights, before, n_fft - width - before)};
}

// Sums frames, which are [..., frames, points], into a signal of the given length.
Tensor overlap_add(const Tensor& frames, const Tensor& positions, int64_t length) {
  return index_add(zeros(with_last(frames, 2, {length}), frames.dtype(), frames.device()),
                   positions, frames.ndim() - 2,
                   reshaped(frames, with_last(frames, 2, {positions.size()})));
}

void check_covered(const Tensor& envelope) {
  if (envelope.size() == 0) return;
  // Against the largest, so that the window's scale does not matter. NaN passes, and spreads.
  const Tensor uncovered = less_equal(envelope, max(envelope) * 1e-22);
  if (!rarely(any(uncovered))) return;
  fail<ValueError>(
      "the windows leave point ", greatest_element(argmax(uncovered)),
      " uncovered, so it cannot be recovered; use a shorter hop_length or center=True");
}

}  // namespace

Tensor stft_composite(const Tensor& x, int64_t n_fft, std::optional<int64_t> hop_length,
                      std::optional<int64_t> win_length, const std::optional<Tensor>& window,
                      bool center, const std::string& pad_mode, bool normalized,
                      std::optional<bool> onesided) {
  if (x.ndim() == 0) fail<ValueError>("x needs an axis of time, but is ", x.shape());
  if (pad_mode != "reflect" && pad_mode != "constant")
    fail<ValueError>("pad_mode must be 'reflect' or 'constant', but is '", pad_mode, "'");
  const bool halved = onesided.value_or(!is_complex(x.dtype()));
  if (halved && is_complex(x.dtype()))
    fail<ValueError>("onesided needs a real signal and window, but they make ", x.dtype());
  const Framing framing = framing_of(x, n_fft, hop_length, win_length, window);
  const int64_t margin = center ? n_fft / 2 : 0;
  const Tensor padded = margin > 0 && pad_mode == "reflect" ? mirror_padded(x, margin)
                                                            : zero_padded(x, margin, margin);
  if (padded.shape().back() < n_fft)
    fail<ValueError>("n_fft is ", n_fft, ", which is longer than the signal: x is ", x.shape());
  const int64_t count = 1 + (padded.shape().back() - n_fft) / framing.hop;
  // Frames begin and end between runs, so whole runs are gathered.
  const int64_t common = std::gcd(n_fft, framing.hop), run = common >= 8 ? common : 1;
  const int64_t runs = padded.shape().back() / run, last = x.ndim() - 1;
  const Tensor used =
      runs * run == padded.shape().back() ? padded : narrowed(padded, last, 0, runs * run);
  Tensor frames = reshaped(
      take(reshaped(used, with_last(x, 1, {runs, run})), framing.positions(count, run), last),
      with_last(x, 1, {count, n_fft}));
  if (window || win_length) frames = frames * framing.window;
  const std::string norm = normalized ? "ortho" : "backward";
  return matrix_transpose(halved ? fft::rfft(frames, n_fft, -1, norm)
                                 : fft::fft(frames, n_fft, -1, norm));
}

Tensor istft_composite(const Tensor& x, int64_t n_fft, std::optional<int64_t> hop_length,
                       std::optional<int64_t> win_length, const std::optional<Tensor>& window,
                       bool center, bool normalized, bool onesided, std::optional<int64_t> length,
                       bool return_complex) {
  const Framing framing = framing_of(x, n_fft, hop_length, win_length, window);
  const int64_t frequencies = onesided ? n_fft / 2 + 1 : n_fft;
  if (x.ndim() < 2 || x.shape()[x.ndim() - 2] != frequencies || x.shape().back() == 0) {
    fail<ValueError>("expected [..., ", frequencies, ", frames] with at least one frame, but x is ",
                     x.shape());
  }
  if (onesided && return_complex) fail<ValueError>("return_complex needs onesided=False");
  if (length && *length < 0) fail<ValueError>("length must not be negative, but is ", *length);
  // Promotion has made a real window complex, so only its values can tell.
  const Tensor weights = return_complex ? framing.window : real(framing.window);
  if (window && !return_complex && is_complex(window->dtype()) && rarely(any(imag(*window))))
    fail<ValueError>("a complex window needs return_complex=True");

  const std::string norm = normalized ? "ortho" : "backward";
  const Tensor spectra = matrix_transpose(x);
  Tensor frames =
      onesided ? fft::irfft(spectra, n_fft, -1, norm) : fft::ifft(spectra, n_fft, -1, norm);
  if (!return_complex) frames = real(frames);

  const int64_t count = x.shape().back();
  // The first product is the larger, so the sum cannot overflow.
  checked_product(count, std::max(framing.hop, n_fft));
  const int64_t whole = (count - 1) * framing.hop + n_fft;
  const int64_t start = center ? n_fft / 2 : 0;
  const int64_t wanted = length.value_or(whole - 2 * start);
  const int64_t kept = std::min(wanted, whole - start);
  const Tensor positions = framing.positions(count);
  const auto assembled = [&](const Tensor& parts) {
    return narrowed(overlap_add(parts, positions, whole), parts.ndim() - 2, start, start + kept);
  };
  // The window is brought near 1 before it is squared. The limit keeps its reciprocal in range.
  const double limit = -std::log2(normal_range(weights.dtype()).low) - 6;
  const Tensor exponent = -maximum(largest_exponent(weights, std::nullopt), -limit);
  const Tensor unit = _ldexp(weights, exponent);
  const Tensor envelope = assembled(broadcast_to(real(unit * conj(unit)), {count, n_fft}));
  check_covered(envelope);
  return zero_padded(assembled(frames * conj(_ldexp(unit, exponent))) / envelope, 0, wanted - kept);
}

}  // namespace argand::ops
