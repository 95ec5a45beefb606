// Gathers and scatters. They all walk the gathered shape in runs along its innermost axis.
#include <cmath>

#include "core/fail.h"
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/copy.h"
#include "cpu/moves.h"
#include "generated/cpu.h"
#include "meta/arrays.h"

namespace argand::cpu {
namespace {

constexpr int64_t grain_elements = 1 << 14;

// Turns indices into positions along an axis.
class Bounds {
 public:
  Bounds(int64_t size, int64_t axis, DType dtype)
      : size_(size), wrap_(is_unsigned(dtype) ? 0 : size), axis_(axis), dtype_(dtype) {}

  int64_t position(int64_t index) const {
    const int64_t found = index + (index >> 63 & wrap_);
    if (static_cast<uint64_t>(found) >= static_cast<uint64_t>(size_)) [[unlikely]]
      refuse(index, dtype_, axis_, size_);
    return found;
  }

 private:
  [[noreturn]] __attribute__((noinline)) static void refuse(int64_t index, DType dtype,
                                                            int64_t axis, int64_t size) {
    const Scalar given = is_unsigned(dtype) ? Scalar(static_cast<uint64_t>(index)) : Scalar(index);
    detail::fail<IndexError>("index ", given, " is out of range for axis ", axis, " of size ",
                             size);
  }

  int64_t size_, wrap_, axis_;
  DType dtype_;
};

// Offsets or strides, in elements, of the indexed tensor, the index, and the values moved.
struct Steps {
  int64_t table = 0, index = 0, values = 0;

  Steps operator+(Steps other) const {
    return {table + other.table, index + other.index, values + other.values};
  }
  Steps operator*(int64_t count) const { return {table * count, index * count, values * count}; }
  bool operator==(const Steps&) const = default;
};

struct WalkedAxis {
  int64_t size;
  Steps steps;
  // Along the indexed axis, several values may reach one element of the table.
  bool indexed;
};
using WalkedAxes = detail::SmallVector<WalkedAxis, 6>;

// `count` elements, each at `stride` times its position from its place in the table.
struct Run {
  void* table;
  const int64_t* index;
  void* values;
  Steps steps;
  int64_t count, stride;
  Bounds bounds;
};

// `count` runs, with the steps from one to the next. Those of the table and values are in bytes.
struct Runs {
  Run first;
  int64_t count;
  Steps steps;
  int64_t itemsize;
};
using RunFunction = void (*)(const Runs&);

// Flattened, since a short slice costs less than a call.
template <auto Function> __attribute__((flatten)) void each(const Runs& given) {
  // Copies, which the writes cannot alias.
  const Runs runs = given;
  Run run = runs.first;
  for (int64_t i = 0; i < runs.count; ++i) {
    run.table = static_cast<char*>(runs.first.table) + i * runs.steps.table;
    run.index = runs.first.index + i * runs.steps.index;
    run.values = static_cast<char*>(runs.first.values) + i * runs.steps.values;
    // The processor cannot foresee where a later slice lies. A wrong index does no harm here.
    if (run.steps.index == 0 && i + 16 < runs.count) {
      const uintptr_t later =
          reinterpret_cast<uintptr_t>(run.table) +
          static_cast<uintptr_t>(run.index[16 * runs.steps.index]) * run.stride * runs.itemsize;
      __builtin_prefetch(reinterpret_cast<void*>(later));  // NOLINT(performance-no-int-to-ptr)
    }
    Function(run);
  }
}

// A call of memcpy would be most of the time of a short slice.
void copy_slice(void* to, const void* from, size_t bytes) {
  if (bytes > 256) return static_cast<void>(std::memcpy(to, from, bytes));
  for (size_t done = 0; done < bytes; done += 32) {
    const size_t at = std::min(done, bytes - 32);
    std::memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, 32);
  }
}

template <class T, class Move> void for_each_pair(const Run& run, Move move) {
  T* table = static_cast<T*>(run.table);
  T* values = static_cast<T*>(run.values);
  if (run.steps.index == 0) {
    table += run.bounds.position(*run.index) * run.stride;
    for (int64_t i = 0; i < run.count; ++i)
      move(table[i * run.steps.table], values[i * run.steps.values]);
  } else if (run.steps == Steps{0, 1, 1} && run.stride == 1) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < run.count; ++i)
      move(table[run.bounds.position(run.index[i])], values[i]);
  } else {
    for (int64_t i = 0; i < run.count; ++i) {
      const int64_t position = run.bounds.position(run.index[i * run.steps.index]);
      move(table[i * run.steps.table + position * run.stride], values[i * run.steps.values]);
    }
  }
}

template <class T> T* whole_slice(const Run& run) {
  if (run.steps != Steps{1, 0, 1} || run.count * sizeof(T) < 32) return nullptr;
  return static_cast<T*>(run.table) + run.bounds.position(*run.index) * run.stride;
}

template <class T> void gather_run(const Run& run) {
  if (const T* slice = whole_slice<T>(run)) {
    copy_slice(run.values, slice, run.count * sizeof(T));
  } else {
    for_each_pair<T>(run, [](const T& entry, T& value) { value = entry; });
  }
}

template <class T> void scatter_run(const Run& run) {
  if (T* slice = whole_slice<T>(run)) {
    copy_slice(slice, run.values, run.count * sizeof(T));
  } else {
    for_each_pair<T>(run, [](T& entry, const T& value) { entry = value; });
  }
}

template <class T> void add_to(T& total, const T& value) { total += value; }
template <class T> void add_to(Complex<T>& total, const Complex<T>& value) {
  total = {total.re + value.re, total.im + value.im};
}
void add_to(bool& total, const bool& value) { total |= value; }

// Calls combine(entry, value) on each pair.
template <class T, class Combine> void combine_run(const Run& run, Combine combine) {
  T* __restrict slice = whole_slice<T>(run);
  if (!slice) return for_each_pair<T>(run, combine);
  const T* __restrict values = static_cast<const T*>(run.values);
  const int64_t count = run.count;
  // Groups of a fixed size are what the compiler vectorises at -O2.
  constexpr int64_t group = 32 / sizeof(T);
  int64_t done = 0;
  for (; done + group <= count; done += group) {
    ARGAND_INDEPENDENT
    for (int64_t i = 0; i < group; ++i) combine(slice[done + i], values[done + i]);
  }
  for (; done < count; ++done) combine(slice[done], values[done]);
}

template <class T> void add_run(const Run& run) {
  combine_run<T>(run, [](T& total, const T& value) { add_to(total, value); });
}

// add_run for a float32 table and contiguous 16-bit values, which are widened a piece at a time.
template <DType Stored> void add_widened_run(const Run& run) {
  static const MoveKernel widen = ARGAND_ACTIVE(move_kernels)(Stored).widen;
  alignas(64) float wide[512];
  Run piece = run;
  piece.values = wide;
  for (int64_t done = 0; done < run.count; done += piece.count) {
    piece.count = std::min<int64_t>(std::ssize(wide), run.count - done);
    piece.table = static_cast<float*>(run.table) + done * run.steps.table;
    piece.index = run.index + done * run.steps.index;
    widen({static_cast<const std::byte*>(run.values) + 2 * done, 0, 0, 2},
          {reinterpret_cast<std::byte*>(wide), 0, 0, 4}, {1, 1, piece.count});
    add_run<float>(piece);
  }
}

template <class T, bool Largest> void extremum_run(const Run& run) {
  combine_run<T>(run, [](T& best, const T& value) {
    const T further = Largest ? std::max(best, value) : std::min(best, value);
    best = value != value ? value : further;  // NOLINT(misc-redundant-expression): NaN
  });
}

class Walk {
 public:
  Walk(const DeviceContext& context, const Tensor& table, const Tensor& index, const Tensor& values,
       int64_t axis, int64_t span)
      : table_(table),
        values_(values),
        index_(index.dtype() == DType::int64 ? index : dense(context, index, DType::int64)),
        bounds_(meta::spanned_size(table.shape(), axis, span), axis, index.dtype()) {
    if (!find_stride(axis, span)) use_offsets(context, axis, span);
    const Shape shape = meta::gathered_shape(table.shape(), index.shape(), axis, span);
    const int64_t rank = std::ssize(shape);
    for (int64_t i = 0; i < rank; ++i) {
      const int64_t in_table = i == axis ? 0 : table.strides()[i < axis ? i : i + span - 1];
      push({shape[i],
            {in_table, meta::broadcast_stride(index_, i, rank),
             meta::broadcast_stride(values, i, rank)},
            i == axis});
    }
    if (axes_.empty()) axes_.push_back({1, {}, false});
    count_ = detail::element_count(shape);
  }

  // Threads share one axis. For a write it is not the indexed one, so each element of the table
  // gets its values from one thread and in order.
  void run(RunFunction function, bool writes_table) const {
    if (count_ == 0) return;
    size_t shared = writes_table && axes_[0].indexed ? 1 : 0;
    if (shared == axes_.size()) return descend(function, axes_, 0, origin_);
    // Cuts in the innermost axis shorten every run, so there is only one piece for each thread.
    const int64_t share = axes_[shared].size / get_num_threads() / 16 * 16;
    const int64_t least =
        shared + 1 < axes_.size() ? 1 : std::max<int64_t>(128, shared == 0 ? 0 : share);
    const int64_t grain = std::max(least, grain_elements / (count_ / axes_[shared].size));
    detail::parallel_for(axes_[shared].size, grain, [&](int64_t begin, int64_t end) {
      WalkedAxes axes = axes_;
      axes[shared].size = end - begin;
      descend(function, axes, 0, origin_ + axes[shared].steps * begin);
    });
  }

 private:
  // Whether the spanned axes are evenly spaced in memory.
  bool find_stride(int64_t axis, int64_t span) {
    int64_t covered = 1;
    for (int64_t i = axis + span; i-- > axis; covered *= table_.shape()[i]) {
      if (table_.shape()[i] == 1) continue;
      if (covered == 1) stride_ = table_.strides()[i];
      if (table_.strides()[i] != stride_ * covered) return false;
    }
    return true;
  }

  // Replaces each index by its element's offset from the lowest one.
  void use_offsets(const DeviceContext& context, int64_t axis, int64_t span) {
    int64_t reach = 0;
    for (int64_t i = axis; i < axis + span; ++i) {
      const int64_t extent = (table_.shape()[i] - 1) * table_.strides()[i];
      origin_.table += std::min<int64_t>(extent, 0);
      reach += std::abs(extent);
    }
    const Tensor given = dense(context, index_, DType::int64);
    index_ = detail::new_tensor(given.shape(), DType::int64);
    const auto* from = given.data<int64_t>();
    auto* offsets = index_.data<int64_t>();
    for (int64_t k = 0; k < given.size(); ++k) {
      int64_t position = bounds_.position(from[k]);
      int64_t offset = -origin_.table;
      for (int64_t i = axis + span - 1; i > axis; position /= table_.shape()[i--])
        offset += position % table_.shape()[i] * table_.strides()[i];
      offsets[k] = offset + position * table_.strides()[axis];
    }
    bounds_ = Bounds(reach + 1, axis, DType::int64);
    stride_ = 1;
  }

  void push(const WalkedAxis& axis) {
    if (axis.size == 1) return;
    WalkedAxis* last = axes_.empty() ? nullptr : &axes_.back();
    if (last && !last->indexed && !axis.indexed && last->steps == axis.steps * axis.size) {
      *last = {last->size * axis.size, axis.steps, false};
    } else {
      axes_.push_back(axis);
    }
  }

  void descend(RunFunction function, const WalkedAxes& axes, size_t depth, Steps at) const {
    const WalkedAxis outer = depth + 1 == axes.size() ? WalkedAxis{1, {}, false} : axes[depth];
    if (depth + 2 < axes.size()) {
      for (int64_t i = 0; i < outer.size; ++i, at = at + outer.steps)
        descend(function, axes, depth + 1, at);
      return;
    }
    const int64_t size = itemsize(table_.dtype()), value_size = itemsize(values_.dtype());
    const Run first{static_cast<char*>(table_.raw_data()) + at.table * size,
                    static_cast<const int64_t*>(index_.raw_data()) + at.index,
                    static_cast<char*>(values_.raw_data()) + at.values * value_size,
                    axes.back().steps,
                    axes.back().size,
                    stride_,
                    bounds_};
    function({first,
              outer.size,
              {outer.steps.table * size, outer.steps.index, outer.steps.values * value_size},
              size});
  }

  Tensor table_, values_, index_;
  Bounds bounds_;
  WalkedAxes axes_;
  Steps origin_;
  int64_t stride_ = 1;
  int64_t count_ = 0;
};

void copy_unless_same(const DeviceContext& context, const Tensor& x, const Tensor& out) {
  if (detail::is_same_tensor(x, out)) return;
  plan::Program program;
  program.finish(program.input(x), out.dtype());
  run_program(context, program, out);
}

}  // namespace

void gather_kernel(const DeviceContext& context, const Tensor& x, const Tensor& index, int64_t axis,
                   int64_t span, const Tensor& out) {
  // Slices that are read again and again are first brought together.
  const bool is_scattered =
      axis + span < x.ndim() && x.strides().back() > 1 && out.size() >= 2 * x.size();
  const Tensor table = is_scattered ? dense(context, x, x.dtype()) : x;
  const Walk walk(context, table, index, out, axis, span);
  visit_item_size(itemsize(x.dtype()), [&]<class T>() { walk.run(each<gather_run<T>>, false); });
}

// `out` may be x itself, with any strides.
void scatter_kernel(const DeviceContext& context, const Tensor& x, const Tensor& index,
                    const Tensor& values, int64_t axis, int64_t span, const Tensor& out) {
  copy_unless_same(context, x, out);
  const Walk walk(context, out, index, values, axis, span);
  visit_item_size(itemsize(x.dtype()), [&]<class T>() { walk.run(each<scatter_run<T>>, true); });
}

void scatter_add_kernel(const DeviceContext& context, const Tensor& x, const Tensor& index,
                        const Tensor& values, int64_t axis, int64_t span, const Tensor& out) {
  const bool is_narrow = detail::is_low_precision(x.dtype());
  const DType wide = detail::compute_dtype(x.dtype());
  const Tensor totals = is_narrow ? detail::new_tensor(x.shape(), wide) : out;
  // Where the values are few, only the elements that they reach are widened and rounded again.
  const Shape reached = meta::gathered_shape(x.shape(), index.shape(), axis, span);
  const bool is_sparse = is_narrow && detail::element_count(reached) < x.size() / 8;
  const auto move_reached = [&](const Tensor& from, const Tensor& to) {
    const Tensor found = detail::new_tensor(reached, from.dtype());
    gather_kernel(context, from, index, axis, span, found);
    scatter_kernel(context, to, index, dense(context, found, to.dtype()), axis, span, to);
  };
  is_sparse ? move_reached(x, totals) : copy_unless_same(context, x, totals);
  RunFunction function = detail::visit_dtype(x.dtype(), []<class T>() -> RunFunction {
    if constexpr (is_integer(dtype_of<T>)) {
      return each<add_run<std::make_unsigned_t<T>>>;
    } else {
      return each<add_run<detail::ComputeType<T>>>;
    }
  });
  Tensor terms = values;
  if (is_narrow && itemsize(x.dtype()) == 2 && values.ndim() > 0 && values.shape().back() >= 16 &&
      values.strides().back() == 1) {
    function = x.dtype() == DType::float16 ? each<add_widened_run<DType::float16>>
                                           : each<add_widened_run<DType::bfloat16>>;
  } else if (is_narrow) {
    terms = dense(context, values, totals.dtype());
  }
  Walk(context, totals, index, terms, axis, span).run(function, true);
  copy_unless_same(context, is_sparse ? x : totals, out);
  if (is_sparse) move_reached(totals, out);
}

void scatter_extremum_kernel(const DeviceContext& context, const Tensor& x, const Tensor& index,
                             const Tensor& values, int64_t axis, bool largest, const Tensor& out) {
  copy_unless_same(context, x, out);
  const RunFunction function = detail::visit_dtype(x.dtype(), [&]<class T>() -> RunFunction {
    if constexpr (std::is_arithmetic_v<T>)
      return largest ? each<extremum_run<T, true>> : each<extremum_run<T, false>>;
    return nullptr;
  });
  Walk(context, out, index, values, axis, 1).run(function, true);
}

void checked_index_kernel(const DeviceContext& context, const Tensor& index, int64_t size,
                          int64_t axis, const Tensor& out) {
  const Bounds bounds(size, axis, index.dtype());
  const Tensor given = dense(context, index, DType::int64);
  std::transform(given.data<int64_t>(), given.data<int64_t>() + given.size(), out.data<int64_t>(),
                 [bounds](int64_t value) { return bounds.position(value); });
}

void first_true_positions_kernel(const DeviceContext& context, const Tensor& mask,
                                 const Tensor& out) {
  const Tensor flags = dense(context, mask, DType::boolean);
  const auto* bytes = static_cast<const uint8_t*>(flags.raw_data());
  const int64_t count = flags.size();
  int64_t* next = out.data<int64_t>();
  int64_t* const end = next + out.size();
  // Every position is written and only a true one kept, so there is no branch to mispredict.
  int64_t i = 0;
  for (; i + 8 <= count && end - next >= 8; i += 8) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + i, 8);
    if (word == 0) continue;
#pragma GCC unroll 8
    for (int64_t k = 0; k < 8; ++k) {
      const bool found = bytes[i + k] != 0;
      *next = i + k;
      next += found;
    }
  }
  for (; i < count && next < end; ++i) {
    if (bytes[i] != 0) *next++ = i;
  }
  // Another thread may have changed the mask since it was counted.
  std::fill(next, end, 0);
}

}  // namespace argand::cpu
