#include "meta/einsum.h"

#include "core/fail.h"

namespace argand::meta {

using detail::fail;

namespace {

constexpr std::string_view ellipsis = "...";
constexpr size_t npos = std::string_view::npos;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// The letters of one term, and the place of its ellipsis among them.
struct Subscripts {
  explicit Subscripts(std::string_view term) {
    for (size_t i = 0; i < term.size(); ++i) {
      if (is_letter(term[i])) {
        letters += term[i];
      } else if (gap == npos && term.substr(i).starts_with(ellipsis)) {
        gap = letters.size();
        i += ellipsis.size() - 1;
      } else if (term[i] != ' ') {
        fail<ValueError>("the term '", term, "' may hold only letters and one '...'");
      }
    }
  }

  Labels labels(int64_t ellipsis_axes) const {
    Labels all = letters;
    for (int64_t i = 1; i <= ellipsis_axes; ++i) all.insert(gap, 1, static_cast<char>(i));
    return all;
  }

  Labels letters;
  size_t gap = npos;
};

std::string describe(char label) {
  return is_letter(label) ? std::string("the label '") + label + "'" : "an axis under '...'";
}

void add_sizes(Equation& equation, ByLabel<int64_t>& uses, const Labels& labels,
               const Shape& shape) {
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    const char label = labels[axis];
    const int64_t size = shape[axis];
    int64_t& known = equation.sizes[label];
    if (uses[label]++ == 0 || known == 1) known = size;
    // A size of 1 broadcasts between operands, but not along a diagonal.
    const int64_t expected = labels.find(label) < axis ? shape[labels.find(label)]
                             : size == 1               ? 1
                                                       : known;
    if (size != expected)
      fail<ValueError>(describe(label), " has the sizes ", expected, " and ", size);
  }
}

Labels explicit_output(std::string_view term, const ByLabel<int64_t>& uses, int64_t ellipsis_axes) {
  const Subscripts output(term);
  for (size_t i = 0; i < output.letters.size(); ++i) {
    const char label = output.letters[i];
    if (uses[label] == 0) fail<ValueError>(describe(label), " of the output is in no operand");
    if (output.letters.find(label) < i)
      fail<ValueError>(describe(label), " is repeated in the output");
  }
  // With no ellipsis in the output, its axes are summed like any others.
  return output.labels(output.gap == npos ? 0 : ellipsis_axes);
}

Labels implicit_output(const ByLabel<int64_t>& uses, int64_t ellipsis_axes) {
  Labels output = Subscripts(ellipsis).labels(ellipsis_axes);
  for (char label = 'A'; label <= 'z'; ++label) {
    if (uses[label] == 1) output += label;
  }
  return output;
}

}  // namespace

Equation parse_equation(std::string_view text, const std::vector<Tensor>& operands) {
  const size_t arrow = text.find("->");
  std::string_view terms = text.substr(0, arrow);
  if (const int64_t count = std::ranges::count(terms, ',') + 1; count != std::ssize(operands))
    fail<ValueError>("'", text, "' has ", count, " terms for ", operands.size(), " operands");
  Equation equation;
  ByLabel<int64_t> uses;
  int64_t ellipsis_axes = 0;
  for (const Tensor& operand : operands) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const Subscripts subscripts(term);
    const int64_t unnamed = operand.ndim() - std::ssize(subscripts.letters);
    if (unnamed < 0 || (unnamed > 0 && subscripts.gap == npos))
      fail<ValueError>("the term '", term, "' does not fit the shape ", operand.shape());
    ellipsis_axes = std::max(ellipsis_axes, unnamed);
    equation.inputs.push_back(subscripts.labels(unnamed));
    add_sizes(equation, uses, equation.inputs.back(), operand.shape());
  }
  equation.output = arrow == npos ? implicit_output(uses, ellipsis_axes)
                                  : explicit_output(text.substr(arrow + 2), uses, ellipsis_axes);
  return equation;
}

}  // namespace argand::meta
