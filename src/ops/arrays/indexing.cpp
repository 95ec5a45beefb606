// x[key], to read and to write. A key with tensors becomes a view of x and one gather or scatter.
#include "core/observer.h"
#include "generated/operators.h"
#include "ops/arrays/arrays.h"
#include "ops/fused.h"

namespace argand {
namespace {

using namespace ops;

bool holds_tensor(const Index& key) {
  return std::ranges::any_of(key,
                             [](const auto& item) { return std::holds_alternative<Tensor>(item); });
}

// How many axes of x an item stands for, unless it is the ellipsis.
int64_t axes_taken(const IndexItem& item) {
  if (const auto* tensor = std::get_if<Tensor>(&item))
    return tensor->dtype() == DType::boolean ? tensor->ndim() : 1;
  return std::holds_alternative<int64_t>(item) || std::holds_alternative<Slice>(item);
}

// The standard lets any size of a mask be 0.
bool mask_fits(const Shape& mask, const Shape& covered) {
  return std::ranges::equal(mask, covered, [](int64_t a, int64_t b) { return a == b || a == 0; });
}

// The row-major index with one more axis.
Tensor appended(const Tensor& index, int64_t size, const Tensor& positions) {
  plan::Program program;
  const plan::Term scaled = program.input(index) * size;
  return evaluate(program, scaled + program.input(positions), DType::int64);
}

class Selection {
 public:
  // With `checked`, every index is known to be in range before a kernel uses any.
  Selection(const Tensor& x, const Index& key, bool checked) {
    int64_t taken = 0;
    for (const IndexItem& item : key) taken += axes_taken(item);
    if (taken > x.ndim())
      fail<IndexError>(taken, " indices are too many for the shape ", x.shape());
    if (std::ranges::count_if(
            key, [](const auto& item) { return std::holds_alternative<Ellipsis>(item); }) > 1)
      fail<IndexError>("an index can have only one ellipsis");
    for (const IndexItem& item : key) add(x, item, x.ndim() - taken);

    const bool whole = std::ranges::all_of(basic_, [](const IndexItem& item) {
      const auto* slice = std::get_if<Slice>(&item);
      return slice && !slice->start && !slice->stop && slice->step == 1;
    });
    view_ = whole ? x : _slice(x, basic_);
    // As in NumPy, the result's axes go first if anything stands between two of the indices.
    axis_ = groups_ > 1 ? 0 : indexed_[0];
    if (groups_ > 1) view_ = moveaxis(view_, indexed_, leading_axes());
    combine(checked || terms_.size() > 1 || view_.size() == 0 || terms_[0].axis != axis_);
  }

  Tensor read() const { return reshaped(_gather(view_, index_, axis_, span()), shape_); }

  void write(const Operand& value) const {
    Tensor values = stored_like(value, view_);
    // As in NumPy, the value may have extra leading axes of size 1.
    while (values.ndim() > std::ssize(shape_) && values.shape()[0] == 1)
      values = _slice(values, {int64_t{0}});
    values = reshaped(broadcast_to(values, shape_),
                      meta::replace_axes(view_.shape(), axis_, span(), {index_.size()}));
    scatter_into(op::_scatter, view_, index_, values, axis_, span());
  }

 private:
  // Positions among `size`, along an axis of x or along the flattened axes of a mask.
  struct Positions {
    Tensor values;
    int64_t size, axis;
    bool valid;
  };

  int64_t span() const { return std::ssize(indexed_); }

  Shape leading_axes() const {
    Shape axes;
    for (int64_t i = 0; i < span(); ++i) axes.push_back(i);
    return axes;
  }

  void add(const Tensor& x, const IndexItem& item, int64_t ellipsis_axes) {
    const auto* tensor = std::get_if<Tensor>(&item);
    const bool advanced = tensor || std::holds_alternative<int64_t>(item);
    groups_ += advanced && !in_group_;
    in_group_ = advanced;
    if (tensor) {
      add_tensor(x, *tensor);
    } else if (std::holds_alternative<Ellipsis>(item)) {
      basic_.insert(basic_.end(), ellipsis_axes, Slice());
      next_axis_ += ellipsis_axes;
      next_view_axis_ += ellipsis_axes;
    } else {
      basic_.push_back(item);
      next_view_axis_ += !advanced;
    }
    next_axis_ += axes_taken(item);
  }

  void add_tensor(const Tensor& x, const Tensor& item) {
    detail::check_same_device(x.device(), item.device());
    const int64_t* sizes = x.shape().begin() + next_axis_;
    if (is_inexact(item.dtype()))
      fail<IndexError>("an index holds integers or bool, not ", item.dtype());
    if (is_integer(item.dtype())) {
      terms_.push_back({item, *sizes, next_axis_, false});
    } else if (const Shape covered(sizes, sizes + item.ndim()); mask_fits(item.shape(), covered)) {
      terms_.push_back({_true_positions(item), item.size(), next_axis_, true});
    } else {
      fail<IndexError>("the mask ", item.shape(), " does not match the sizes ", covered,
                       " from axis ", next_axis_, " of ", x.shape());
    }
    // A 0-D mask selects from a new axis.
    const int64_t count = axes_taken(item);
    if (count == 0) basic_.emplace_back(NewAxis());
    basic_.insert(basic_.end(), count, Slice());
    for (int64_t i = 0; i < std::max<int64_t>(count, 1); ++i) indexed_.push_back(next_view_axis_++);
  }

  // Makes one row-major index into all the indexed axes.
  void combine(bool check) {
    Shape common;
    for (const Positions& term : terms_) {
      try {
        common = meta::broadcast_shapes(common, term.values.shape());
      } catch (const ValueError&) {
        fail<IndexError>("the indices ", common, " and ", term.values.shape(), " do not broadcast");
      }
    }
    for (const Positions& term : terms_) {
      const Tensor values =
          check && !term.valid ? _checked_index(term.values, term.size, term.axis) : term.values;
      index_ = index_.defined() ? appended(index_, term.size, values) : values;
    }
    index_ = laid_along(index_, axis_, view_.ndim() - span() + 1);
    shape_ = meta::replace_axes(view_.shape(), axis_, span(), common);
  }

  // The key with whole slices in place of its tensors, and those tensors' axes in its view.
  Index basic_;
  Shape indexed_;
  std::vector<Positions> terms_;
  int64_t next_axis_ = 0;
  int64_t next_view_axis_ = 0;
  // Runs of neighbouring tensors and integers.
  int groups_ = 0;
  bool in_group_ = false;

  Tensor view_, index_;
  int64_t axis_ = 0;
  Shape shape_;
};

// x[mask] = number, with no count of the mask's elements, which vmap and a record could not follow.
bool fill_where(const Tensor& x, const Index& key, const Operand& value) {
  const auto* mask = key.size() == 1 ? std::get_if<Tensor>(&key[0]) : nullptr;
  const auto* tensor = std::get_if<Tensor>(&value.value());
  if (!mask || mask->dtype() != DType::boolean || mask->shape() != x.shape() ||
      (tensor && tensor->ndim() > 0))
    return false;
  assign(x, where(*mask, stored_like(value, x), x));
  return true;
}

}  // namespace

Tensor get_item(const Tensor& x, const Index& key) {
  if (auto* tracing = detail::tracer()) return std::get<Tensor>(tracing->call("getitem", {x, key}));
  return detail::as_operator("getitem", [&] {
    return holds_tensor(key) ? Selection(x, key, false).read() : _slice(x, key);
  });
}

void set_item(const Tensor& x, const Index& key, const Operand& value) {
  if (auto* tracing = detail::tracer()) {
    tracing->call("setitem", {x, key, detail::box(value)});
    return;
  }
  detail::as_operator("setitem", [&] {
    if (fill_where(x, key, value)) return;
    holds_tensor(key) ? Selection(x, key, true).write(value) : assign(_slice(x, key), value);
  });
}

}  // namespace argand
