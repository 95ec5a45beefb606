#include "graph/files/encoding.h"

#include <bit>

#include "argand/ops.h"
#include "core/fail.h"

namespace argand::graph::files {

using namespace detail;

static_assert(std::endian::native == std::endian::little);

void Writer::integer(int64_t number) {
  bytes.append(std::bit_cast<std::array<char, sizeof number>>(number).data(), sizeof number);
}

void Writer::text(std::string_view text) {
  integer(std::ssize(text));
  bytes += text;
}

void Writer::integers(const Shape& numbers) {
  integer(std::ssize(numbers));
  for (const int64_t number : numbers) integer(number);
}

int64_t Reader::integer() {
  int64_t number = 0;
  if (rest_.size() < sizeof number) fail<ValueError>("it ends in the middle of a number");
  std::memcpy(&number, rest_.data(), sizeof number);
  rest_.remove_prefix(sizeof number);
  return number;
}

size_t Reader::count(size_t item_bytes) {
  const int64_t length = integer();
  if (static_cast<uint64_t>(length) > rest_.size() / item_bytes)
    fail<ValueError>("it claims ", length, " items where ", rest_.size(), " bytes are left");
  return length;
}

std::string_view Reader::text() {
  const size_t length = count(1);
  return std::exchange(rest_, rest_.substr(length)).substr(0, length);
}

Shape Reader::integers() {
  Shape numbers(count(), 0);
  for (int64_t& number : numbers) number = integer();
  return numbers;
}

int64_t Reader::value(const Graph& graph, bool is_number) {
  const int64_t number = integer();
  if (number < 0 || number >= std::ssize(graph.types))
    fail<ValueError>("it uses value ", number, ", which is not defined");
  if (graph.types[number].is_number != is_number)
    fail<ValueError>("it uses value ", number, " as a ", is_number ? "number" : "tensor");
  return number;
}

Tensor Reader::elements(const ValueType& type) {
  const std::string_view bytes = text();
  const int64_t size = itemsize(type.dtype);
  const int64_t length = element_count(type.shape);
  if (std::ssize(bytes) % size != 0 || std::ssize(bytes) / size != length)
    fail<ValueError>(bytes.size(), " bytes do not fill a ", type.dtype, type.shape);
  // Any byte but 0 is true.
  const DType stored = type.dtype == DType::boolean ? DType::uint8 : type.dtype;
  return astype(copy_from_host(bytes.data(), length, stored, type.shape), type.dtype, false,
                type.device);
}

namespace {

// What follows. These numbers are in stored files, so new ones go last.
enum Tag : uint8_t {
  none,
  tensor,
  tensor_list,
  scalar,
  integer,
  real,
  flag,
  dtype,
  device,
  integer_list,
  text,
  index,
  slice,
  ellipsis,
  huge_integer,
  // A list of tensors in which each is preceded by whether it is there.
  gradient_list,
};

// A name from a file, made fit for a message.
std::string shown(std::string_view name) {
  std::string text(name.substr(0, 60));
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return '\'' + text + '\'';
}

struct Encoder {
  Writer& out;
  const std::vector<int64_t>& numbers_in_file;
  // The value of the next tensor among the arguments.
  const int64_t*& next;

  void put(Tag tag, int64_t number) const { out.integer(tag), out.integer(number); }
  void put(Tag tag, std::string_view name) const { out.integer(tag), out.text(name); }

  void operator()(std::monostate /*none*/) const { out.integer(none); }
  void operator()(NewAxis /*none*/) const { out.integer(none); }
  void operator()(Ellipsis /*dots*/) const { out.integer(ellipsis); }
  void operator()(const Tensor& /*slot*/) const { put(tensor, numbers_in_file[*next++]); }
  void operator()(int64_t number) const { put(integer, number); }
  void operator()(double number) const { put(real, std::bit_cast<int64_t>(number)); }
  void operator()(bool truth) const { put(flag, truth); }
  void operator()(DType type) const { put(dtype, to_string(type)); }
  void operator()(Device place) const { put(device, to_string(place)); }
  void operator()(const std::string& words) const { put(text, words); }
  void operator()(const Shape& numbers) const { out.integer(integer_list), out.integers(numbers); }
  void operator()(const Scalar& number) const {
    if (number.is_huge_integer()) return put(huge_integer, std::bit_cast<int64_t>(number.real()));
    std::array<int64_t, 2> bits{};
    number.write(number.dtype(), bits.data());
    put(scalar, to_string(number.dtype()));
    for (const int64_t word : bits) out.integer(word);
  }
  void operator()(const std::vector<Tensor>& slots) const {
    const std::span values(std::exchange(next, next + slots.size()), slots.size());
    const bool has_gaps = std::ranges::count(values, no_value) > 0;
    put(has_gaps ? gradient_list : tensor_list, std::ssize(values));
    for (const int64_t value : values) {
      if (has_gaps) out.integer(value != no_value);
      if (value != no_value) out.integer(numbers_in_file[value]);
    }
  }
  void operator()(const Slice& range) const {
    put(slice, range.step);
    for (const auto& end : {range.start, range.stop}) end ? put(integer, *end) : out.integer(none);
  }
  void operator()(const Index& key) const {
    put(index, std::ssize(key));
    for (const IndexItem& item : key) std::visit(*this, item);
  }
  // Only the tape holds these.
  [[noreturn]] void operator()(const TensorSpec& /*spec*/) const { std::abort(); }
  [[noreturn]] void operator()(const std::vector<TensorSpec>& /*specs*/) const { std::abort(); }
};

// Notes its value in the node, and gives what stands for it among the arguments.
Tensor decode_tensor(Reader& in, const Graph& graph, std::vector<int64_t>& tensors) {
  tensors.push_back(in.value(graph));
  return {};
}

IndexItem decode_index_item(Reader& in, const Graph& graph, std::vector<int64_t>& tensors) {
  switch (const int64_t tag = in.integer()) {
    case none: return NewAxis();
    case ellipsis: return Ellipsis();
    case tensor: return decode_tensor(in, graph, tensors);
    case integer: return in.integer();
    case slice: {
      Slice range{.step = in.integer()};
      for (auto* end : {&range.start, &range.stop}) {
        if (in.integer() != none) *end = in.integer();
      }
      return range;
    }
    default: fail<ValueError>("an index has an item of the unknown kind ", tag);
  }
}

Value decode_argument(Reader& in, int64_t tag, const Graph& graph, std::vector<int64_t>& tensors) {
  switch (tag) {
    case none: return {};
    case tensor: return decode_tensor(in, graph, tensors);
    case integer: return box(in.integer());
    case real: return box(std::bit_cast<double>(in.integer()));
    case flag: return box(in.integer() != 0);
    case dtype: return in.dtype();
    case device: return parse_device(in.text());
    case text: return in.words();
    case integer_list: return in.integers();
    case huge_integer: return Scalar::huge_integer(std::bit_cast<double>(in.integer()));
    case scalar: {
      const DType type = in.dtype();
      const std::array bits{in.integer(), in.integer()};
      return type == DType::boolean ? Scalar(bits[0] != 0) : Scalar::read(type, bits.data());
    }
    case tensor_list:
    case gradient_list: {
      std::vector<Tensor> slots(in.count());
      for (size_t i = 0; i < slots.size(); ++i)
        tensors.push_back(tag == tensor_list || in.integer() != 0 ? in.value(graph) : no_value);
      return slots;
    }
    case index: {
      Index key(in.count());
      for (IndexItem& item : key) item = decode_index_item(in, graph, tensors);
      return key;
    }
    default: fail<ValueError>("an argument is of the unknown kind ", tag);
  }
}

// `held` is the argument's type if it is a tensor.
bool accepts(const Parameter& parameter, int64_t tag, const ValueType* held) {
  const bool number = tag == scalar || tag == huge_integer;
  if (tag == none) return parameter.optional;
  switch (parameter.type) {
    case ParameterType::tensor: return held;
    case ParameterType::operand: return held || number;
    case ParameterType::tensor_list: return tag == tensor_list;
    case ParameterType::condition: return held && held->dtype == DType::boolean;
    case ParameterType::indices: return held && is_integer(held->dtype);
    case ParameterType::counts: return held || number;
    case ParameterType::scalar: return number;
    case ParameterType::integer:
    case ParameterType::offset: return tag == integer;
    case ParameterType::real: return tag == real;
    case ParameterType::order: return tag == real || tag == text;
    case ParameterType::padding: return tag == integer_list || tag == text;
    case ParameterType::flag: return tag == flag;
    case ParameterType::integer_list: return tag == integer_list;
    case ParameterType::sections:
    case ParameterType::axis_pairs: return tag == integer || tag == integer_list;
    case ParameterType::dtype: return tag == dtype;
    case ParameterType::device: return tag == device;
    case ParameterType::text: return tag == text;
    case ParameterType::index: return tag == index;
  }
  return false;
}

}  // namespace

DType Reader::dtype() {
  const std::string_view given = text();
  for (int i = 0; i < dtype_count; ++i) {
    if (to_string(static_cast<DType>(i)) == given) return static_cast<DType>(i);
  }
  fail<ValueError>("it has the unknown dtype ", shown(given));
}

std::string Reader::words() {
  const std::string_view given = text();
  if (std::ranges::any_of(given, [](unsigned char byte) { return byte > 127; }))
    fail<ValueError>("the text ", shown(given), " is not ASCII");
  return std::string(given);
}

void encode_call(Writer& out, const Node& node, const std::vector<int64_t>& numbers) {
  out.text(node.instruction->name);
  out.integer(std::ssize(node.arguments));
  const int64_t* next = node.tensors.data();
  for (size_t i = 0; i < node.arguments.size(); ++i) {
    out.text(node.instruction->parameters[i].name);
    std::visit(Encoder{out, numbers, next}, node.arguments[i]);
  }
}

Node decode_call(Reader& in, const Graph& graph, FindInstruction find) {
  const std::string_view name = in.text();
  Node node{find(name)};
  if (!node.instruction) {
    fail<ValueError>(
        "it uses the operator ", shown(name),
        name.find("::") == name.npos ? ", which this version lacks" : "; load its extension first");
  }
  const std::vector<Parameter>& parameters = node.instruction->parameters;

  struct Given {
    std::optional<Value> argument;
    std::vector<int64_t> tensors;
  };
  std::vector<Given> given(parameters.size());
  for (size_t left = in.count(); left > 0; --left) {
    const std::string_view key = in.text();
    const auto parameter = std::ranges::find(parameters, key, &Parameter::name);
    if (parameter == parameters.end())
      fail<ValueError>(name, " has no parameter ", shown(key), " in this version");
    const int64_t tag = in.integer();
    std::vector<int64_t> tensors;
    Value argument = decode_argument(in, tag, graph, tensors);
    const bool is_list = tag == gradient_list && node.instruction->allows_gaps;
    if (!accepts(*parameter, is_list ? int64_t{tensor_list} : tag,
                 tag == tensor ? &graph.types[tensors[0]] : nullptr))
      fail<ValueError>(name, "'s argument ", key, " is of the wrong kind");
    given[parameter - parameters.begin()] = {std::move(argument), std::move(tensors)};
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto& [argument, tensors] = given[i];
    if (!argument && !parameters[i].default_value)
      fail<ValueError>(name, " lacks its argument ", parameters[i].name);
    node.arguments.push_back(argument ? *argument : parameters[i].default_value());
    node.tensors.insert(node.tensors.end(), tensors.begin(), tensors.end());
  }
  return node;
}

}  // namespace argand::graph::files
