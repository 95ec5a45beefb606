#include "gpu/cuda/cusolver.h"

#include "argand/error.h"
#include "core/dtype_traits.h"
#include "gpu/cuda/cublas.h"
#include "gpu/cuda/library.h"

namespace argand::gpu::cuda {

struct Solver::Api {
  Library library;
  ARGAND_CUSOLVER_FUNCTIONS(ARGAND_LOADED_FUNCTION)
};

namespace {

void check(int status) {
  if (status == solver_allocation_failed) throw MemoryError("cuSOLVER found no room on the device");
  if (status != 0) throw RuntimeError("cuSOLVER failed with status " + std::to_string(status));
}

// Only CUDA 12.6 and later have it, so the other calls do not ask for it.
struct EigenApi {
  const Library& library;
  ARGAND_CUSOLVER_EIGEN_FUNCTIONS(ARGAND_LOADED_FUNCTION)
};

int job_for(const SolverCall& call) { return call.vectors ? solver_vectors : solver_no_vectors; }
signed char svd_job(const SolverCall& call) {
  return static_cast<signed char>(call.vectors ? "SA"[call.full] : 'N');
}

}  // namespace

Solver::Solver(const std::vector<int>& releases, Handle stream, std::function<void()> wait)
    : wait_(std::move(wait)) {
  static const Api& api =
      *new Api{{"cuSOLVER", "cusolver", one_behind(releases), "cusolver", toolkit_remedy}};
  api_ = &api;
  const int status = api.cusolverDnCreate(&handle_);
  check_creation(status, {solver_not_initialized, solver_internal_error}, "cusolverDnCreate");
  check(status);
  check(api.cusolverDnSetStream(handle_, stream));
  check(api.cusolverDnCreateParams(&options_));
}

Solver::Sizes Solver::sizes_for(const SolverCall& call) {
  const Api& api = *api_;
  const int type = data_type(call.dtype), real = data_type(detail::real_dtype(call.dtype));
  const int64_t m = call.rows, n = call.columns;
  Sizes sizes;
  const auto ask = [&](auto function, auto... arguments) {
    check(function(handle_, options_, arguments..., type, &sizes.device, &sizes.host));
  };
  switch (call.kind) {
    case SolverCall::lu: ask(api.cusolverDnXgetrf_bufferSize, m, n, type, call.a, m); break;
    case SolverCall::cholesky:
      ask(api.cusolverDnXpotrf_bufferSize, blas_lower, n, type, call.a, n);
      break;
    case SolverCall::reflect:
      ask(api.cusolverDnXgeqrf_bufferSize, m, n, type, call.a, m, type, call.list);
      break;
    case SolverCall::eigh:
      ask(api.cusolverDnXsyevd_bufferSize, job_for(call), blas_lower, n, type, call.a, n, real,
          call.list);
      break;
    case SolverCall::eig:
      ask(EigenApi{api.library}.cusolverDnXgeev_bufferSize, solver_no_vectors, job_for(call), n,
          type, call.a, n, type, call.list, type, nullptr, n, type, call.b, n);
      break;
    case SolverCall::svd:
      ask(api.cusolverDnXgesvd_bufferSize, svd_job(call), svd_job(call), m, n, type, call.a, m,
          real, call.list, type, call.b, m, type, call.c, n);
      break;
    case SolverCall::expand: {
      int elements = 0;
      check(by_dtype(call.dtype, api.cusolverDnSorgqr_bufferSize, api.cusolverDnDorgqr_bufferSize,
                     api.cusolverDnCungqr_bufferSize, api.cusolverDnZungqr_bufferSize)(
          handle_, int(m), int(n), int(call.reflectors), call.a, int(m), call.list, &elements));
      sizes.device = elements * itemsize(call.dtype);
      break;
    }
    default: break;
  }
  return sizes;
}

size_t Solver::work_bytes(const SolverCall& call) { return sizes_for(call).device; }

void Solver::solve(const SolverCall& call, void* work) {
  const Api& api = *api_;
  const int type = data_type(call.dtype), real = data_type(detail::real_dtype(call.dtype));
  const int64_t m = call.rows, n = call.columns;
  const Sizes sizes = sizes_for(call);
  std::vector<char> host(sizes.host);
  auto* pivots = static_cast<int64_t*>(call.list);
  const auto run = [&](auto function, auto... arguments) {
    check(function(handle_, options_, arguments..., type, work, sizes.device, host.data(),
                   sizes.host, call.info));
  };
  switch (call.kind) {
    case SolverCall::lu: run(api.cusolverDnXgetrf, m, n, type, call.a, m, pivots); break;
    case SolverCall::cholesky: run(api.cusolverDnXpotrf, blas_lower, n, type, call.a, n); break;
    case SolverCall::reflect:
      run(api.cusolverDnXgeqrf, m, n, type, call.a, m, type, call.list);
      break;
    case SolverCall::eigh:
      run(api.cusolverDnXsyevd, job_for(call), blas_lower, n, type, call.a, n, real, call.list);
      break;
    case SolverCall::eig:
      run(EigenApi{api.library}.cusolverDnXgeev, solver_no_vectors, job_for(call), n, type, call.a,
          n, type, call.list, type, nullptr, n, type, call.b, n);
      break;
    case SolverCall::svd:
      run(api.cusolverDnXgesvd, svd_job(call), svd_job(call), m, n, type, call.a, m, real,
          call.list, type, call.b, m, type, call.c, n);
      break;
    case SolverCall::lu_solve:
      check(api.cusolverDnXgetrs(handle_, options_, blas_plain, m, n, type, call.a, m, pivots, type,
                                 call.b, m, call.info));
      break;
    default:
      check(by_dtype(call.dtype, api.cusolverDnSorgqr, api.cusolverDnDorgqr, api.cusolverDnCungqr,
                     api.cusolverDnZungqr)(handle_, int(m), int(n), int(call.reflectors), call.a,
                                           int(m), call.list, work,
                                           int(sizes.device / itemsize(call.dtype)), call.info));
  }
  // Queued work may still use the host's buffer.
  if (!host.empty()) wait_();
}

}  // namespace argand::gpu::cuda
