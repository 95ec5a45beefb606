#include "graph/files/file.h"

#include "amp/rules.h"
#include "argand/ops.h"
#include "core/fail.h"
#include "core/files.h"
#include "core/observer.h"
#include "graph/files/encoding.h"
#include "graph/files/version1.h"

namespace argand::graph::files {

using namespace detail;

namespace {

constexpr std::string_view magic(
    "\x89"
    "ARGRAPH");
constexpr int64_t format_version = 2;
// The magic, the version, and the body's length and checksum.
constexpr size_t header_bytes = 32;
constexpr int deepest_body = 16;
// In place of a dtype, for a value that is a plain number.
constexpr std::string_view number_type = "number";

void encode_cast_rules(Writer& out, const CastRules* rules) {
  out.integer(static_cast<int64_t>(rules ? rules->level : amp::Level::O0));
  if (!rules) return;
  out.text(to_string(rules->dtype));
  // By name, since the rules are in the order of the operators' addresses.
  std::map<std::string_view, bool> is_narrow;
  for (const auto& [op, policy] : rules->overrides)
    is_narrow[op->full_name] = policy == CastPolicy::narrow;
  out.integer(std::ssize(is_narrow));
  for (const auto& [name, narrow] : is_narrow) out.text(name), out.integer(narrow);
}

const CastRules* decode_cast_rules(Reader& in) {
  const int64_t level = in.integer();
  if (level == 0) return nullptr;
  if (level != 1 && level != 2) fail<ValueError>("it has the unknown auto_cast level ", level);
  amp::Options options{static_cast<amp::Level>(level), in.dtype()};
  for (size_t left = in.count(); left > 0; --left) {
    std::string name = in.words();
    (in.integer() != 0 ? options.narrow : options.wide).push_back(std::move(name));
  }
  return amp::rules_for(options);
}

void encode_graph(Writer& out, const Graph& graph) {
  // The file numbers the values as they appear.
  std::vector<int64_t> numbers(graph.types.size());
  int64_t defined = 0;
  const auto define = [&](int64_t value) {
    numbers[value] = defined++;
    const ValueType& type = graph.types[value];
    if (type.is_number) return out.text(number_type);
    out.text(to_string(type.dtype));
    out.text(to_string(type.device));
    out.integers(type.shape);
  };
  out.text(graph.arrangement);
  out.integer(std::ssize(graph.inputs));
  std::ranges::for_each(graph.inputs, define);
  out.integer(std::ssize(graph.constants));
  for (const auto& [value, tensor, is_written] : graph.constants) {
    define(value);
    out.integer(is_written);
    const Tensor dense = astype(tensor, tensor.dtype(), true, Device());
    out.text({static_cast<const char*>(dense.raw_data()),
              static_cast<size_t>(dense.size() * itemsize(dense.dtype()))});
  }
  out.integer(std::ssize(graph.nodes));
  for (const Node& node : graph.nodes) {
    if (node.instruction->holds_function) {
      fail<ValueError>("jit.save: a file cannot hold a ", node.instruction->name,
                       " inside the body of a transform or of control flow");
    }
    encode_call(out, node, numbers);
    for (const auto& body : node.instruction->bodies) encode_graph(out, *body);
    out.integer(std::ssize(node.numbers));
    for (const NumberUse& use : node.numbers) {
      out.text(node.instruction->parameters[use.argument].name);
      out.integer(use.position);
      out.integer(numbers[use.value]);
    }
    out.integer(node.grad_enabled);
    encode_cast_rules(out, node.cast_rules);
    out.integer(std::ssize(node.results));
    std::ranges::for_each(node.results, define);
  }
  out.integer(std::ssize(graph.outputs));
  for (const int64_t output : graph.outputs) out.integer(numbers[output]);
}

int64_t decode_value(Reader& in, Graph& graph, bool may_be_number = false) {
  if (Reader ahead = in; may_be_number && ahead.text() == number_type) {
    in = ahead;
    return graph.add_value({.is_number = true});
  }
  ValueType type{false, in.dtype(), parse_device(in.text()), in.integers()};
  if (std::cmp_greater(type.shape.size(), max_axes) ||
      std::ranges::any_of(type.shape, [](int64_t size) { return size < free_size; }))
    fail<ValueError>("it declares a shape of ", type.shape.size(), " axes that no tensor has");
  return graph.add_value(std::move(type));
}

Graph decode_graph(Reader& in, int depth);

Node decode_node(Reader& in, Graph& graph, int depth) {
  Node node = decode_call(in, graph, find_instruction);
  Bodies bodies = node.instruction->bodies;
  for (auto& body : bodies) body = std::make_shared<Graph>(decode_graph(in, depth + 1));
  node.instruction = with_bodies(node.instruction, std::move(bodies));
  const Instruction& instruction = *node.instruction;
  for (size_t left = in.count(); left > 0; --left) {
    const std::string key = in.words();
    const auto parameter = std::ranges::find(instruction.parameters, key, &Parameter::name);
    if (parameter == instruction.parameters.end() || instruction.kind != Instruction::plain)
      fail<ValueError>(instruction.name, " has no parameter of that name that takes a size");
    node.numbers.push_back({static_cast<size_t>(parameter - instruction.parameters.begin()),
                            in.integer(), in.value(graph, true)});
  }
  node.grad_enabled = in.integer() != 0;
  node.cast_rules = decode_cast_rules(in);
  node.results.resize(in.count());
  for (int64_t& result : node.results) result = decode_value(in, graph, true);
  // The tape could call back into a body's run after its end.
  if (depth > 0 && instruction.kind != Instruction::plain)
    fail<ValueError>("a body cannot hold ", instruction.name);
  return node;
}

Graph decode_graph(Reader& in, int depth) {
  if (depth > deepest_body) fail<ValueError>("its bodies nest too deep");
  Graph graph;
  graph.arrangement = in.text();
  graph.inputs.resize(in.count());
  for (int64_t& input : graph.inputs) input = decode_value(in, graph);
  for (size_t left = in.count(); left > 0; --left) {
    const int64_t value = decode_value(in, graph);
    const bool is_written = in.integer() != 0;
    graph.constants.push_back({value, in.elements(graph.types[value]), is_written});
  }
  for (size_t left = in.count(); left > 0; --left)
    graph.nodes.push_back(decode_node(in, graph, depth));
  graph.outputs.resize(in.count());
  for (int64_t& output : graph.outputs) output = in.value(graph);
  return graph;
}

}  // namespace

void write_file(const Graph& graph, const std::filesystem::path& path) {
  Writer out;
  encode_graph(out, graph);
  const std::string& body = out.bytes;
  Writer header{std::string(magic)};
  for (const int64_t field : {format_version, std::ssize(body), int64_t{crc32(body)}})
    header.integer(field);
  replace_file(path, {header.bytes, body});
}

Graph read_file(const std::filesystem::path& path) {
  const auto refuse = [&](const auto&... cause) { fail<ValueError>(path.string(), cause...); };
  // The header is checked first, so that a huge file of another kind is never read.
  const std::string header = read_bytes(path, 0, header_bytes);
  if (header.size() < header_bytes || !header.starts_with(magic)) {
    const std::string_view advice =
        header.starts_with(magic) ? "" : advice_on_format(read_bytes(path, 0, format_sample_bytes));
    refuse(" is not a graph file, which only jit.save writes", advice.empty() ? "" : ": ", advice);
  }
  Reader fields(std::string_view(header).substr(magic.size()));
  const int64_t version = fields.integer();
  if (version < 1 || version > format_version) {
    refuse(" has format version ", version, ", and this Argand reads versions 1 to ",
           format_version, version > format_version ? "; upgrade Argand" : "");
  }
  const int64_t length = fields.integer();
  if (const auto found = std::filesystem::file_size(path) - header_bytes;
      std::cmp_not_equal(found, length))
    refuse(" is damaged: it claims ", length, " bytes after its header, but has ", found);
  const std::string body = read_bytes(path, header_bytes, length);
  if (fields.integer() != crc32(body)) refuse(" is damaged: its checksum is wrong");
  try {
    // A constant that is made here is no call of a function that is being traced.
    const Observing unseen(nullptr);
    Reader in(body);
    Graph graph = version == 1 ? decode_version1(in) : decode_graph(in, 0);
    if (!in.at_end()) fail<ValueError>("it goes on after its end");
    return graph;
  } catch (const MemoryError&) {
    throw;
  } catch (const Error& error) {
    fail<ValueError>(path.string(), " cannot be loaded: ", error.what());
  }
}

}  // namespace argand::graph::files
