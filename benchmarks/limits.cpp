// What the processor can do at best. limits.py compiles this for the machine that it runs on.
#include <cstdint>
#include <cstring>

#ifdef __AVX__
#include <immintrin.h>
#endif

namespace {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif
using Vector = float __attribute__((vector_size(vector_bytes)));

// Enough independent sums to fill every multiplier's pipeline.
#ifdef __aarch64__
constexpr int chains = 24;
#else
constexpr int chains = 12;
#endif

// Calls body(begin, end) with each thread's share, in whole units.
template <class Body> void share(int64_t count, int64_t unit, int threads, Body body) {
  const int64_t units = count / unit;
  if (threads == 1) return body(0, units * unit);
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int i = 0; i < threads; ++i)
    body(units * i / threads * unit, units * (i + 1) / threads * unit);
}

}  // namespace

extern "C" {

// Does multiply-adds on this many bytes of registers.
void multiply_add(int64_t bytes, int threads) {
  constexpr int64_t step = int64_t{chains} * vector_bytes;
  share(bytes, step, threads, [](int64_t begin, int64_t end) {
    volatile float unknown = 0.5F;
    const Vector factor = Vector{} + unknown;
    Vector sums[chains];
#pragma GCC unroll 32
    for (Vector& sum : sums) sum = Vector{} + unknown;
    for (int64_t done = begin; done < end; done += step) {
#pragma GCC unroll 32
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
#pragma GCC unroll 32
    for (const Vector& sum : sums) unknown = sum[0] + sum[1];
  });
}

void copy_by_library(char* to, const char* from, int64_t bytes, int threads) {
  share(bytes, vector_bytes, threads,
        [=](int64_t begin, int64_t end) { std::memcpy(to + begin, from + begin, end - begin); });
}

void copy_by_loop(char* to, const char* from, int64_t bytes, int threads) {
  share(bytes, vector_bytes, threads, [=](int64_t begin, int64_t end) {
#pragma GCC unroll 4
    for (int64_t at = begin; at < end; at += vector_bytes) {
      Vector value;
      std::memcpy(&value, from + at, sizeof value);
      std::memcpy(to + at, &value, sizeof value);
    }
  });
}

// Past the caches, which is the fastest way once the data no longer fits them.
void copy_by_streaming(char* to, const char* from, int64_t bytes, int threads) {
#ifdef __AVX__
  share(bytes, 64, threads, [=](int64_t begin, int64_t end) {
#pragma GCC unroll 4
    for (int64_t at = begin; at < end; at += 32) {
      _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at),
                          _mm256_load_si256(reinterpret_cast<const __m256i*>(from + at)));
    }
    _mm_sfence();
  });
#else
  copy_by_library(to, from, bytes, threads);
#endif
}
}
