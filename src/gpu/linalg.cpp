// Linear algebra. Argand's kernels take a whole stack in a launch. A few large matrices, which can
// each fill a device, take a vendor's call each.
#include "meta/linalg.h"

#include <cmath>

#include "generated/gpu.h"
#include "gpu/backend.h"
#include "gpu/runtime.h"

namespace argand::gpu {
namespace {

using detail::new_tensor;
using meta::Failure;
using meta::Stack;

// A tensor whose first axis counts the matrices, or an undefined one.
void* item_of(const Tensor& stack, int64_t number) {
  if (!stack.defined()) return nullptr;
  return static_cast<char*>(stack.raw_data()) +
         number * stack.strides()[0] * itemsize(stack.dtype());
}

// One kernel's work on a stack. Its working matrices are column-major: [count, columns, rows].
class Job {
 public:
  // The matrices are converted to `dtype` as they are loaded.
  Job(const Tensor& x, std::span<const Tensor> results, DType dtype)
      : stack(x.shape()),
        count(stack.count()),
        results_(results),
        dtype_(dtype),
        device_(x.device()) {
    fill(info, 0);
  }
  Job(const Tensor& x, const Tensor& out) : Job(x, {&out, 1}, x.dtype()) {}

  Tensor make(const Shape& sizes, std::optional<DType> dtype = std::nullopt) const {
    Shape shape{count};
    for (const int64_t size : sizes) shape.push_back(size);
    return new_tensor(shape, dtype.value_or(dtype_), device_);
  }

  // A copy of x, or of its transpose, with room for at least `room` columns.
  Tensor load(const Tensor& x, bool transposed = false, int64_t room = 0) const {
    const Stack given(x.shape());
    const Tensor matrices = transposed ? make({given.rows, given.columns})
                                       : make({std::max(given.columns, room), given.rows});
    Shape strides =
        detail::contiguous_strides(given.with({matrices.shape()[1], matrices.shape()[2]}));
    if (!transposed) std::swap(strides.back(), strides[strides.size() - 2]);
    if (room > given.columns) fill(matrices, 0);
    copy_into(view_of(matrices, x.shape(), strides), x);
    return matrices;
  }

  // Fills the next result with the leading rows and columns, or with their transposes.
  void store(const Tensor& matrices, int64_t rows, int64_t columns, bool transposed = false) {
    const int64_t leading = matrices.shape().back();
    const Shape shape{count, rows, columns};
    copy_into(view_of(results_[stored_++], shape, {rows * columns, columns, 1}),
              view_of(matrices, shape,
                      {matrices.strides()[0], transposed ? leading : 1, transposed ? 1 : leading}));
  }
  void store(const Tensor& values) { store(values, values.shape()[1], 1); }

  void run(std::string_view kernel, int64_t threads, const Fields& fields,
           std::optional<DType> dtype = std::nullopt, std::string_view header = "linalg") const {
    launch(device_, {header, instance(kernel, {type_name(dtype.value_or(dtype_))})},
           blocks_for(threads), fields_of(threads, fields));
  }

  // A kernel that gives each matrix of `a` a team, which could keep `lanes` threads busy.
  void run_teams(const KernelSource& kernel, const Tensor& a, int64_t lanes,
                 const Fields& fields) const {
    const Teams teams = plan_teams(count, lanes, true);
    launch(device_, kernel, teams.blocks_for(count),
           fields_of(count, a.shape()[2], a.shape()[1], teams, a, fields));
  }
  void factor_in_teams(std::string_view kernel, const Tensor& a, const Fields& fields) const {
    const int64_t side = std::max(a.shape()[1], a.shape()[2]);
    run_teams({"factorizations", instance(kernel, {type_name(dtype_)})}, a, side <= 4 ? 1 : side,
              fields);
  }

  // The first `columns` columns of Q, where `a` = Q R. It leaves R in a's upper triangle.
  Tensor orthogonalize(const Tensor& a, int64_t columns, bool takes_phases) const {
    const int64_t m = a.shape()[2], n = a.shape()[1];
    const Tensor scales = make({std::min(m, n)}), q = make({columns, m});
    factor_in_teams("StackedReflectors", a, fields_of(scales));
    run("ExpandReflectors", count * columns, fields_of(m, n, columns, takes_phases, a, scales, q),
        dtype_, "factorizations");
    return q;
  }

  // See kernels::Jacobi.
  void rotate(bool hermitian, const Tensor& a, const Tensor& values, const Tensor& ordered,
              const Tensor& adjoints = {}) const {
    const int64_t n = a.shape()[1];
    const Tensor rotations = ordered.defined() ? make({n, n}) : Tensor(),
                 unordered = make({n}, values.dtype());
    run_teams({"jacobi", instance("Jacobi", {type_name(dtype_), hermitian ? "true" : "false"})}, a,
              divide_up(n, 2), fields_of(rotations, ordered, adjoints, unordered, values, info));
  }

  void clear_triangle(const Tensor& a, bool above) const {
    run("ClearTriangle", a.size(), fields_of(a.shape()[2], a.shape()[1], above, a));
  }

  // A solver may not converge on a matrix that is not finite. It gets the identity, and finish()
  // makes the result NaN.
  void set_aside_not_finite(const Tensor& a) {
    marks_ = make({}, DType::int32);
    fill(marks_, 0);
    run("MarkNotFinite", a.size(), fields_of(a.size() / count, a, marks_));
    run("ReplaceMarked", a.size(), fields_of(a.size() / count, a.shape()[2], 1.0, 0.0, marks_, a));
  }

  // Makes the call for each matrix.
  void solve(SolverCall call, const Tensor& a, const Tensor& b = {}, const Tensor& c = {},
             const Tensor& list = {}) const {
    Gpu& gpu = gpu_of(device_);
    call.dtype = dtype_;
    Tensor work;
    for (int64_t number = 0; number < count; ++number) {
      call.a = item_of(a, number), call.b = item_of(b, number), call.c = item_of(c, number);
      call.list = item_of(list, number), call.info = static_cast<int*>(item_of(info, number));
      if (!work.defined()) {
        const size_t bytes = gpu.with_room([&] { return gpu.driver->solver_work_bytes(call); });
        work = new_tensor({static_cast<int64_t>(bytes) + 1}, DType::uint8, device_);
      }
      gpu.call([&](DeviceDriver& driver) { driver.solve(call, work.raw_data()); });
    }
  }

  // Waits for the device.
  void check(Failure failure) const {
    std::vector<int> found(count);
    copy({}, found.data(), device_, info.raw_data(), count * sizeof(int));
    const auto failed = std::ranges::find_if(found, [](int status) { return status != 0; });
    if (failed != found.end()) meta::fail_at(stack, failed - found.begin(), failure);
  }

  // The pivots of a matrix that was set aside stay those of the identity.
  void finish() const {
    const double nan = NAN;
    for (const Tensor& out : results_) {
      if (is_inexact(out.dtype()))
        run("ReplaceMarked", out.size(), fields_of(out.size() / count, 1, nan, nan, marks_, out),
            out.dtype());
    }
  }

  // Whether Argand's kernels take it, which give a matrix no more than a block. With `serial`, they
  // give it one thread.
  bool is_stacked(bool serial = false) const {
    const int64_t side = std::max(stack.rows, stack.columns);
    if (side <= (serial ? 16 : 32) << (count > 1 ? 1 : 0)) return true;
    return stack.shorter() <= 2 * block_threads && count > (serial ? 4 * side : side / 8);
  }

  const Stack stack;
  const int64_t count;

 private:
  std::span<const Tensor> results_;
  DType dtype_;
  Device device_;
  Tensor marks_;
  size_t stored_ = 0;

 public:
  const Tensor info = make({}, DType::int32);
};

// Overwrites the matrices with their factors, and gives the pivots.
Tensor factor(Job& job, const Tensor& a) {
  job.set_aside_not_finite(a);
  const Tensor pivots = job.make({job.stack.shorter()}, DType::int64);
  if (job.is_stacked()) {
    job.factor_in_teams("StackedLu", a, fields_of(pivots, job.info));
  } else {
    job.solve({SolverCall::lu, job.stack.rows, job.stack.columns}, a, {}, {}, pivots);
  }
  return pivots;
}

void solve_general(Job& job, const Tensor& a, const Tensor& b) {
  const int64_t n = job.stack.rows, columns = b.shape()[1];
  job.run("BalanceEquations", job.count * n, fields_of(n, columns, a, b));
  const Tensor pivots = factor(job, a);
  job.check(Failure::singular);
  if (job.is_stacked()) {
    job.run("Substitute", job.count * columns, fields_of(n, columns, 0, 0, a, pivots, b));
  } else {
    job.solve({SolverCall::lu_solve, n, columns}, a, b, {}, pivots);
  }
  job.store(b, n, columns);
  job.finish();
}

}  // namespace

void solve_kernel(const DeviceContext& /*context*/, const Tensor& a, const Tensor& b,
                  const Tensor& out) {
  Job job(a, out);
  solve_general(job, job.load(a), job.load(b));
}

void inv_kernel(const DeviceContext& /*context*/, const Tensor& x, const Tensor& out) {
  Job job(x, out);
  const int64_t n = job.stack.rows;
  const Tensor identities = job.make({n, n});
  fill(identities, 0);
  fill(view_of(identities, {job.count, n}, {n * n, n + 1}), 1);
  solve_general(job, job.load(x), identities);
}

void triangular_solve_kernel(const DeviceContext& /*context*/, const Tensor& a, const Tensor& b,
                             bool upper, bool unit, const Tensor& out) {
  Job job(a, out);
  const int64_t n = job.stack.rows, columns = b.shape().back();
  const Tensor matrices = job.load(a), sides = job.load(b);
  if (!unit) {
    job.run("MarkZeroDiagonal", job.count * n, fields_of(n, matrices, job.info));
    job.check(Failure::singular);
  }
  if (job.is_stacked()) {
    job.run("Substitute", job.count * columns,
            fields_of(n, columns, upper, unit, matrices, Tensor(), sides));
  } else {
    job.solve({.kind = SolverCall::triangular,
               .rows = n,
               .columns = columns,
               .upper = upper,
               .unit = unit},
              matrices, sides);
  }
  job.store(sides, n, columns);
}

void cholesky_kernel(const DeviceContext& /*context*/, const Tensor& x, const Tensor& out) {
  Job job(x, out);
  const int64_t n = job.stack.rows;
  const Tensor a = job.load(x);
  job.clear_triangle(a, true);
  job.set_aside_not_finite(a);
  if (job.is_stacked()) {
    job.factor_in_teams("StackedCholesky", a, fields_of(job.info));
  } else {
    job.solve({SolverCall::cholesky, n, n}, a);
    // The vendor may use the other triangle as working memory.
    job.clear_triangle(a, true);
  }
  job.check(Failure::indefinite);
  job.store(a, n, n);
  job.finish();
}

void lu_kernel(const DeviceContext& /*context*/, const Tensor& x, std::span<const Tensor> results) {
  Job job(x, results, x.dtype());
  const Tensor a = job.load(x);
  const Tensor pivots = factor(job, a);
  job.store(a, job.stack.rows, job.stack.columns);
  job.store(pivots);
  job.finish();
}

void qr_kernel(const DeviceContext& /*context*/, const Tensor& x, bool complete,
               std::span<const Tensor> results) {
  Job job(x, results, x.dtype());
  const int64_t m = job.stack.rows, n = job.stack.columns, k = job.stack.shorter();
  const int64_t inner = complete ? m : k;
  const Tensor a = job.load(x, false, job.is_stacked() ? 0 : inner), r = job.make({n, inner});
  job.set_aside_not_finite(a);
  const Tensor scales = job.is_stacked() ? Tensor() : job.make({k});
  const Tensor q = job.is_stacked() ? job.orthogonalize(a, inner, false) : a;
  if (!job.is_stacked()) job.solve({SolverCall::reflect, m, n}, a, {}, {}, scales);
  copy_into(r, view_of(a, r.shape(), a.strides()));
  job.clear_triangle(r, false);
  if (!job.is_stacked())
    job.solve({.kind = SolverCall::expand, .rows = m, .columns = inner, .reflectors = k}, a, {}, {},
              scales);
  job.store(q, m, inner);
  job.store(r, inner, n);
  job.finish();
}

void eigh_kernel(const DeviceContext& /*context*/, const Tensor& x, bool with_vectors,
                 std::span<const Tensor> results) {
  Job job(x, results, x.dtype());
  const int64_t n = job.stack.rows;
  const Tensor a = job.load(x), values = job.make({n}, detail::real_dtype(x.dtype()));
  job.clear_triangle(a, true);
  job.set_aside_not_finite(a);
  const Tensor vectors = !with_vectors ? Tensor() : job.is_stacked() ? job.make({n, n}) : a;
  if (job.is_stacked()) {
    job.rotate(true, a, values, vectors);
  } else {
    job.solve({.kind = SolverCall::eigh, .rows = n, .columns = n, .vectors = with_vectors}, a, {},
              {}, values);
  }
  job.check(Failure::unconverged);
  job.store(values);
  if (with_vectors) job.store(vectors, n, n);
  job.finish();
}

// A real matrix is taken as a complex one, since the result's dtype is that of the work.
void eig_kernel(const DeviceContext& /*context*/, const Tensor& x, bool with_vectors,
                std::span<const Tensor> results) {
  Job job(x, results, results[0].dtype());
  const int64_t n = job.stack.rows;
  const Tensor a = job.load(x), values = job.make({n}),
               right = with_vectors ? job.make({n, n}) : Tensor();
  job.set_aside_not_finite(a);
  if (job.is_stacked(true)) {
    job.run("StackedEig", job.count, fields_of(n, a, right, values, job.info), std::nullopt,
            "schur");
  } else {
    job.solve({.kind = SolverCall::eig, .rows = n, .columns = n, .vectors = with_vectors}, a, right,
              {}, values);
  }
  job.check(Failure::unconverged);
  job.store(values);
  if (with_vectors) job.store(right, n, n);
  job.finish();
}

// Neither solver takes a wide matrix, whose factors are those of its transpose, transposed.
void svd_kernel(const DeviceContext& /*context*/, const Tensor& x, bool with_vectors, bool full,
                std::span<const Tensor> results) {
  Job job(x, results, x.dtype());
  const bool wide = job.stack.rows < job.stack.columns;
  const int64_t m = std::max(job.stack.rows, job.stack.columns), n = job.stack.shorter(),
                inner = full ? m : n;
  const Tensor a = job.load(x, wide), values = job.make({n}, detail::real_dtype(x.dtype()));
  Tensor u = with_vectors ? job.make({job.is_stacked() ? n : inner, m}) : Tensor();
  const Tensor vh = with_vectors ? job.make({n, n}) : Tensor();
  job.set_aside_not_finite(a);
  if (job.is_stacked()) {
    job.rotate(false, a, values, u, vh);
    // Columns of length 0 have no direction, so U comes from reflectors, which also complete it.
    if (with_vectors) u = job.orthogonalize(u, inner, true);
  } else {
    job.solve(
        {.kind = SolverCall::svd, .rows = m, .columns = n, .vectors = with_vectors, .full = full},
        a, u, vh, values);
  }
  job.check(Failure::unconverged);
  job.store(values);
  if (with_vectors && wide) job.store(vh, n, n, true), job.store(u, inner, m, true);
  if (with_vectors && !wide) job.store(u, m, inner), job.store(vh, n, n);
  job.finish();
}

}  // namespace argand::gpu
