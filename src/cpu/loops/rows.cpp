// Softmax and the places of extrema, a row at a time. A row's last vector reaches into the next
// row: those lanes are ignored when read, and what is written there is replaced in its turn.
#include "cpu/nn/row_kernels.h"
#include "cpu/simd/memory.h"
#include "math/arithmetic.h"
#include "math/exp_log.h"
#include "math/shares.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

using math::confident_share;

// The vectors that cover a row of one length. A body gets a vector's start, and `keep(x, other)`,
// which puts `other` in the lanes of x that lie beyond the row.
template <class T> class Cover {
 public:
  using C = detail::ComputeType<T>;
  using V = Vec<C>;

  explicit Cover(int64_t length)
      : last_((length - 1) / lanes * lanes),
        inside_(generate<C>([](int lane) { return lane; }) < V(length - last_)) {}

  template <class Body> ARGAND_PRIMITIVE void each(const Body& body) const {
    for (int64_t at = 0; at < last_; at += lanes) body(at, Whole());
    body(last_, Part{inside_});
  }

  // Every lane gets the body's values, joined. Two chains hide the latency of joining.
  template <class Join, class Body>
  ARGAND_PRIMITIVE V fold(const Join& join, const Body& body) const {
    V even = body(last_, Part{inside_}), odd = even;
    int64_t at = 0;
    for (; at + lanes < last_; at += 2 * lanes) {
      even = join(even, body(at, Whole()));
      odd = join(odd, body(at + lanes, Whole()));
    }
    if (at < last_) even = join(even, body(at, Whole()));
    return join_lanes(join(even, odd), join);
  }

  // The sum of the body's values. Widening each float would cost too much, so a
  // few are first added as they are; for doubles, the runs keep the error of a long sum small.
  template <class Body> ARGAND_PRIMITIVE double sum(const Body& body) const {
    constexpr int64_t run = (math::Single<C> ? 4 : 32) * lanes;
    Vec<double> total = convert<double>(body(last_, Part{inside_}));
    for (int64_t first = 0; first < last_; first += run) {
      const int64_t end = first + run < last_ ? first + run : last_;
      V partial(0);
      for (int64_t at = first; at < end; at += lanes) partial += body(at, Whole());
      total += convert<double>(partial);
    }
    return join_lanes(total, [](auto a, auto b) ARGAND_LAMBDA { return a + b; })[0];
  }

 private:
  struct Whole {
    ARGAND_PRIMITIVE V operator()(V x, V /*other*/) const { return x; }
  };
  struct Part {
    typename V::M inside;
    ARGAND_PRIMITIVE V operator()(V x, V other) const { return select(inside, x, other); }
  };

  int64_t last_;
  typename V::M inside_;
};

// How far ahead of a pass that computes to ask for memory: a row, but not much less than a page.
template <class T> size_t distance_ahead(int64_t length) {
  return length * sizeof(T) < 2048 ? 2048 : length * sizeof(T);
}

// A NaN or an infinite peak makes the total NaN, and with it the whole row.
template <class T, bool Log> void softmax(const DenseRows& rows) {
  using C = detail::ComputeType<T>;
  using V = Vec<C>;
  const int64_t length = rows.length;
  const Cover<T> cover(length);
  const size_t ahead = distance_ahead<T>(length);
  const auto* x = static_cast<const T*>(rows.in[0]);
  auto* out = static_cast<T*>(rows.out);
  auto* terms = static_cast<C*>(rows.work);
  for (int64_t left = rows.count; left > 0; --left, x += length, out += length) {
    const V peak = cover.fold([](V a, V b) ARGAND_LAMBDA { return larger(a, b); },
                              [&](int64_t at, auto keep) ARGAND_LAMBDA {
                                return keep(load(x + at), -math::infinity<V>());
                              });
    const double total = cover.sum([&](int64_t at, auto keep) ARGAND_LAMBDA {
      prefetch<lanes * sizeof(C)>(x + at, ahead);
      prefetch<lanes * sizeof(C)>(out + at, ahead);
      const V term = math::exp(keep(load(x + at) - peak, V(0)));
      if constexpr (!Log) store(terms + at, term);
      return keep(term, V(0));
    });
    const V norm(Log ? __builtin_log(total) : 1 / total);
    cover.each([&](int64_t at, auto /*keep*/) ARGAND_LAMBDA {
      store(out + at, Log ? (load(x + at) - peak) - norm : load(terms + at) * norm);
    });
  }
}

template <class T> void softmax_backward(const DenseRows& rows) {
  using V = Lane<T>;
  const int64_t length = rows.length;
  const Cover<T> cover(length);
  const size_t ahead = distance_ahead<T>(length);
  const auto* grad = static_cast<const T*>(rows.in[0]);
  const auto* shares = static_cast<const T*>(rows.in[1]);
  auto* out = static_cast<T*>(rows.out);
  for (int64_t left = rows.count; left > 0;
       --left, grad += length, shares += length, out += length) {
    V largest(0);
    const double mean = cover.sum([&](int64_t at, auto keep) ARGAND_LAMBDA {
      prefetch<sizeof(V)>(out + at, ahead);
      prefetch<sizeof(V)>(shares + at, ahead);
      const V share = load(shares + at);
      largest = larger(largest, keep(share, V(0)));
      return keep(load(grad + at) * share, V(0));
    });
    if (!math::isnan(mean) && all(largest <= V(confident_share))) {
      const V centre(mean);
      cover.each([&](int64_t at, auto /*keep*/) ARGAND_LAMBDA {
        prefetch<sizeof(V)>(grad + at, ahead);
        store(out + at, load(shares + at) * (load(grad + at) - centre));
      });
      continue;
    }
    // A constant may be taken from grad. The winner's own leaves it out of the mean.
    const V pivot(cover.sum([&](int64_t at, auto keep) ARGAND_LAMBDA {
      return keep(math::if_winner(load(shares + at), load(grad + at), V(0)), V(0));
    }));
    const V centre(cover.sum([&](int64_t at, auto keep) ARGAND_LAMBDA {
      prefetch<sizeof(V)>(grad + at, ahead);
      return keep(math::weighted_share(load(grad + at) - pivot, load(shares + at)), V(0));
    }));
    cover.each([&](int64_t at, auto /*keep*/) ARGAND_LAMBDA {
      store(out + at, math::weighted_share((load(grad + at) - pivot) - centre, load(shares + at)));
    });
  }
}

// grad - softmax(x) sum(grad). Where that sum is 0, as in a row that the loss ignores, x is not
// used.
template <class T> void log_softmax_backward(const DenseRows& rows) {
  using C = detail::ComputeType<T>;
  using V = Vec<C>;
  const int64_t length = rows.length;
  const Cover<T> cover(length);
  const size_t ahead = distance_ahead<T>(length);
  const auto* grad = static_cast<const T*>(rows.in[0]);
  const auto* x = static_cast<const T*>(rows.in[1]);
  auto* out = static_cast<T*>(rows.out);
  auto* terms = static_cast<C*>(rows.work);
  for (int64_t left = rows.count; left > 0; --left, grad += length, x += length, out += length) {
    const double seeds =
        cover.sum([&](int64_t at, auto keep) ARGAND_LAMBDA { return keep(load(grad + at), V(0)); });
    if (seeds == 0) {
      cover.each([&](int64_t at, auto /*keep*/)
                     ARGAND_LAMBDA { store(out + at, load(grad + at)); });
      continue;
    }
    const V peak = cover.fold([](V a, V b) ARGAND_LAMBDA { return larger(a, b); },
                              [&](int64_t at, auto keep) ARGAND_LAMBDA {
                                return keep(load(x + at), -math::infinity<V>());
                              });
    const double total = cover.sum([&](int64_t at, auto keep) ARGAND_LAMBDA {
      prefetch<lanes * sizeof(C)>(x + at, ahead);
      prefetch<lanes * sizeof(C)>(grad + at, ahead);
      prefetch<lanes * sizeof(C)>(out + at, ahead);
      const V term = math::exp(keep(load(x + at) - peak, V(0)));
      store(terms + at, term);
      return keep(term, V(0));
    });
    const V scale(-seeds / total);
    const auto plain = [&](int64_t at)
                           ARGAND_LAMBDA { return fma(load(terms + at), scale, load(grad + at)); };
    if (!(total < 1 / confident_share)) {
      cover.each([&](int64_t at, auto /*keep*/) ARGAND_LAMBDA { store(out + at, plain(at)); });
      continue;
    }
    // A row's gradients sum to 0.
    const V winner(-cover.sum([&](int64_t at, auto keep) ARGAND_LAMBDA {
      return keep(select(load(terms + at) < V(1), plain(at), V(0)), V(0));
    }));
    cover.each([&](int64_t at, auto /*keep*/) ARGAND_LAMBDA {
      store(out + at, select(load(terms + at) < V(1), plain(at), winner));
    });
  }
}

template <class T, bool Least> void place(const DenseRows& rows) {
  using V = Lane<T>;
  const int64_t length = rows.length;
  const Cover<T> cover(length);
  const size_t ahead = distance_ahead<T>(length);
  const V worst = Least ? math::infinity<V>() : -math::infinity<V>();
  const auto* x = static_cast<const T*>(rows.in[0]);
  auto* out = static_cast<int64_t*>(rows.out);
  for (int64_t left = rows.count; left > 0; --left, x += length) {
    const V best = cover.fold(
        [](V a, V b) ARGAND_LAMBDA { return Least ? math::minimum(a, b) : math::maximum(a, b); },
        [&](int64_t at, auto keep) ARGAND_LAMBDA {
          prefetch<sizeof(V)>(x + at, ahead);
          return keep(load(x + at), worst);
        });
    // The row holds what is sought, so the search ends before it meets the next.
    const auto first = [&](auto is_sought) ARGAND_LAMBDA {
      for (int64_t at = 0;; at += lanes) {
        if (const unsigned found = mask_bits(is_sought(load(x + at))))
          return at + __builtin_ctz(found);
      }
    };
    *out++ = math::isnan(best[0]) ? first([](V y) ARGAND_LAMBDA { return math::isnan(y); })
                                  : first([&](V y) ARGAND_LAMBDA { return y == best; });
  }
}

}  // namespace

RowKernels row_kernels(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> RowKernels {
    if constexpr (is_floating_point(dtype_of<T>) && !detail::is_float8_type<T>) {
      return {softmax<T, false>,       softmax<T, true>, softmax_backward<T>,
              log_softmax_backward<T>, place<T, false>,  place<T, true>};
    } else {
      return {};
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
