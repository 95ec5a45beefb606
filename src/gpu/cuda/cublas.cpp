#include "gpu/cuda/cublas.h"

#include "argand/error.h"
#include "gpu/cuda/library.h"

namespace argand::gpu::cuda {
namespace {

void check_blas(int status, const std::string& call) {
  if (status == blas_allocation_failed) throw MemoryError(call + " found no room on the device");
  if (status != 0) throw RuntimeError(call + " failed with status " + std::to_string(status));
}

int operation(const BlasOperand& operand) {
  constexpr int operations[] = {blas_plain, blas_transposed, blas_adjoint};
  return operations[operand.form];
}

// A scale factor has the compute type, and a real one is the start of a complex one.
const void* one_for(DType dtype) {
  alignas(8) static constexpr complex64 narrow{1, 0};
  alignas(16) static constexpr complex128 wide{1, 0};
  return dtype == DType::float64 || dtype == DType::complex128 ? static_cast<const void*>(&wide)
                                                               : &narrow;
}

}  // namespace

int data_type(DType dtype) {
  switch (dtype) {
    case DType::float16: return type_float16;
    case DType::bfloat16: return type_bfloat16;
    case DType::float32: return type_float32;
    case DType::float64: return type_float64;
    case DType::complex64: return type_complex64;
    case DType::complex128: return type_complex128;
    default: throw TypeError("cuBLAS has no product of " + std::string(to_string(dtype)));
  }
}

struct Blas::Api {
  Library library;
  ARGAND_CUBLAS_FUNCTIONS(ARGAND_LOADED_FUNCTION)
};

Blas::Blas(const std::vector<int>& releases, Handle stream) {
  static const Api& api = *new Api{{"cuBLAS", "cublas", releases, "cublas", toolkit_remedy}};
  api_ = &api;
  const int status = api.cublasCreate_v2(&handle_);
  check_creation(status, {blas_not_initialized, blas_internal_error}, "cublasCreate");
  check_blas(status, "cublasCreate");
  check_blas(api.cublasSetStream_v2(handle_, stream), "cublasSetStream");
  // By default, partial sums of a split product may be added in the output's 16 bits.
  check_blas(api.cublasSetMathMode(handle_, blas_wide_reductions), "cublasSetMathMode");
}

void Blas::multiply(const BlasProduct& product) {
  const int type = data_type(product.dtype);
  const bool wide = type == type_float64 || type == type_complex128;
  alignas(16) static constexpr complex128 zero{0, 0};
  const auto& [dtype, result, batch, rows, columns, depth, a, b, out] = product;
  check_blas(
      api_->cublasGemmStridedBatchedEx(
          handle_, operation(a), operation(b), static_cast<int>(rows), static_cast<int>(columns),
          static_cast<int>(depth), one_for(dtype), a.data, type, static_cast<int>(a.leading),
          a.batch_stride, b.data, type, static_cast<int>(b.leading), b.batch_stride, &zero, out,
          data_type(result), static_cast<int>(rows), rows * columns, static_cast<int>(batch),
          wide ? blas_compute_float64 : blas_compute_float32, blas_default_algorithm),
      "cublasGemmStridedBatchedEx");
}

void Blas::substitute(const SolverCall& call) {
  const auto rows = static_cast<int>(call.rows);
  check_blas(by_dtype(call.dtype, api_->cublasStrsm_v2, api_->cublasDtrsm_v2, api_->cublasCtrsm_v2,
                      api_->cublasZtrsm_v2)(
                 handle_, blas_left, call.upper ? blas_upper : blas_lower, blas_plain,
                 call.unit ? blas_unit : blas_not_unit, rows, static_cast<int>(call.columns),
                 one_for(call.dtype), call.a, rows, call.b, rows),
             "cublas<t>trsm");
}

}  // namespace argand::gpu::cuda
