// The passes of the Fourier transform. The first reads the caller's memory and the last writes it;
// those between work in place, on separate real and imaginary parts.
#include "cpu/loops/butterflies.h"
#include "cpu/simd/memory.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

template <class T> constexpr int width = register_bytes / sizeof(T);
// Shuffles are cheapest within 16 bytes, so lanes hold the columns out of order.
template <class T> constexpr int group = 16 / sizeof(T);

template <class T> constexpr int column_of_lane(int lane) {
  return SplitPattern<width<T>, group<T>, 0>()(lane) / 2;
}

template <class T> ARGAND_PRIMITIVE Points<T> load_parts(const T* rows, int64_t row) {
  const T* from = rows + 2 * width<T> * row;
  return {native::load<Register<T>>(from), native::load<Register<T>>(from + width<T>)};
}
template <class T> ARGAND_PRIMITIVE void store_parts(T* rows, int64_t row, Points<T> z) {
  native::store(rows + 2 * width<T> * row, z.re);
  native::store(rows + 2 * width<T> * row + width<T>, z.im);
}

template <class T> ARGAND_PRIMITIVE Points<T> load_pairs(const Complex<T>* from) {
  const auto [low, high] = load_parts(&from->re, 0);
  return {native::shuffle<width<T>>(low, high, SplitPattern<width<T>, group<T>, 0>()),
          native::shuffle<width<T>>(low, high, SplitPattern<width<T>, group<T>, 1>())};
}
template <class T> ARGAND_PRIMITIVE void store_pairs(Complex<T>* to, Points<T> z) {
  store_parts(&to->re, 0,
              {native::shuffle<width<T>>(z.re, z.im, MergePattern<width<T>, group<T>, 0>()),
               native::shuffle<width<T>>(z.re, z.im, MergePattern<width<T>, group<T>, 1>())});
}

// Scales, and conjugates for an inverse transform.
template <class T> struct Scaler {
  Register<T> re, im;

  ARGAND_PRIMITIVE explicit Scaler(Scaling<T> by)
      : re(Points<T>::all(by.factor)), im(by.inverse ? -re : re) {}
  ARGAND_PRIMITIVE Points<T> operator()(Points<T> z) const { return {z.re * re, z.im * im}; }
};

// Where a pass reads or writes row i.
template <class T> struct PartRows {
  T* rows;

  ARGAND_PRIMITIVE auto read(int64_t i) const { return load_parts(rows, i); }
  ARGAND_PRIMITIVE void write(int64_t i, Points<std::remove_const_t<T>> z) const {
    store_parts(rows, i, z);
  }
};
template <class T> struct InputRows {
  const Complex<T>* rows;
  int64_t stride;
  T sign;

  ARGAND_PRIMITIVE Points<T> read(int64_t i) const {
    const Points<T> z = load_pairs(rows + i * stride);
    return {z.re, z.im * sign};
  }
};
template <class T> struct OutputRows {
  Complex<T>* rows;
  int64_t stride;
  Scaler<T> scale;

  ARGAND_PRIMITIVE void write(int64_t i, Points<T> z) const {
    store_pairs(rows + i * stride, scale(z));
  }
};

// A pass asks for a register's worth at each point, so two cover the columns' size.
ARGAND_PRIMITIVE void read_ahead(const char*& ahead, int radix) {
  if (ahead == nullptr) return;
  ARGAND_UNROLL
  for (int at = 0; at < radix * register_bytes; at += 64) __builtin_prefetch(ahead + at, 0, 2);
  ahead += radix * register_bytes;
}

template <int Radix, class T, class Input>
ARGAND_OUTLINE void first_pass(const ColumnSteps<T>& steps, const Input& given, T* work) {
  const Input input = given;
  const FourierStage<T> stage = steps.stages[0];
  const int radix = Radix ? Radix : stage.radix;
  const int64_t count = steps.length / radix;
  const int64_t* order = steps.order;
  const auto* ahead = static_cast<const char*>(steps.ahead);
  for (int64_t j = 0; j < count; ++j, work += 2 * width<T> * radix) {
    read_ahead(ahead, radix);
    Points<T> x[Radix ? Radix : max_radix];
    each_point<Radix>(radix, [&](int i) ARGAND_LAMBDA { x[i] = input.read(order[j] + i * count); });
    butterfly<Radix>(stage, x, [&](int i, Points<T> z) ARGAND_LAMBDA { store_parts(work, i, z); });
  }
}

template <int Radix, class T, class Output>
ARGAND_OUTLINE void later_pass(FourierStage<T> stage, int64_t length, const T* work,
                               const Output& given, const char* ahead) {
  const Output output = given;
  const int radix = Radix ? Radix : stage.radix;
  const int64_t span = stage.span;
  for (int64_t start = 0; start < length; start += span * radix) {
    const Complex<T>* twiddles = stage.twiddles;
    for (int64_t row = start; row < start + span; ++row, twiddles += radix - 1) {
      read_ahead(ahead, radix);
      Points<T> x[Radix ? Radix : max_radix];
      each_point<Radix>(radix, [&](int i) ARGAND_LAMBDA {
        x[i] = load_parts(work, row + i * span);
        if (i > 0)
          x[i] = x[i] *
                 Points<T>{Points<T>::all(twiddles[i - 1].re), Points<T>::all(twiddles[i - 1].im)};
      });
      butterfly<Radix>(stage, x,
                       [&](int i, Points<T> z) ARGAND_LAMBDA { output.write(row + i * span, z); });
    }
  }
}

template <class Visitor> ARGAND_PRIMITIVE void visit_radix(int radix, const Visitor& visitor) {
  switch (radix) {
    case 1: return visitor.template operator()<1>();
    case 2: return visitor.template operator()<2>();
    case 3: return visitor.template operator()<3>();
    case 4: return visitor.template operator()<4>();
    case 5: return visitor.template operator()<5>();
    case 8: return visitor.template operator()<8>();
    default: return visitor.template operator()<0>();
  }
}

template <class T, class Input, class Output>
void transform(const ColumnSteps<T>& steps, const Input& input, const Output& output, T* work) {
  const auto* ahead = static_cast<const char*>(steps.ahead);
  if (ahead != nullptr) ahead += steps.length * register_bytes;
  const auto pass = [&](const FourierStage<T>& stage, const auto& to) {
    visit_radix(stage.radix,
                [&]<int Radix>() { later_pass<Radix>(stage, steps.length, work, to, ahead); });
    ahead = nullptr;
  };
  visit_radix(steps.stages[0].radix, [&]<int Radix>() { first_pass<Radix>(steps, input, work); });
  for (int i = 1; i + 1 < steps.stage_count; ++i) pass(steps.stages[i], PartRows<T>{work});
  pass(steps.stages[steps.stage_count - 1], output);
}

// Interleaves the low or high halves of two registers, `Unit` lanes at a time, within runs of
// `Run`.
template <int Width, int Unit, int Run, int High> struct ZipPattern {
  constexpr int operator()(int i) const {
    const int unit = i % Run / Unit;
    return unit % 2 * Width + i / Run * Run + High * Run / 2 + unit / 2 * Unit + i % Unit;
  }
};

// Transposes a square of registers: first inside each 16 bytes, then those blocks as wholes. Each
// round is a perfect shuffle of the rows that are `Unit` apart within a run.
template <class T, int Unit = 1, int Run = group<T>, int Done = 1>
ARGAND_PRIMITIVE void transpose(Register<T> (&rows)[width<T>]) {
  constexpr int size = width<T>;
  if constexpr (Done * Unit < Run) {
    Register<T> next[size];
    each_point<size>(size, [&](int i) ARGAND_LAMBDA {
      const int unit = i % Run / Unit;
      const int first = i / Run * Run + unit / 2 * Unit + i % Unit;
      const Register<T> a = rows[first], b = rows[first + Run / 2];
      next[i] = unit % 2 ? native::shuffle<size>(a, b, ZipPattern<size, Unit, Run, 1>())
                         : native::shuffle<size>(a, b, ZipPattern<size, Unit, Run, 0>());
    });
    each_point<size>(size, [&](int i) ARGAND_LAMBDA { rows[i] = next[i]; });
    transpose<T, Unit, Run, 2 * Done>(rows);
  } else if constexpr (Run < size) {
    transpose<T, Run, size>(rows);
  }
}

// Writes the transpose of the square whose rows read(row) gives, as rows of parts.
template <class T, class Read> ARGAND_PRIMITIVE void turn_square(const Read& read, T* parts) {
  constexpr int size = width<T>;
  Register<T> re[size], im[size];
  each_point<size>(size, [&](int i) ARGAND_LAMBDA {
    const Points<T> z = read(column_of_lane<T>(i));
    re[i] = z.re;
    im[i] = z.im;
  });
  const auto write = [&](Register<T>(&part)[size], T* to) ARGAND_LAMBDA {
    transpose<T>(part);
    each_point<size>(size, [&](int i) ARGAND_LAMBDA {
      native::store(to + 2 * size * column_of_lane<T>(i), part[i]);
    });
  };
  write(re, parts);
  write(im, parts + size);
}

template <class T> void columns(const ColumnSteps<T>& steps, const Complex<T>* from, Complex<T>* to,
                                int64_t stride, Scaling<T> scaling, T* work) {
  transform(steps, InputRows<T>{from, stride, T(scaling.inverse ? -1 : 1)},
            OutputRows<T>{to, stride, Scaler<T>(scaling)}, work);
}

template <class T> void first_half(const ColumnSteps<T>& steps, const Complex<T>* from,
                                   int64_t stride, bool inverse, const T* twiddles, T* middle,
                                   int64_t square_stride, T* work) {
  constexpr int size = width<T>;
  transform(steps, InputRows<T>{from, stride, T(inverse ? -1 : 1)}, PartRows<T>{work}, work);
  const int64_t last = steps.length - size;
  for (int64_t next = 0; next < last + size; next += size, middle += 2 * size * square_stride) {
    const int64_t start = next < last ? next : last;
    turn_square<T>(
        [&](int row) ARGAND_LAMBDA {
          return load_parts(work, start + row) * load_parts(twiddles, start + row);
        },
        middle);
  }
}

template <class T> void second_half(const ColumnSteps<T>& steps, const T* middle, Complex<T>* to,
                                    int64_t stride, Scaling<T> scaling, T* work) {
  transform(steps, PartRows<const T>{middle}, OutputRows<T>{to, stride, Scaler<T>(scaling)}, work);
}

// Moves `length` points of each of `width` rows to or from the rows of `parts`, a square at a time.
template <class T>
void rows_to_parts(const Complex<T>* from, int64_t stride, int64_t length, T sign, T* parts) {
  constexpr int size = width<T>;
  const int64_t last = length - size;
  for (int64_t next = 0; next < length; next += size) {
    const int64_t start = next < last ? next : last;
    const InputRows<T> input{from + start, stride, sign};
    turn_square<T>([&](int row) ARGAND_LAMBDA { return input.read(row); },
                   parts + 2 * size * start);
  }
}
template <class T> void parts_to_rows(const T* parts, int64_t length, OutputRows<T> output) {
  constexpr int size = width<T>;
  const int64_t last = length - size;
  Complex<T>* const to = output.rows;
  for (int64_t next = 0; next < length; next += size) {
    const int64_t start = next < last ? next : last;
    alignas(64) T square[2 * size * size];
    turn_square<T>([&](int row) ARGAND_LAMBDA { return load_parts(parts, start + row); }, square);
    output.rows = to + start;
    for (int row = 0; row < size; ++row) output.write(row, load_parts(square, row));
  }
}

template <class T> void rows(const ColumnSteps<T>& steps, const Complex<T>* from,
                             int64_t from_stride, Complex<T>* to, int64_t to_stride,
                             Scaling<T> scaling, T* work) {
  T* turned = work + 2 * width<T> * steps.length;
  rows_to_parts(from, from_stride, steps.length, T(scaling.inverse ? -1 : 1), turned);
  transform(steps, PartRows<const T>{turned}, PartRows<T>{work}, work);
  parts_to_rows(work, steps.length, OutputRows<T>{to, to_stride, Scaler<T>(scaling)});
}

// Reversing the lanes reverses the columns, whose order is symmetric.
template <class T> ARGAND_PRIMITIVE Points<T> mirrored(Points<T> z) {
  const auto backwards = [](int i) { return width<T> - 1 - i; };
  return conjugate(Points<T>{native::shuffle<width<T>>(z.re, z.re, backwards),
                             native::shuffle<width<T>>(z.im, z.im, backwards)});
}

template <class T> void untangle(const Complex<T>* from, Complex<T>* to, int64_t half,
                                 const Complex<T>* turns, Scaling<T> scaling) {
  constexpr int size = width<T>;
  const T sign = scaling.inverse ? -1 : 1;
  const T factor = scaling.factor;
  int64_t k = 1;
  // The last two vectors may share the middle term, which is its own mirror image.
  for (; 2 * (k + size - 1) <= half; k += size) {
    const int64_t mirror = half - k - (size - 1);
    // The next row's terms.
    prefetch<4 * register_bytes>(to + half + 2 * k, 0);
    const Points<T> a = load_pairs(from + k), b = mirrored(load_pairs(from + mirror));
    const Points<T> turn = load_pairs(turns + k);
    const Points<T> turned = (a - b) * Points<T>{turn.re, turn.im * sign};
    store_pairs(to + k, (a + b + turned) * factor);
    store_pairs(to + mirror, mirrored((a + b - turned) * factor));
  }
  for (; 2 * k <= half; ++k) {
    const Complex<T> a = from[k], b = from[half - k], turn{turns[k].re, turns[k].im * sign};
    const Complex<T> sum{a.re + b.re, a.im - b.im}, gap{a.re - b.re, a.im + b.im};
    const Complex<T> turned{gap.re * turn.re - gap.im * turn.im,
                            gap.re * turn.im + gap.im * turn.re};
    to[k] = {(sum.re + turned.re) * factor, (sum.im + turned.im) * factor};
    to[half - k] = {(sum.re - turned.re) * factor, (turned.im - sum.im) * factor};
  }
}

template <class T> void multiply(const Complex<T>* from, bool conjugate, const Complex<T>* by,
                                 Complex<T>* to, int64_t count, Scaling<T> scaling) {
  const InputRows<T> input{from, 1, T(conjugate ? -1 : 1)};
  const OutputRows<T> output{to, 1, Scaler<T>(scaling)};
  int64_t i = 0;
  for (; i + width<T> <= count; i += width<T>) output.write(i, input.read(i) * load_pairs(by + i));
  for (; i < count; ++i) {
    const Complex<T> z{from[i].re, from[i].im * input.sign};
    to[i] = {(z.re * by[i].re - z.im * by[i].im) * output.scale.re[0],
             (z.re * by[i].im + z.im * by[i].re) * output.scale.im[0]};
  }
}

template <class T>
constexpr FourierKernels<T> kernels{width<T>,      column_of_lane<T>, columns<T>,  rows<T>,
                                    first_half<T>, second_half<T>,    untangle<T>, multiply<T>};

}  // namespace

const FourierKernels<float>& float_fourier_kernels() { return kernels<float>; }
const FourierKernels<double>& double_fourier_kernels() { return kernels<double>; }

}  // namespace argand::cpu::ARGAND_ISA
