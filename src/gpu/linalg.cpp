// Linear algebra. Small systems take a thread a matrix, and the rest a vendor's call each.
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

constexpr int64_t largest_small_side = 16;

// A tensor whose first axis counts the matrices, or an undefined one.
void* item_of(const Tensor& stack, int64_t number) {
  if (!stack.defined()) return nullptr;
  return static_cast<char*>(stack.raw_data()) +
         number * stack.strides()[0] * itemsize(stack.dtype());
}

// One kernel's work on a stack. Its working matrices are column-major: [count, columns, rows].
class Job {
 public:
  Job(const Tensor& x, const Tensor& out) : stack(x.shape()), count(stack.count()), out_(out) {
    fill(info, 0);
  }

  Tensor make(const Shape& sizes, std::optional<DType> dtype = std::nullopt) const {
    Shape shape{count};
    for (const int64_t size : sizes) shape.push_back(size);
    return new_tensor(shape, dtype.value_or(out_.dtype()), out_.device());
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

  // Appends the leading rows and columns, or their transposes, to each record of the result.
  void store(const Tensor& matrices, int64_t rows, int64_t columns, bool transposed = false) {
    const int64_t leading = matrices.shape().back();
    const Shape shape{count, rows, columns};
    copy_into(
        view_of(out_, shape, {out_.size() / count, columns, 1}, stored_ * itemsize(out_.dtype())),
        view_of(matrices, shape,
                {matrices.strides()[0], transposed ? leading : 1, transposed ? 1 : leading}));
    stored_ += rows * columns;
  }
  void store(const Tensor& values) { store(values, values.shape()[1], 1); }

  void run(std::string_view kernel, int64_t threads, const Fields& fields) const {
    launch(out_.device(), {"linalg", instance(kernel, {type_name(out_.dtype())})},
           blocks_for(threads), fields_of(threads, fields));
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
    Gpu& gpu = gpu_of(out_.device());
    call.dtype = out_.dtype();
    Tensor work;
    for (int64_t number = 0; number < count; ++number) {
      call.a = item_of(a, number), call.b = item_of(b, number), call.c = item_of(c, number);
      call.list = item_of(list, number), call.info = static_cast<int*>(item_of(info, number));
      if (!work.defined()) {
        const size_t bytes = gpu.with_room([&] { return gpu.driver->solver_work_bytes(call); });
        work = new_tensor({static_cast<int64_t>(bytes) + 1}, DType::uint8, out_.device());
      }
      gpu.driver->solve(call, work.raw_data());
    }
  }

  // Waits for the device.
  void check(Failure failure) const {
    std::vector<int> found(count);
    gpu_of(out_.device()).driver->download(found.data(), info.raw_data(), count * sizeof(int));
    const auto failed = std::ranges::find_if(found, [](int status) { return status != 0; });
    if (failed != found.end()) meta::fail_at(stack, failed - found.begin(), failure);
  }

  void finish() const {
    const double nan = NAN;
    run("ReplaceMarked", out_.size(), fields_of(out_.size() / count, 1, nan, nan, marks_, out_));
  }

  bool is_small() const { return stack.rows == stack.columns && stack.rows <= largest_small_side; }

  const Stack stack;
  const int64_t count;

 private:
  const Tensor& out_;
  Tensor marks_;
  int64_t stored_ = 0;

 public:
  const Tensor info = make({}, DType::int32);
};

// Overwrites the matrices with their factors, and gives the pivots.
Tensor factor(Job& job, const Tensor& a) {
  job.set_aside_not_finite(a);
  const Tensor pivots = job.make({job.stack.shorter()}, DType::int64);
  if (job.is_small()) {
    job.run("SmallLu", job.count, fields_of(job.stack.rows, a, pivots, job.info));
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
  if (job.is_small()) {
    job.run("SmallSolve", job.count * columns, fields_of(n, columns, 0, 0, a, pivots, b));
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
  if (job.is_small()) {
    job.run("SmallSolve", job.count * columns,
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
  if (job.is_small()) {
    job.run("SmallCholesky", job.count, fields_of(n, a, job.info));
  } else {
    job.solve({SolverCall::cholesky, n, n}, a);
    // The vendor may use the other triangle as working memory.
    job.clear_triangle(a, true);
  }
  job.check(Failure::indefinite);
  job.store(a, n, n);
  job.finish();
}

void lu_kernel(const DeviceContext& /*context*/, const Tensor& x, const Tensor& out) {
  Job job(x, out);
  const Tensor a = job.load(x);
  const Tensor pivots = factor(job, a);
  job.store(a, job.stack.rows, job.stack.columns);
  job.run(
      "StorePivots", pivots.size(),
      fields_of(job.stack.shorter(), out.size() / job.count, a.size() / job.count, pivots, out));
  job.finish();
}

void qr_kernel(const DeviceContext& /*context*/, const Tensor& x, bool complete,
               const Tensor& out) {
  Job job(x, out);
  const int64_t m = job.stack.rows, n = job.stack.columns, k = job.stack.shorter();
  const int64_t inner = complete ? m : k;
  const Tensor a = job.load(x, false, inner), scales = job.make({k}), r = job.make({n, inner});
  job.set_aside_not_finite(a);
  job.solve({SolverCall::reflect, m, n}, a, {}, {}, scales);
  copy_into(r, view_of(a, r.shape(), a.strides()));
  job.clear_triangle(r, false);
  job.solve({.kind = SolverCall::expand, .rows = m, .columns = inner, .reflectors = k}, a, {}, {},
            scales);
  job.store(a, m, inner);
  job.store(r, inner, n);
  job.finish();
}

void eigh_kernel(const DeviceContext& /*context*/, const Tensor& x, bool vectors,
                 const Tensor& out) {
  Job job(x, out);
  const int64_t n = job.stack.rows;
  const Tensor a = job.load(x), values = job.make({n}, detail::real_dtype(out.dtype()));
  job.clear_triangle(a, true);
  job.set_aside_not_finite(a);
  job.solve({.kind = SolverCall::eigh, .rows = n, .columns = n, .vectors = vectors}, a, {}, {},
            values);
  job.check(Failure::unconverged);
  job.store(values);
  if (vectors) job.store(a, n, n);
  job.finish();
}

// A real matrix is taken as a complex one, since the result's dtype is that of the work.
void eig_kernel(const DeviceContext& /*context*/, const Tensor& x, bool vectors,
                const Tensor& out) {
  Job job(x, out);
  const int64_t n = job.stack.rows;
  const Tensor a = job.load(x), values = job.make({n}),
               right = vectors ? job.make({n, n}) : Tensor();
  job.set_aside_not_finite(a);
  job.solve({.kind = SolverCall::eig, .rows = n, .columns = n, .vectors = vectors}, a, right, {},
            values);
  job.check(Failure::unconverged);
  job.store(values);
  if (vectors) job.store(right, n, n);
  job.finish();
}

// The vendor takes no wide matrix, whose factors are those of its transpose, transposed.
void svd_kernel(const DeviceContext& /*context*/, const Tensor& x, bool vectors, bool full,
                const Tensor& out) {
  Job job(x, out);
  const bool wide = job.stack.rows < job.stack.columns;
  const int64_t m = std::max(job.stack.rows, job.stack.columns), n = job.stack.shorter(),
                inner = full ? m : n;
  const Tensor a = job.load(x, wide), values = job.make({n}, detail::real_dtype(out.dtype()));
  const Tensor u = vectors ? job.make({inner, m}) : Tensor(),
               vh = vectors ? job.make({n, n}) : Tensor();
  job.set_aside_not_finite(a);
  job.solve({.kind = SolverCall::svd, .rows = m, .columns = n, .vectors = vectors, .full = full}, a,
            u, vh, values);
  job.check(Failure::unconverged);
  job.store(values);
  if (vectors && wide) job.store(vh, n, n, true), job.store(u, inner, m, true);
  if (vectors && !wide) job.store(u, m, inner), job.store(vh, n, n);
  job.finish();
}

}  // namespace argand::gpu
