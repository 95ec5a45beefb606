// The precompiled SIMD loops, from which programs and reductions are put together.
#pragma once

#include "argand/dtype.h"
#include "cpu/isa.h"
#include "plan/reducer.h"

namespace argand::cpu {

inline constexpr int max_lanes = 16;

struct LoopArguments {
  void* out;
  const void* in[3];
  // 1, or 0 for an operand whose first vector stands for all.
  int64_t advance[3];
  const void* attributes;
  // The output is 64-byte aligned and too large to stay cached, so it need not be read first.
  bool streams = false;
  // The operands are in a near cache already, or have been asked for.
  bool cached = false;
  // For a loop on 16-bit floats: a bit for each operand that is a float32 constant instead.
  uint8_t wide_constants = 0;
};

// `count` is a multiple of lane_count(). `out` may be one of the inputs.
using Loop = void (*)(const LoopArguments& arguments, int64_t count);

// What becomes of a number's sign. A copied one comes from the second operand.
enum class SignChange : uint8_t { kept, flipped, cleared, copied };

// totals[c] takes in data[r * stride + c], for each r < rows and c < columns.
using AccumulateLoop = void (*)(void* totals, const void* data, int64_t rows, int64_t stride,
                                int64_t columns);

// What a reduction's loop makes of each element that it reads: the value in its compute dtype, in
// float64, its _summed_square, or the first with 0 for NaN.
enum class Reading : uint8_t { computed, widened, squared, without_nan };

// out[r * stride + c] is the total of in[0 * stride + c] to in[r * stride + c]. They may be one
// array.
using ScanLoop = void (*)(void* out, const void* in, int64_t rows, int64_t stride, int64_t columns);
// The most columns in one call.
inline constexpr int64_t scan_columns = 512;

ARGAND_PER_ISA(int lane_count())
// From a compute dtype to any, or from a narrow dtype to the one that it computes in.
ARGAND_PER_ISA(Loop cast_loop(DType from, DType to))
// The loop of an operator that only moves or sets sign bits, on either kind of 16-bit float.
ARGAND_PER_ISA(Loop sign_bit_loop(SignChange change))
// `dtype` is a compute dtype, and the totals have its accumulator_dtype.
ARGAND_PER_ISA(AccumulateLoop accumulate_loop(plan::Reducer reducer, DType dtype))
// The same across the other axis: totals[r] takes in all of row r.
ARGAND_PER_ISA(AccumulateLoop fold_loop(plan::Reducer reducer, DType dtype))
// Either of those for a sum of real floats of 16 or 32 bits as they are stored, and otherwise null.
ARGAND_PER_ISA(AccumulateLoop reading_loop(DType stored, Reading reading, bool folds))
// For sums, products and maxima of inexact compute dtypes and 64-bit integers.
ARGAND_PER_ISA(ScanLoop scan_loop(plan::Reducer reducer, DType dtype))

// Generated from the schema. There is one for each compute dtype in the operator's domain, and
// cheap functions have one for the 16-bit floats; otherwise it is null.
Loop pointwise_loop(int operator_id, DType dtype);

}  // namespace argand::cpu
