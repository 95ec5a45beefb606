// Random bits, and uniform and normal samples. Element i takes word i of the stream.
#include "core/parallel.h"
#include "cpu/loops/random_blocks.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

// Calls draw(first, count, block) for each block of the output, and rounds what that leaves.
template <class Out, class Draw> void fill_blocks(void* out, int64_t count, Draw draw) {
  detail::parallel_for(count, 16 * random_block, [&](int64_t begin, int64_t end) {
    alignas(64) detail::ComputeType<Out> block[random_block];
    for (int64_t first = begin; first < end; first += random_block) {
      const int64_t length = block_length(first, end);
      Out* to = static_cast<Out*>(out) + first;
      if constexpr (detail::is_compute_type<Out>) {
        if (length == random_block) {
          draw(first, length, to);
          continue;
        }
      }
      draw(first, length, block);
      write_rounded(block, length, to);
    }
  });
}

// The largest number under 1 that survives rounding to T.
template <class T> constexpr double below_one =
    detail::is_compute_type<T> ? 1 : 1 - detail::epsilon_of(dtype_of<T>) / 2;

}  // namespace

void fill_random_bits(RandomStream stream, uint64_t* out, int64_t count) {
  fill_blocks<uint64_t>(out, count, [=](int64_t first, int64_t length, uint64_t* block) {
    draw_bits(stream, main_sequence, first * 8, length * 8, block);
  });
}

void fill_uniform(RandomStream stream, DType dtype, void* out, int64_t count) {
  visit_real_parts(dtype, [&]<class Out>() {
    using T = detail::ComputeType<Out>;
    fill_blocks<Out>(
        out, is_complex(dtype) ? 2 * count : count, [=](int64_t first, int64_t length, T* block) {
          draw_bits(stream, main_sequence, first * sizeof(T), length * sizeof(T), block);
          for (int64_t i = 0; i < length; i += lanes) {
            const auto sample = math::sampling::uniform<Vec<T>>(math::to_bits(load(block + i)));
            store(block + i, smaller(sample, Vec<T>(below_one<Out>)));
          }
        });
  });
}

void fill_normal(RandomStream stream, DType dtype, void* out, int64_t count) {
  const int parts = is_complex(dtype) ? 2 : 1;
  visit_real_parts(dtype, [&]<class Out>() {
    using T = detail::ComputeType<Out>;
    fill_blocks<Out>(out, parts * count, [=](int64_t first, int64_t length, T* block) {
      draw_normals(stream, first, length, T{1} / parts, block);
    });
  });
}

}  // namespace argand::cpu::ARGAND_ISA
