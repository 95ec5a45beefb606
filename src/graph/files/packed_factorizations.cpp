// In format 1 a kernel had one result. One with several laid those of each matrix end to end along
// a last axis, row-major and all in one dtype, and its gradient came in the same layout.
#include "graph/files/version1.h"
#include "meta/shapes.h"
#include "ops/linalg/matrices.h"
#include "ops/linalg/phases.h"
#include "ops/ranges.h"

namespace argand::graph::files {

using namespace detail;

namespace {

using meta::Stack;
using Tensors = std::vector<Tensor>;
// The sizes of each result of one matrix.
using Parts = std::vector<Shape>;

Tensor packed(const Tensor& x, const Tensors& results, DType dtype) {
  const Stack stack(x.shape());
  Tensors rows;
  for (const Tensor& result : results) {
    const Shape sizes(result.shape().begin() + stack.batch.size(), result.shape().end());
    rows.push_back(_reshape(astype(result, dtype, false), stack.with({element_count(sizes)})));
  }
  return concat(rows, -1);
}

Tensors unpacked(const Value& given, const Parts& parts) {
  const auto& whole = unbox<Tensor>(given);
  meta::normalize_axis(-1, whole.ndim());
  Tensors results;
  int64_t start = 0;
  for (const Shape& part : parts) {
    Shape shape(whole.shape().begin(), whole.shape().end() - 1);
    for (const int64_t size : part) shape.push_back(size);
    const int64_t count = element_count(part);
    if (count > whole.shape().back() - start)
      fail<ValueError>(whole.shape(), " is too short to hold a factor of shape ", part);
    results.push_back(_reshape(ops::columns_of(whole, start, start + count), shape));
    start += count;
  }
  return results;
}

// A backward operator's arguments are the gradient, the result, the shape of x, and perhaps a flag.
struct Unpacked {
  Unpacked(std::span<Value> given, Parts (*parts_of)(const Stack&, bool)) {
    const Parts parts =
        parts_of(Stack(unbox<Shape>(given[2])), given.size() > 3 && unbox<bool>(given[3]));
    grads = unpacked(given[0], parts);
    results = unpacked(given[1], parts);
  }

  Tensors grads, results;
};

Parts lu_parts(const Stack& x, bool /*flag*/) { return {{x.rows, x.columns}, {x.shorter()}}; }

Parts qr_parts(const Stack& x, bool complete) {
  const int64_t inner = complete ? x.rows : x.shorter();
  return {{x.rows, inner}, {inner, x.columns}};
}

Parts eigen_parts(const Stack& x, bool /*flag*/) { return {{x.rows}, {x.rows, x.rows}}; }

Parts svd_parts(const Stack& x, bool full) {
  const int64_t count = x.shorter();
  return {{count}, {x.rows, full ? x.rows : count}, {full ? x.columns : count, x.columns}};
}

// The pivots counted from 0.
Value old_lu(std::span<Value> given) {
  const auto& x = unbox<Tensor>(given[0]);
  const Tensors results = _lu(x);
  return packed(x, {results[0], results[1] - 1}, results[0].dtype());
}

Value old_lu_backward(std::span<Value> given) {
  const auto [grads, results] = Unpacked(given, lu_parts);
  return _lu_backward(grads[0], results[0],
                      astype(argand::real(results[1].detach()), DType::int32) + 1);
}

Value old_qr(std::span<Value> given) {
  const auto& x = unbox<Tensor>(given[0]);
  const Tensors results = _qr(x, unbox<bool>(given[1]));
  return packed(x, results, results[0].dtype());
}

Value old_qr_backward(std::span<Value> given) {
  const auto [grads, results] = Unpacked(given, qr_parts);
  return _qr_backward(grads[0], grads[1], results[0], results[1]);
}

// The values, and the vectors if the file asks for them. factor(x, true) computes the vectors,
// which a gradient needs in any case.
template <class Factor>
Tensor packed_spectrum(const Value& given, bool with_vectors, const Factor& factor) {
  const auto& x = unbox<Tensor>(given);
  Tensors results = factor(x, with_vectors || ops::is_on_tape(x));
  if (!with_vectors) results.resize(1);
  return packed(x, results, promote_types(x.dtype(), results[0].dtype()));
}

// The forms that check phases always gave the vectors, and so had no flag for them.
template <decltype(_eigh)& Kernel, bool ChecksPhases> Value old_eigen(std::span<Value> given) {
  return packed_spectrum(
      given[0], ChecksPhases || unbox<bool>(given[1]),
      [](const Tensor& x, bool with_vectors) { return Kernel(x, with_vectors, ChecksPhases); });
}

template <bool ChecksPhases> Value old_svd(std::span<Value> given) {
  return packed_spectrum(given[0], ChecksPhases || unbox<bool>(given[1]),
                         [&](const Tensor& x, bool with_vectors) {
                           return _svd(x, with_vectors, unbox<bool>(given.back()), ChecksPhases);
                         });
}

Value old_eigh_backward(std::span<Value> given) {
  const auto [grads, results] = Unpacked(given, eigen_parts);
  return _eigh_backward(argand::real(grads[0]), grads[1], argand::real(results[0]), results[1],
                        false);
}

Value old_eig_backward(std::span<Value> given) {
  const auto [grads, results] = Unpacked(given, eigen_parts);
  return _eig_backward(grads[0], grads[1], results[0], results[1], false);
}

Value old_svd_backward(std::span<Value> given) {
  const auto [grads, results] = Unpacked(given, svd_parts);
  return _svd_backward(argand::real(grads[0]), grads[1], grads[2], argand::real(results[0]),
                       results[1], results[2], false);
}

// These two give the gradient itself, unless they throw.
Value old_without_eigen_phases(std::span<Value> given) {
  const auto [grads, results] = Unpacked(given, eigen_parts);
  ops::check_eigen_phases(results, grads);
  return given[0];
}

Value old_without_singular_phases(std::span<Value> given) {
  const auto [grads, results] = Unpacked(given, svd_parts);
  ops::check_singular_phases(results, grads);
  return given[0];
}

Value old_slogdet(std::span<Value> given) { return stack(_slogdet(unbox<Tensor>(given[0])), -1); }

Value old_slogdet_backward(std::span<Value> given) {
  const Parts pair{Shape(), Shape()};
  const Tensors grads = unpacked(given[0], pair);
  return _slogdet_backward(grads[0], argand::real(grads[1]), unbox<Tensor>(given[1]),
                           unpacked(given[2], pair)[0]);
}

}  // namespace

std::vector<Instruction> packed_factorizations() {
  using enum ParameterType;
  const Parameter x = required("x", tensor), grad = required("grad", tensor),
                  out = required("out", tensor);
  const Parameter shape = required("shape", integer_list), vectors = required("vectors", flag);
  const Parameter complete = required("complete", flag), full = required("full", flag);
  return {
      {"_lu", {x}, old_lu},
      {"_lu_backward", {grad, out, shape}, old_lu_backward},
      {"_qr", {x, complete}, old_qr},
      {"_qr_backward", {grad, out, shape, complete}, old_qr_backward},
      {"_eigh", {x, vectors}, old_eigen<_eigh, false>},
      {"_eigh_vectors", {x}, old_eigen<_eigh, true>},
      {"_eigh_backward", {grad, out, shape}, old_eigh_backward},
      {"_eig", {x, vectors}, old_eigen<_eig, false>},
      {"_eig_vectors", {x}, old_eigen<_eig, true>},
      {"_eig_backward", {grad, out, shape}, old_eig_backward},
      {"_without_eigen_phases", {grad, out, shape}, old_without_eigen_phases},
      {"_svd", {x, vectors, full}, old_svd<false>},
      {"_svd_vectors", {x, full}, old_svd<true>},
      {"_svd_backward", {grad, out, shape, full}, old_svd_backward},
      {"_without_singular_phases", {grad, out, shape, full}, old_without_singular_phases},
      {"_slogdet", {x}, old_slogdet},
      {"_slogdet_backward", {grad, x, out}, old_slogdet_backward},
  };
}

}  // namespace argand::graph::files
