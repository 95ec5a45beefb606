// Elimination and substitution: small matrices across the batch in panels, the others in LAPACK.
#include <cmath>

#include "core/dtype_traits.h"
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/linalg/extreme_systems.h"
#include "cpu/linalg/lapack.h"
#include "cpu/linalg/matrices.h"
#include "cpu/linalg/panels.h"
#include "cpu/loops.h"
#include "generated/cpu.h"

namespace argand::cpu {

using meta::Failure;
using meta::Stack;

namespace {

bool fits_panel(const Stack& a, int64_t columns = 0) {
  return a.rows == a.columns && a.rows <= largest_panel_side && columns <= most_panel_columns;
}

// Whether any of the first `count` elements on the diagonal is an extreme pivot.
bool has_extreme_pivot(const ColumnMatrix& factors, DType dtype, int64_t count) {
  const auto scan = [&]<class Real>(double most) {
    for (int64_t i = 0; i < count; ++i) {
      const auto* parts = reinterpret_cast<const Real*>(factors.at(i, i));
      const double size = std::abs(parts[0]) + (is_complex(dtype) ? std::abs(parts[1]) : 0);
      if (size != 0 && !(size <= most && size >= 1 / most)) return true;
    }
    return false;
  };
  return detail::real_dtype(dtype) == DType::float32
             ? scan.operator()<float>(largest_single_pivot)
             : scan.operator()<double>(largest_double_pivot);
}

// Does the job again for one matrix with an extreme pivot. Returns false if that is singular.
bool redo(const Panel& job, const Tensor& a, const Tensor& b, const Tensor& out, int64_t number,
          int32_t* pivots = nullptr) {
  const Stack stack(a.shape());
  const int64_t count = stack.count();
  return solve_extreme({job.job, out.dtype(), stack.rows, stack.columns,
                        job.job == PanelJob::lu ? 0 : out.shape().back(),
                        record_of(a, count, number),
                        b.defined() ? record_of(b, count, number) : nullptr,
                        record_of(out, count, number), job.unit_diagonal, pivots});
}

// A panel's pivots are floats that count from 0, in one more row after its factors.
template <class Real> void store_pivots(const Panel& panel, int64_t lanes, int64_t parts,
                                        int64_t filled, int32_t* pivots) {
  const int64_t side = panel.side;
  const Real* row = static_cast<const Real*>(panel.a) + side * side * lanes * parts;
  for (int64_t lane = 0; lane < filled; ++lane) {
    for (int64_t k = 0; k < side; ++k)
      *pivots++ = static_cast<int32_t>(row[(k * lanes + lane) * parts]) + 1;
  }
}

// `a` and `b` are contiguous; `b` is undefined if the job has no right sides to read. Only `lu` has
// `pivots`.
void run_panels(Panel job, const Tensor& a, const Tensor& b, const Tensor& out,
                int32_t* pivots = nullptr) {
  const Stack stack(a.shape());
  const int64_t count = stack.count(), size = itemsize(out.dtype());
  const int64_t lanes = ARGAND_ACTIVE(lane_count)(), row = lanes * size, side = job.side;
  const MoveKernel copy = ARGAND_ACTIVE(move_kernels)(out.dtype()).copy;
  const PanelKernel kernel = ARGAND_ACTIVE(panel_kernel)(out.dtype());
  const int64_t a_bytes = (side + 1) * side * row;

  // Spare lanes repeat the last matrix, so they fail only where it does.
  const auto gather = [&](const Tensor& x, int64_t elements, int64_t first, int64_t filled,
                          void* panel) {
    const std::byte* from = static_cast<std::byte*>(x.raw_data()) + first * elements * size;
    const Target to{static_cast<std::byte*>(panel), 0, row, size};
    copy({from, 0, size, elements * size}, to, {1, elements, filled});
    if (filled < lanes)
      copy({from + (filled - 1) * elements * size, 0, size, 0}, to.at(0, 0, filled),
           {1, elements, lanes - filled});
  };
  const int64_t results = out.size() / count;
  const int64_t grain = lanes * (1 + 40000 / (side * side * (side + job.columns) * size));
  FirstFailure failure;
  detail::parallel_for(count, grain, [&](int64_t begin, int64_t end) {
    const detail::Scratch memory(a_bytes + side * job.columns * row);
    Panel panel = job;
    panel.a = memory.as<std::byte>();
    panel.b = memory.as<std::byte>() + a_bytes;
    for (int64_t first = begin; first < end; first += lanes) {
      const int64_t filled = std::min(lanes, end - first);
      gather(a, side * side, first, filled, panel.a);
      if (b.defined()) gather(b, results, first, filled, panel.b);
      const PanelReport report = kernel(panel);
      copy({static_cast<std::byte*>(job.columns > 0 ? panel.b : panel.a), 0, size, row},
           {static_cast<std::byte*>(out.raw_data()) + first * results * size, 0, results * size,
            size},
           {1, filled, results});
      const auto pivots_of = [&](int64_t lane) {
        return pivots ? pivots + (first + lane) * side : nullptr;
      };
      if (pivots) {
        const bool single = detail::real_dtype(out.dtype()) == DType::float32;
        (single ? store_pivots<float> : store_pivots<double>)(panel, lanes,
                                                              is_complex(out.dtype()) ? 2 : 1,
                                                              filled, pivots_of(0));
      }
      for (int64_t lane = 0; (report.failed | report.extreme) != 0 && lane < filled; ++lane) {
        const bool done = (report.extreme >> lane & 1) != 0
                              ? redo(job, a, b, out, first + lane, pivots_of(lane))
                              : (report.failed >> lane & 1) == 0;
        if (!done) return failure.note(first + lane);
      }
    }
  });
  failure.check(stack, job.job == PanelJob::cholesky ? Failure::indefinite : Failure::singular);
}

// Loads each matrix and its right sides (or the identity), and stores what `solve` leaves of those.
template <class Solve> void solve_each(const Panel& job, const Tensor& a, const Tensor& b,
                                       const Tensor& out, const Solve& solve) {
  const Stack stack(a.shape());
  const int64_t n = stack.rows, columns = out.shape().back(), count = stack.count();
  for_each_matrix(stack, {&out, 1}, Failure::singular, [&]() -> MatrixJob {
    return [&, left = std::make_shared<ColumnMatrix>(out.dtype(), n, n),
            right = std::make_shared<ColumnMatrix>(out.dtype(), n, columns)](
               int64_t number, const Records& records) {
      left->load(record_of(a, count, number), n);
      b.defined() ? right->load(record_of(b, count, number), columns) : right->set_identity();
      const Outcome outcome = solve(*left, *right);
      if (outcome != Outcome::not_finite && !job.unit_diagonal &&
          has_extreme_pivot(*left, out.dtype(), n))
        return redo(job, a, b, out, number) ? Outcome::done : Outcome::failed;
      right->store(records[0], n, columns);
      return outcome;
    };
  });
}

void solve_general(const Tensor& a, const Tensor& b, const Tensor& out) {
  const int64_t n = a.shape().back(), columns = out.shape().back();
  const Panel job{b.defined() ? PanelJob::solve : PanelJob::invert, int(n), int(columns)};
  if (fits_panel(Stack(a.shape()), columns)) return run_panels(job, a, b, out);
  const LapackRoutine gesv(out.dtype(), "gesv");
  solve_each(job, a, b, out, [&](const ColumnMatrix& left, const ColumnMatrix& right) {
    if (!left.is_finite(n)) return Outcome::not_finite;
    std::vector<int> pivots(n);
    return gesv(n, columns, left.data(), n, pivots.data(), right.data(), n) == 0 ? Outcome::done
                                                                                 : Outcome::failed;
  });
}

}  // namespace

void solve_kernel(const DeviceContext& context, const Tensor& a, const Tensor& b,
                  const Tensor& out) {
  solve_general(dense(context, a, out.dtype()), dense(context, b, out.dtype()), out);
}

void inv_kernel(const DeviceContext& context, const Tensor& x, const Tensor& out) {
  solve_general(dense(context, x, out.dtype()), {}, out);
}

void triangular_solve_kernel(const DeviceContext& context, const Tensor& a, const Tensor& b,
                             bool upper, bool unit, const Tensor& out) {
  const Tensor matrices = dense(context, a, out.dtype()), sides = dense(context, b, out.dtype());
  const int64_t n = a.shape().back(), columns = out.shape().back();
  const Panel job{upper ? PanelJob::upper : PanelJob::lower, int(n), int(columns), unit};
  if (fits_panel(Stack(a.shape()), columns)) return run_panels(job, matrices, sides, out);
  const LapackRoutine trtrs(out.dtype(), "trtrs");
  solve_each(job, matrices, sides, out, [&](const ColumnMatrix& left, const ColumnMatrix& right) {
    const int info = trtrs(upper ? 'U' : 'L', 'N', unit ? 'U' : 'N', n, columns, left.data(), n,
                           right.data(), n);
    return info == 0 ? Outcome::done : Outcome::failed;
  });
}

void cholesky_kernel(const DeviceContext& context, const Tensor& x, const Tensor& out) {
  const Tensor a = dense(context, x, out.dtype());
  const Stack stack(x.shape());
  const int64_t n = stack.rows, count = stack.count();
  if (fits_panel(stack)) return run_panels({PanelJob::cholesky, int(n)}, a, {}, out);
  const LapackRoutine potrf(out.dtype(), "potrf");
  for_each_matrix(stack, {&out, 1}, Failure::indefinite, [&]() -> MatrixJob {
    return [&, matrix = std::make_shared<ColumnMatrix>(out.dtype(), n, n)](int64_t number,
                                                                           const Records& records) {
      matrix->load(record_of(a, count, number), n);
      matrix->clear_above_diagonal();
      if (!matrix->is_finite(n)) return Outcome::not_finite;
      if (potrf('L', n, matrix->data(), n) != 0) return Outcome::failed;
      matrix->store(records[0], n, n);
      return Outcome::done;
    };
  });
}

void lu_kernel(const DeviceContext& context, const Tensor& x, std::span<const Tensor> results) {
  const Tensor& out = results[0];
  const Tensor a = dense(context, x, out.dtype());
  const Stack stack(x.shape());
  const int64_t m = stack.rows, n = stack.columns, count = stack.count();
  if (fits_panel(stack))
    return run_panels({PanelJob::lu, int(n)}, a, {}, out,
                      static_cast<int32_t*>(results[1].raw_data()));
  const LapackRoutine getrf(out.dtype(), "getrf");
  for_each_matrix(stack, results, Failure::singular, [&]() -> MatrixJob {
    return [&, matrix = std::make_shared<ColumnMatrix>(out.dtype(), m, n)](int64_t number,
                                                                           const Records& records) {
      matrix->load(record_of(a, count, number), n);
      if (!matrix->is_finite(n)) return Outcome::not_finite;
      auto* pivots = reinterpret_cast<int32_t*>(records[1]);
      getrf(m, n, matrix->data(), m, pivots);
      if (has_extreme_pivot(*matrix, out.dtype(), stack.shorter()))
        return redo({PanelJob::lu, int(n)}, a, {}, out, number, pivots), Outcome::done;
      matrix->store(records[0], m, n);
      return Outcome::done;
    };
  });
}

}  // namespace argand::cpu
