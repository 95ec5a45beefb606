// The smallest pointwise calls, in which making and reading a program would be most of the work.
#include "cpu/backend.h"
#include "cpu/program/evaluator.h"
#include "meta/promotion.h"

namespace argand::cpu {

Tensor apply_directly(const detail::Operator& op, detail::Arguments arguments, bool in_place) {
  // Too few to share among threads, or to give up the interpreter's lock for.
  const int64_t most = op.costly ? 2 * block_elements : 16 * block_elements;
  const auto* first = std::get_if<Tensor>(arguments.data());
  if (op.definition || !first || first->size() > most || first->device() != Device()) return {};
  const DType dtype = first->dtype();
  if (detail::compute_dtype(dtype) != dtype || !(op.domain->computed & detail::kind_of(dtype)))
    return {};

  constexpr double no_attributes[plan::max_attributes] = {};
  LoopArguments call{nullptr, {}, {}, no_attributes};
  int64_t sizes[plan::max_operands] = {};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* x = std::get_if<Tensor>(&arguments[i]);
    if (!x || !op.parameters[i].is_promoted() || x->dtype() != dtype || x->device() != Device() ||
        !x->is_contiguous() || detail::is_claimed(*x) ||
        (x != first && x->shape() != first->shape()))
      return {};
    call.in[i] = x->raw_data();
    call.advance[i] = 1;
    sizes[i] = itemsize(dtype);
  }
  const DType result = meta::result_dtype(op.result, dtype);
  if (in_place && result != dtype) return {};
  Tensor out = in_place ? *first : detail::new_tensor(first->shape(), result);
  call.out = out.raw_data();
  call.cached = true;
  run_loop(pointwise_loop(op.id, dtype), call, out.size(), sizes, itemsize(out.dtype()));
  return out;
}

}  // namespace argand::cpu
