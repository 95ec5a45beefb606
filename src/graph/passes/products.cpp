// A transpose is a view, which the product's kernel reads through its strides. A conjugate or a
// copy beside one would cost a pass over the matrix; here the kernel takes that on too.
#include "generated/operators.h"
#include "graph/passes.h"

namespace argand::graph {

using detail::unbox;

namespace {

class Folder {
 public:
  void run(Graph& graph) {
    for (const Node& given : graph.nodes) {
      Node node = given;
      if (node.op == &op::bmm || node.op == &op::_matmul) fold(node);
      for (const Tensor& result : given.results) producers_[id_of(result)] = &given;
      nodes_.push_back(std::move(node));
    }
    graph.nodes = std::move(nodes_);
  }

 private:
  struct Source {
    Tensor value;
    bool conjugated = false;
  };

  void fold(Node& product) {
    for (size_t side = 0; side < 2; ++side) {
      const std::optional<Source> source = source_of(unbox<Tensor>(product.arguments[side]));
      if (!source) continue;
      product.op = &op::_matmul;
      product.arguments.resize(4, false);
      product.arguments[side] = source->value;
      product.arguments[2 + side] = unbox<bool>(product.arguments[2 + side]) != source->conjugated;
    }
  }

  // The value's elements without the conjugates and copies that made it; nothing if there are none.
  std::optional<Source> source_of(const Tensor& value, int depth = 0) {
    constexpr int longest_chain = 8;
    const auto found = producers_.find(id_of(value));
    if (found == producers_.end() || depth == longest_chain) return std::nullopt;
    const Node& producer = *found->second;
    const Tensor* operand =
        producer.arguments.empty() ? nullptr : std::get_if<Tensor>(producer.arguments.data());
    if (!operand || operand->dtype() != value.dtype()) return std::nullopt;

    if (producer.op == &op::conj || producer.op == &op::_cast) {
      Source source = source_of(*operand, depth + 1).value_or(Source{*operand});
      source.conjugated ^= producer.op == &op::conj;
      return source;
    }
    // These two name bytes, not elements.
    if (!producer.op->view || producer.op == &op::_place || producer.op == &op::_window)
      return std::nullopt;
    const std::optional<Source> source = source_of(*operand, depth + 1);
    if (!source) return std::nullopt;
    Node view = producer;
    view.arguments[0] = source->value;
    const std::optional<detail::Layout> layout = view.op->view(view.arguments);
    if (!layout) return std::nullopt;
    view.results = {new_value(layout->shape, layout->strides, layout->dtype, value.device())};
    return Source{nodes_.emplace_back(std::move(view)).results[0], source->conjugated};
  }

  ValueMap<const Node*> producers_;
  std::vector<Node> nodes_;
};

}  // namespace

void fold_into_products(Graph& graph) { Folder().run(graph); }

}  // namespace argand::graph
