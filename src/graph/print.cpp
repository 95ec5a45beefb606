// A graph as text, for people to read.
#include "core/fail.h"
#include "graph/ir.h"

namespace argand::graph {

using detail::append;

namespace {

class Printer {
 public:
  explicit Printer(const Graph& graph) : graph_(graph) {}

  std::string print() && {
    text_ = "graph(";
    join(graph_.inputs, [&](const Tensor& input) { declare(input); });
    text_ += ") {\n";
    for (const Node& node : graph_.nodes) print(node, "  ");
    text_ += "  return ";
    join(graph_.outputs, [&](const Tensor& output) { put(output); });
    return text_ + "\n}\n";
  }

 private:
  template <class Items, class Put> void join(const Items& items, const Put& put_item) {
    const char* separator = "";
    for (const auto& item : items) {
      text_ += std::exchange(separator, ", ");
      put_item(item);
    }
  }

  void declare(const Tensor& value) {
    put(value);
    text_ += ": ";
    append(text_, value.dtype());
    append(text_, declared_shape(graph_, value));
    if (value.device() != Device()) text_ += "@" + to_string(value.device());
  }

  void print(const Node& node, const std::string& indent) {
    text_ += indent;
    join(node.results, [&](const Tensor& result) { declare(result); });
    if (!node.results.empty()) text_ += " = ";
    text_ += node.op ? node.op->full_name : "fused";
    text_ += '(';
    join(node.arguments, [&](const Value& argument) {
      const detail::Parameter* parameter =
          node.op ? &node.op->parameters[&argument - node.arguments.data()] : nullptr;
      if (parameter && parameter->type > detail::ParameterType::indices)
        text_.append(parameter->name) += '=';
      std::visit([&](const auto& held) { put(held); }, argument);
    });
    text_ += node.op ? ")\n" : ") {\n";
    for (const Node& step : node.body) print(step, indent + "  ");
    if (!node.op) text_ += indent + "}\n";
  }

  void put(const Tensor& value) {
    text_ +=
        '%' + std::to_string(numbers_.try_emplace(id_of(value), numbers_.size()).first->second);
  }
  void put(const Slice& slice) {
    if (slice.start) put(*slice.start);
    text_ += ':';
    if (slice.stop) put(*slice.stop);
    if (slice.step != 1) text_ += ':' + std::to_string(slice.step);
  }
  void put(const IndexItem& item) {
    std::visit([&](const auto& held) { put(held); }, item);
  }
  template <class T> void put(const std::vector<T>& items) {
    text_ += '[';
    join(items, [&](const T& item) { put(item); });
    text_ += ']';
  }
  void put(const std::string& text) { text_ += '"' + text + '"'; }
  void put(bool flag) { text_ += flag ? "True" : "False"; }
  void put(std::monostate /*none*/) { text_ += "None"; }
  void put(NewAxis /*none*/) { text_ += "None"; }
  void put(Ellipsis /*dots*/) { text_ += "..."; }
  void put(const detail::TensorSpec& spec) { put(spec.shape); }
  template <class T> void put(const T& plain) { append(text_, plain); }

  const Graph& graph_;
  std::string text_;
  ValueMap<size_t> numbers_;
};

}  // namespace

std::string to_text(const Graph& graph) { return Printer(graph).print(); }

}  // namespace argand::graph
