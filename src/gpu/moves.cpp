// Joining many tensors in one launch, and transposing copies.
#include "generated/gpu.h"
#include "gpu/backend.h"
#include "meta/arrays.h"

namespace argand::gpu {
namespace {

// A tensor as a matrix whose columns are the axes from the joined one on. Sizes are in bytes.
struct JoinedPiece {
  const char* data;
  int64_t row_stride, row_bytes, step;
};

std::optional<JoinedPiece> as_piece(const Tensor& x, int64_t axis) {
  plan::Axes rows, columns;
  for (int64_t i = 0; i < x.ndim(); ++i)
    (i < axis ? rows : columns).push(plan::axis_of({&x, 1}, x.shape(), i));
  if (rows.all().size() > 1 || columns.all().size() > 1) return std::nullopt;
  const plan::Axis row = rows.take_last(), column = columns.take_last();
  const int64_t size = itemsize(x.dtype()), step = column.size == 1 ? size : column.strides[0];
  if (std::abs(step) > INT32_MAX || column.size * size > INT32_MAX) return std::nullopt;
  return JoinedPiece{static_cast<const char*>(x.raw_data()), row.strides[0], column.size * size,
                     step};
}

// The pieces go to `out`, from `offset` bytes into each of its rows.
void join(std::span<const JoinedPiece> pieces, const Tensor& out, int64_t rows, int64_t offset) {
  if (pieces.empty()) return;
  // Threads move the widest unit that every piece allows.
  const int64_t size = itemsize(out.dtype()), out_row_bytes = out.size() / rows * size;
  char* const first = static_cast<char*>(out.raw_data()) + offset;
  uint64_t bits = 16 | reinterpret_cast<uintptr_t>(first) | out_row_bytes;
  for (const JoinedPiece& piece : pieces)
    bits |= reinterpret_cast<uintptr_t>(piece.data) | piece.row_stride | piece.row_bytes |
            (piece.step == size ? 0 : size);
  const int64_t unit = int64_t{1} << std::countr_zero(bits);

  constexpr size_t few = 8;
  const size_t capacity = pieces.size() <= few ? few : most_joined;
  Fields table;
  int64_t columns = 0;
  for (size_t i = 0; i < capacity; ++i) {
    const JoinedPiece piece = i < pieces.size() ? pieces[i] : JoinedPiece{};
    columns += piece.row_bytes / unit;
    table.add(fields_of(piece.data, piece.row_stride));
    table.add_bytes(std::array{static_cast<int32_t>(columns),
                               static_cast<int32_t>(piece.step == size ? unit : piece.step)});
  }
  const std::string type = unit == 16 ? "Packet<u64, 2>" : "u" + std::to_string(8 * unit);
  launch(out.device(), {"moves", instance("Join", {type, std::to_string(capacity)})},
         blocks_for(rows * columns),
         fields_of(rows * columns, pieces.size(), columns, out_row_bytes, first, table));
}

}  // namespace

void concat_kernel(const DeviceContext& /*context*/, const std::vector<Tensor>& arrays,
                   int64_t axis, const Tensor& out) {
  const int64_t size = itemsize(out.dtype()), rows = meta::spanned_size(out.shape(), 0, axis);
  std::vector<JoinedPiece> pieces;
  int64_t start = 0, offset = 0;
  const auto join_listed = [&] {
    join(pieces, out, rows, start);
    pieces.clear();
    start = offset;
  };
  for (const Tensor& x : arrays) {
    if (x.size() == 0) continue;
    const int64_t row_bytes = x.size() / rows * size;
    // A complex view of real memory may be aligned only as its parts are.
    const bool is_aligned = reinterpret_cast<uintptr_t>(x.raw_data()) % size == 0 &&
                            reinterpret_cast<uintptr_t>(out.raw_data()) % size == 0;
    const std::optional<JoinedPiece> piece =
        x.dtype() == out.dtype() && is_aligned ? as_piece(x, axis) : std::nullopt;
    if (!piece || pieces.size() == most_joined || offset + row_bytes - start > INT32_MAX)
      join_listed();
    if (piece) {
      pieces.push_back(*piece);
    } else {
      copy_into(view_of(out, x.shape(), out.strides(), offset), x);
      start += row_bytes;
    }
    offset += row_bytes;
  }
  join_listed();
}

bool try_transposing(const Tensor& out, const Tensor& x) {
  constexpr int64_t shortest = transpose_tile / 2;
  if (x.dtype() != out.dtype() || x.dtype() == DType::boolean || x.shape() != out.shape())
    return false;
  const int64_t size = itemsize(x.dtype());
  const Tensor both[] = {x, out};
  Walk batch{.axes = {}, .streams = 2};
  for (int64_t axis = 0; axis < x.ndim(); ++axis)
    batch.axes.push(plan::axis_of(both, x.shape(), axis));
  const auto take_dense = [&](int stream) {
    const std::span<const plan::Axis> axes = batch.axes.all();
    const auto found =
        std::ranges::find(axes, size, [=](const plan::Axis& axis) { return axis.strides[stream]; });
    return found == axes.end() ? plan::Axis() : batch.axes.take(found - axes.begin());
  };
  const plan::Axis column = take_dense(1), row = take_dense(0);
  if (std::min(row.size, column.size) < shortest) return false;
  launch(
      out.device(), {"moves", instance("Transpose", {bits_name(x.dtype()), type_name(batch)})},
      batch.steps() * divide_up(row.size, transpose_tile) * divide_up(column.size, transpose_tile),
      fields_of(batch, row.size, column.size, column.strides[0], row.strides[1], x, out));
  return true;
}

}  // namespace argand::gpu
