// A graph as text, for people to read.
#include <sstream>

#include "core/fail.h"
#include "graph/files/graph.h"

namespace argand::graph::files {

using detail::append;

namespace {

class Printer {
 public:
  Printer(const Graph& graph, const std::map<int64_t, std::string>& names)
      : graph_(graph), names_(names) {}

  std::string print() && {
    text_ = "graph(";
    join(graph_.inputs, [&](int64_t input) { declare(input); });
    text_ += ") {\n";
    for (const Constant& constant : graph_.constants) {
      text_ += "  ";
      declare(constant.value);
      text_ += " = constant\n";
    }
    for (const Node& node : graph_.nodes) print(node);
    text_ += "  return ";
    join(graph_.outputs, [&](int64_t output) { name(output); });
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

  void name(int64_t value) {
    if (const auto found = names_.find(value); found != names_.end()) {
      text_ += found->second;
    } else {
      text_ += value == no_value ? "None" : "%" + std::to_string(value);
    }
  }

  void declare(int64_t value) {
    name(value);
    const ValueType& type = graph_.types[value];
    if (type.is_number) return;
    text_ += ": ";
    append(text_, type.dtype);
    append(text_, type.shape);
    if (type.device != Device()) text_ += "@" + to_string(type.device);
  }

  void print(const Node& node) {
    node_ = &node;
    next_tensor_ = 0;
    text_ += "  ";
    join(node.results, [&](int64_t result) { declare(result); });
    if (!node.results.empty()) text_ += " = ";
    text_ += node.instruction->name + '(';
    join(node.arguments, [&](const Value& argument) {
      argument_ = &argument - node.arguments.data();
      const Parameter& parameter = node.instruction->parameters[argument_];
      if (parameter.type > detail::ParameterType::indices) text_.append(parameter.name) += '=';
      std::visit([&](const auto& held) { put(held); }, argument);
    });
    text_ += ")\n";
    for (const auto& body : node.instruction->bodies) {
      std::istringstream lines(to_text(*body));
      for (std::string line; std::getline(lines, line);) text_ += "    " + line + '\n';
    }
  }

  // A number of the present argument, or the value that takes its place when the graph runs.
  void number(int64_t position, const Scalar& literal) {
    const auto use = std::ranges::find_if(node_->numbers, [&](const NumberUse& candidate) {
      return candidate.argument == argument_ && candidate.position == position;
    });
    use == node_->numbers.end() ? append(text_, literal) : name(use->value);
  }

  void put(const Tensor& /*slot*/) { name(node_->tensors[next_tensor_++]); }
  void put(const Scalar& literal) { number(0, literal); }
  void put(int64_t literal) { number(0, literal); }
  void put(double literal) { number(0, literal); }
  void put(bool truth) { text_ += truth ? "True" : "False"; }
  void put(DType dtype) { append(text_, dtype); }
  void put(Device device) { append(text_, device); }
  void put(const std::string& words) { text_ += '\'' + words + '\''; }
  void put(const std::vector<Tensor>& slots) {
    text_ += '[';
    join(slots, [&](const Tensor& slot) { put(slot); });
    text_ += ']';
  }
  void put(const Shape& sizes) {
    text_ += '[';
    join(sizes, [&](const int64_t& size) { number(&size - sizes.begin(), size); });
    text_ += ']';
  }
  void put(const Index& key) {
    text_ += '[';
    join(key, [&](const IndexItem& item) { put_item(item, 3 * (&item - key.data())); });
    text_ += ']';
  }
  template <class Nothing> void put(const Nothing& /*none*/) { text_ += "None"; }

  void put_item(const IndexItem& item, int64_t position) {
    if (const auto* slice = std::get_if<Slice>(&item)) {
      if (slice->start) number(position, *slice->start);
      text_ += ':';
      if (slice->stop) number(position + 1, *slice->stop);
      text_ += ':';
      number(position + 2, slice->step);
    } else if (const auto* place = std::get_if<int64_t>(&item)) {
      number(position, *place);
    } else if (const auto* slot = std::get_if<Tensor>(&item)) {
      put(*slot);
    } else {
      text_ += std::holds_alternative<Ellipsis>(item) ? "..." : "None";
    }
  }

  const Graph& graph_;
  const std::map<int64_t, std::string>& names_;
  std::string text_;
  // What is being printed.
  const Node* node_ = nullptr;
  size_t argument_ = 0;
  size_t next_tensor_ = 0;
};

}  // namespace

std::string to_text(const Graph& graph, const std::map<int64_t, std::string>& names) {
  return Printer(graph, names).print();
}

}  // namespace argand::graph::files
