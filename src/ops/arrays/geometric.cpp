// Sums and messages over the nodes of a graph.
#include "argand/arithmetic.h"
#include "ops/arrays/arrays.h"
#include "ops/checks.h"
#include "ops/precision.h"

namespace argand::ops {

namespace {

void check_edges(const Tensor& nodes, const Tensor& rows, int64_t count) {
  if (rows.ndim() == 0 || nodes.shape() != Shape{rows.shape()[0]})
    fail<ValueError>("the indices ", nodes.shape(), " do not fit the rows of ", rows.shape());
  check_indices(nodes, count, "node");
}

Tensor sent(const Tensor& x, const Tensor& nodes) {
  if (x.ndim() == 0 || nodes.ndim() != 1)
    fail<ValueError>("expected rows and a vector of indices, not ", x.shape(), " and ",
                     nodes.shape());
  check_indices(nodes, x.shape()[0], "node");
  return take(x, nodes, 0);
}

Tensor received(const Tensor& rows, const Tensor& nodes, int64_t count, const std::string& reduce) {
  if (reduce != "sum" && reduce != "mean" && reduce != "max" && reduce != "min")
    fail<ValueError>("reduce_op is 'sum', 'mean', 'max' or 'min', not '", reduce, "'");
  check_edges(nodes, rows, count);
  const Tensor none =
      zeros(meta::replace_axes(rows.shape(), 0, 1, {count}), rows.dtype(), rows.device());
  if (reduce == "sum") return index_add(none, nodes, 0, rows);
  const Tensor places = laid_along(nodes, 0, rows.ndim());
  if (reduce != "mean") return put_along_axis(none, places, rows, 0, "a" + reduce, false);
  if (!is_inexact(rows.dtype())) return put_along_axis(none, places, rows, 0, reduce, false);
  const Tensor sizes = _scatter_add(zeros({count}, DType::int64, rows.device()), nodes,
                                    ones({}, DType::int64, rows.device()), 0);
  return rounded_like(index_add(widened(none), nodes, 0, widened(rows)) /
                          laid_along(maximum(sizes, 1), 0, rows.ndim()),
                      rows);
}

Tensor by_segment(const Tensor& data, const Tensor& segments, const std::string& reduce) {
  return received(data, segments, _numbers_up_to(segments).size(), reduce);
}

int64_t count_nodes(const Tensor& x, std::optional<int64_t> out_size) {
  return out_size > 0 ? *out_size : x.shape()[0];
}

// The first axis of each is that of the edges, and the others broadcast.
Tensor message(const Tensor& x, const Tensor& y, const std::string& how) {
  if (y.ndim() == 0 || x.shape()[0] != y.shape()[0])
    fail<ValueError>("there are ", x.shape()[0], " edges, but the other operand is ", y.shape());
  const int64_t rank = std::max(x.ndim(), y.ndim());
  const Tensor a = regrouped(x, 1, 0, Shape(rank - x.ndim(), 1)),
               b = regrouped(y, 1, 0, Shape(rank - y.ndim(), 1));
  if (how == "add") return a + b;
  if (how == "sub") return a - b;
  if (how == "mul") return a * b;
  if (how == "div") return a / b;
  fail<ValueError>("message_op is 'add', 'sub', 'mul' or 'div', not '", how, "'");
}

}  // namespace

Tensor segment_sum_composite(const Tensor& data, const Tensor& segment_ids) {
  return by_segment(data, segment_ids, "sum");
}
Tensor segment_mean_composite(const Tensor& data, const Tensor& segment_ids) {
  return by_segment(data, segment_ids, "mean");
}
Tensor segment_max_composite(const Tensor& data, const Tensor& segment_ids) {
  return by_segment(data, segment_ids, "max");
}
Tensor segment_min_composite(const Tensor& data, const Tensor& segment_ids) {
  return by_segment(data, segment_ids, "min");
}

Tensor send_u_recv_composite(const Tensor& x, const Tensor& src_index, const Tensor& dst_index,
                             const std::string& reduce_op, std::optional<int64_t> out_size) {
  const Tensor rows = sent(x, src_index);
  return received(rows, dst_index, count_nodes(x, out_size), reduce_op);
}

Tensor send_ue_recv_composite(const Tensor& x, const Tensor& y, const Tensor& src_index,
                              const Tensor& dst_index, const std::string& message_op,
                              const std::string& reduce_op, std::optional<int64_t> out_size) {
  const bool rounds = is_inexact(x.dtype());
  const Tensor rows = sent(x, src_index);
  const Tensor totals = received(message(rounds ? widened(rows) : rows, y, message_op), dst_index,
                                 count_nodes(x, out_size), reduce_op);
  return rounds ? rounded_like(totals, x) : totals;
}

Tensor send_uv_composite(const Tensor& x, const Tensor& y, const Tensor& src_index,
                         const Tensor& dst_index, const std::string& message_op) {
  const Tensor sources = sent(x, src_index);
  return message(sources, sent(y, dst_index), message_op);
}

}  // namespace argand::ops
