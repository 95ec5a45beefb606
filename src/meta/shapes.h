// Rules for axes and broadcasting that all operators share.
#pragma once

#include "core/tensor_impl.h"

namespace argand::meta {

// Bit i stands for axis i.
using AxisSet = uint64_t;
constexpr bool contains(AxisSet axes, int64_t axis) { return (axes >> axis & 1) != 0; }

// Maps an axis in [-rank, rank) to [0, rank), or throws AxisError.
int64_t normalize_axis(int64_t axis, int64_t rank);
// All axes if none are given. Throws ValueError for a repeated one.
AxisSet normalize_axes(const std::optional<Shape>& axes, int64_t rank);
Shape listed_axes(AxisSet axes);
Shape reduced_shape(const Shape& shape, AxisSet axes, bool keepdims);
// How many elements go into each result of a reduction.
int64_t reduced_count(const Shape& shape, AxisSet axes);

// These throw ValueError with both shapes.
Shape broadcast_shapes(const Shape& a, const Shape& b);
void check_broadcasts_to(const Shape& from, const Shape& to);
bool broadcasts_to(const Shape& from, const Shape& to);
// The axes of `to` along which `from` is repeated.
AxisSet broadcast_axes(const Shape& from, const Shape& to);
// The tensor's stride along an axis of a broadcast result of the given rank.
int64_t broadcast_stride(const Tensor& tensor, int64_t axis, int64_t rank);

// The axes, from the one with the longest stride to the one with the shortest.
Shape memory_order(const Tensor& tensor);
// The strides that lay a shape out without gaps, with its axes in this order.
Shape dense_strides(const Shape& shape, const Shape& order);
// Whether the tensor is contiguous in some order of its axes.
bool is_dense(const Tensor& tensor);

}  // namespace argand::meta
