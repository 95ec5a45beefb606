// Padding that repeats the tensor's own elements. Each matrix gets its margins while it is cached.
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/copy.h"
#include "generated/cpu.h"
#include "meta/layers.h"

namespace argand::cpu {
namespace {

class MarginCopier {
 public:
  MarginCopier(const Tensor& x, const Shape& margins, const std::string& mode, const Tensor& out)
      : x_(x),
        out_(out),
        margins_(margins),
        from_strides_(detail::contiguous_strides(x.shape())),
        size_(itemsize(x.dtype())),
        copies_(x.ndim()) {
    const bool reflects = mode == "reflect", wraps = mode == "circular";
    for (int64_t axis = 0; axis < x.ndim(); ++axis) {
      const int64_t before = margins[2 * axis], length = x.shape()[axis], last = length - 1;
      const auto add = [&](int64_t at) {
        const int64_t source = reflects ? last - std::abs(last - std::abs(at))
                               : wraps  ? (at % length + length) % length
                                        : std::clamp<int64_t>(at, 0, last);
        copies_[axis].push_back({before + at, before + source});
      };
      for (int64_t at = -before; at < 0; ++at) add(at);
      for (int64_t at = 0; at < margins[2 * axis + 1]; ++at) add(length + at);
    }
  }

  // Writes the part of the result that has the axes from `axis` on.
  void write(int64_t axis, char* to, const char* from) const {
    const int64_t length = x_.shape()[axis];
    const int64_t from_step = from_strides_[axis] * size_, to_step = out_.strides()[axis] * size_;
    char* middle = to + margins_[2 * axis] * to_step;
    if (axis + 2 < x_.ndim()) {
      for (int64_t i = 0; i < length; ++i)
        write(axis + 1, middle + i * to_step, from + i * from_step);
    } else {
      copy_block(middle + margins_[2 * axis + 2] * size_, {to_step, size_}, from,
                 {from_step, size_}, length, x_.shape().back(), size_);
      for (const auto [place, source] : copies_.back())
        copy_block(middle + place * size_, {0, to_step}, middle + source * size_, {0, to_step}, 1,
                   length, size_);
    }
    for (const auto [place, source] : copies_[axis])
      std::memcpy(to + place * to_step, to + source * to_step, to_step);
  }

 private:
  // A place in a margin, and the one in the middle that it repeats.
  struct Copy {
    int64_t place, source;
  };

  const Tensor &x_, &out_;
  Shape margins_, from_strides_;
  int64_t size_;
  std::vector<std::vector<Copy>> copies_;
};

}  // namespace

// A wide margin is better copied along its rows, as the composite does.
bool pad_accepts(const Tensor& x, const Shape& pad, const std::string& mode) {
  constexpr int64_t widest_margin = 16;
  return mode != "constant" && x.ndim() > 2 && x.size() > 0 && x.is_contiguous() &&
         std::ranges::all_of(pad, [](int64_t size) { return size <= widest_margin; });
}

void pad_kernel(const DeviceContext& /*context*/, const Tensor& x, const Shape& pad,
                const std::string& mode, const std::optional<std::string>& data_format,
                bool pad_from_left_axis, const Tensor& out) {
  const Shape margins = meta::pad_margins(x.shape(), pad, mode, data_format, pad_from_left_axis);
  const MarginCopier copier(x, margins, mode, out);
  // Threads share the leading axes that get no margins.
  int64_t axis = 0, parts = 1;
  while (axis + 2 < x.ndim() && out.shape()[axis] == x.shape()[axis]) parts *= x.shape()[axis++];
  const int64_t from_bytes = x.size() / parts * itemsize(x.dtype());
  const int64_t to_bytes = out.size() / parts * itemsize(x.dtype());
  detail::parallel_for(parts, (1 << 17) / to_bytes + 1, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      copier.write(axis, static_cast<char*>(out.raw_data()) + part * to_bytes,
                   static_cast<const char*>(x.raw_data()) + part * from_bytes);
    }
  });
}

}  // namespace argand::cpu
