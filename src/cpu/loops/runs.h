// Passes over runs of contiguous elements that touch no memory beyond them.
#pragma once

#include "cpu/simd/memory.h"

namespace argand::cpu::ARGAND_ISA {

// A body gets a place, whose `get(array)` and `put(array, x)` read and write the vector there. The
// last vector of a run overlaps the one before, so an output must not be an input, unless what is
// added to it has gone through `keep(x)`: that gives 0 in the lanes that an earlier vector had.
template <class C> class Runs {
 public:
  using V = Vec<C>;

  struct Whole {
    int64_t at;

    template <class T> ARGAND_PRIMITIVE Lane<T> get(const T* array) const {
      return load(array + at);
    }
    template <class T> ARGAND_PRIMITIVE void put(T* array, Lane<T> x) const {
      store(array + at, x);
    }
    ARGAND_PRIMITIVE V keep(V x) const { return x; }
  };

  // A run shorter than a vector is padded with its first element.
  struct Last {
    int64_t at, length;
    typename V::M fresh;

    template <class T> ARGAND_PRIMITIVE Lane<T> get(const T* array) const {
      if (length >= lanes) [[likely]]
        return load(array + at);
      T padded[lanes];
      pad(padded, array + at, length);
      return load(padded);
    }
    template <class T> ARGAND_PRIMITIVE void put(T* array, Lane<T> x) const {
      if (length >= lanes) [[likely]]
        return store(array + at, x);
      T padded[lanes];
      store(padded, x);
      __builtin_memcpy(array + at, padded, length * sizeof(T));
    }
    ARGAND_PRIMITIVE V keep(V x) const { return select(fresh, x, V(0)); }
  };

  explicit Runs(int64_t length, int64_t count = 1, int64_t stride = 0)
      : length_(length), count_(count), stride_(stride), whole_(length / lanes * lanes) {
    const V lane = generate<C>([](int i) { return i; });
    fresh_ = length < lanes ? lane < V(length) : lane >= V(lanes - length % lanes);
  }

  template <class Body> ARGAND_PRIMITIVE void each(const Body& body) const {
    for (int64_t run = 0, start = 0; run < count_; ++run, start += stride_) {
      for (int64_t at = start; at < start + whole_; at += lanes) body(Whole{at});
      if (whole_ < length_) body(last(start));
    }
  }

  // The body adds to each of `Count` vectors, whose totals are given. Widening each float would
  // cost too much, so a few are first added as they are; that also keeps the error of a long sum
  // small.
  template <int Count, class Body>
  ARGAND_PRIMITIVE void sum(double (&totals)[Count], const Body& body) const {
    constexpr int64_t few = 8 * lanes;
    Vec<double> wide[Count];
    for (Vec<double>& each : wide) each = Vec<double>(0);
    for (int64_t run = 0, start = 0; run < count_; ++run, start += stride_) {
      for (int64_t first = 0; first < length_; first += few) {
        V partial[Count];
        for (V& each : partial) each = V(0);
        if (first + few <= length_) {
          for (int64_t at = 0; at < few; at += lanes) body(Whole{start + first + at}, partial);
        } else {
          for (int64_t at = first; at < whole_; at += lanes) body(Whole{start + at}, partial);
          if (whole_ < length_) body(last(start), partial);
        }
        ARGAND_UNROLL
        for (int i = 0; i < Count; ++i) wide[i] += convert<double>(partial[i]);
      }
    }
    ARGAND_UNROLL
    for (int i = 0; i < Count; ++i)
      totals[i] = join_lanes(wide[i], [](auto a, auto b) ARGAND_LAMBDA { return a + b; })[0];
  }

  // The largest of the body's values, which may pass over a NaN.
  template <class Body> ARGAND_PRIMITIVE C largest(const Body& body) const {
    V even = body(last(0)), odd = even;
    each([&](auto place) ARGAND_LAMBDA {
      // Two chains hide the latency.
      const V next = larger(even, body(place));
      even = odd;
      odd = next;
    });
    return join_lanes(larger(even, odd), [](V a, V b) ARGAND_LAMBDA { return larger(a, b); })[0];
  }

 private:
  template <class T> static ARGAND_OUTLINE void pad(T* padded, const T* from, int64_t length) {
    for (int i = 0; i < lanes; ++i) padded[i] = from[i < length ? i : 0];
  }

  ARGAND_PRIMITIVE Last last(int64_t start) const {
    return {length_ < lanes ? start : start + length_ - lanes, length_, fresh_};
  }

  int64_t length_, count_, stride_, whole_;
  typename V::M fresh_;
};

}  // namespace argand::cpu::ARGAND_ISA
