#include "cpu/gemm/product.h"
#include "cpu/isa.h"

namespace argand::cpu {

ARGAND_PER_ISA(const ProductKernels* paired_product_kernels())
ARGAND_PER_ISA(PairingKernels pairing_kernels())

namespace {

// Intel's processors have the instruction too, but it has not been timed on one.
bool has_fast_pair_products() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
#else
  return false;
#endif
}

}  // namespace

const ProductKernels* paired_kernels_for(const Product& product) {
  static const ProductKernels* const kernels =
      has_fast_pair_products() ? ARGAND_ACTIVE(paired_product_kernels)() : nullptr;
  const bool suits = product.a_dtype == DType::bfloat16 && product.b_dtype == DType::bfloat16 &&
                     product.rows > max_tile_rows && product.columns >= 16;
  return suits ? kernels : nullptr;
}

std::optional<Source> pair_terms(Source from, int64_t lines, int64_t depth, Buffer& buffer) {
  const bool along_depth = from.column == 2;
  if (!along_depth && from.row != 2) return std::nullopt;
  const int64_t pairs = divide_up(depth, 2);
  // An odd number of cache lines spreads the rows over the cache's sets.
  const int64_t row = round_up(4 * (along_depth ? pairs : lines), cache_line) | cache_line;
  const Target to{buffer.reserve(row * (along_depth ? lines : pairs)), 0, row, 4};
  const PairingKernels kernels = ARGAND_ACTIVE(pairing_kernels)();
  if (!(along_depth ? kernels.in_rows(from, to, lines, depth)
                    : kernels.of_rows(from.transposed(), to, depth, lines)))
    return std::nullopt;
  return (along_depth ? to : to.transposed()).as_source();
}

}  // namespace argand::cpu
