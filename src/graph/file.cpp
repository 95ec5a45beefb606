// The graph file. docs/graphs.md describes the format.
#include "core/fail.h"
#include "core/files.h"
#include "generated/composites.h"
#include "graph/encoding.h"
#include "graph/stored.h"
#include "meta/views.h"

namespace argand::graph {

using namespace detail;

namespace {

constexpr std::string_view magic(
    "\x89"
    "ARGRAPH");
constexpr int64_t format_version = 1;
// The magic, the version, and the body's length and checksum.
constexpr size_t header_bytes = 32;

std::string encode_body(const Stored& stored) {
  const Graph& graph = stored.graph;
  Writer out;
  ValueMap<int64_t> numbers;
  const auto number_of = [&](const Tensor& value) { return numbers.at(id_of(value)); };
  const auto define = [&](const std::vector<Tensor>& values) {
    out.integer(std::ssize(values));
    for (const Tensor& value : values) {
      numbers.emplace(id_of(value), numbers.size());
      out.text(to_string(value.dtype()));
      out.text(to_string(value.device()));
      out.integers(value.shape());
      out.integers(value.strides());
      const auto free = graph.free_axes.find(id_of(value));
      out.integers(meta::listed_axes(free == graph.free_axes.end() ? 0 : free->second));
    }
  };
  out.text(stored.arrangement);
  define(graph.inputs);
  out.integer(std::ssize(graph.nodes));
  for (const Node& node : graph.nodes) {
    out.bytes += encode_call(node, number_of);
    define(node.results);
  }
  out.integer(std::ssize(graph.outputs));
  for (const Tensor& output : graph.outputs) out.integer(number_of(output));
  out.integer(std::ssize(stored.constants));
  for (const Tensor& constant : stored.constants) {
    const Tensor dense = astype(constant.detach(), constant.dtype(), true, Device());
    out.text({static_cast<const char*>(dense.raw_data()),
              static_cast<size_t>(dense.size() * itemsize(dense.dtype()))});
  }
  return std::move(out.bytes);
}

Tensor decode_constant(std::string_view bytes, const Tensor& value) {
  const int64_t size = itemsize(value.dtype());
  if (std::ssize(bytes) % size != 0 || std::ssize(bytes) / size != value.size())
    fail<ValueError>(bytes.size(), " bytes do not fill a ", value.dtype(), value.shape());
  const DType dtype = value.dtype() == DType::boolean ? DType::uint8 : value.dtype();
  return astype(copy_from_host(bytes.data(), value.size(), dtype, value.shape()), value.dtype(),
                false, value.device());
}

Stored decode_body(std::string_view body) {
  Reader in(body);
  Stored stored;
  Graph& graph = stored.graph;
  std::vector<Tensor> values;
  const auto define = [&] {
    std::vector<Tensor> defined(in.count());
    for (Tensor& value : defined) {
      const DType dtype = in.dtype();
      const Device device = parse_device(in.text());
      const Layout layout{in.integers(), in.integers(), 0, dtype};
      meta::byte_range(layout);
      values.push_back(value = new_value(layout.shape, layout.strides, dtype, device));
      if (const meta::AxisSet free = meta::normalize_axes(in.integers(), value.ndim()))
        graph.free_axes[id_of(value)] = free;
    }
    return defined;
  };
  stored.arrangement = in.text();
  graph.inputs = define();
  for (size_t left = in.count(); left > 0; --left) {
    Node& node = graph.nodes.emplace_back(decode_call(in, values));
    node.results = define();
  }
  graph.outputs.resize(in.count());
  for (Tensor& output : graph.outputs) output = in.value(values);
  const size_t count = in.count();
  if (count > graph.inputs.size()) fail<ValueError>("it has more constants than inputs");
  for (const Tensor& value : std::span(graph.inputs).last(count))
    stored.constants.push_back(decode_constant(in.text(), value));
  if (!in.at_end()) fail<ValueError>("it goes on after its last constant");
  verify(graph);
  return stored;
}

}  // namespace

void write_file(const Stored& stored, const std::filesystem::path& path) {
  const std::string body = encode_body(stored);
  Writer header{std::string(magic)};
  for (const int64_t field : {format_version, std::ssize(body), int64_t{crc32(body)}})
    header.integer(field);
  replace_file(path, {header.bytes, body});
}

Stored read_file(const std::filesystem::path& path) {
  const auto refuse = [&](const auto&... cause) { fail<ValueError>(path.string(), cause...); };
  // The header is checked first, so that a huge file of another kind is never read.
  const std::string header = read_bytes(path, 0, header_bytes);
  if (header.size() < header_bytes || !header.starts_with(magic)) {
    const std::string_view advice =
        header.starts_with(magic) ? "" : advice_on_format(read_bytes(path, 0, format_sample_bytes));
    refuse(" is not a graph file, which only jit.save writes", advice.empty() ? "" : ": ", advice);
  }
  Reader fields(std::string_view(header).substr(magic.size()));
  if (const int64_t version = fields.integer(); version != format_version) {
    refuse(" has format version ", version, ", and this Argand reads version ", format_version,
           version > format_version ? "; upgrade Argand" : "");
  }
  const int64_t length = fields.integer();
  if (const auto found = std::filesystem::file_size(path) - header_bytes;
      std::cmp_not_equal(found, length))
    refuse(" is damaged: it claims ", length, " bytes after its header, but has ", found);
  const std::string body = read_bytes(path, header_bytes, length);
  if (fields.integer() != crc32(body)) refuse(" is damaged: its checksum is wrong");
  try {
    return decode_body(body);
  } catch (const MemoryError&) {
    throw;
  } catch (const Error& error) {
    fail<ValueError>(path.string(), " cannot be loaded: ", error.what());
  }
}

}  // namespace argand::graph
