#include "gpu/printer.h"

#include "core/extension.h"
#include "core/fail.h"
#include "gpu/runtime.h"
#include "plan/functions.h"

namespace argand::gpu {
namespace {

using plan::Step;

// A kernel's arguments may take 4 KiB, of which walks over 32 axes can need 3. Any further values
// are printed into the text.
constexpr size_t most_constant_words = 96;
// Beyond this many copies of cheap steps, inlining costs more compile time than it saves.
constexpr int most_inlined_steps = 48;

// Those of kernels/narrow_math.h.
constexpr std::string_view narrow_functions[] = {
    "math::angle_derivative", "math::atan2",     "math::hypot", "math::hypot_derivative",
    "math::logaddexp",        "math::nextafter", "math::polar", "math::pow",
    "math::pow_derivative",   "math::xlogy"};

// Whether all that the program writes is rounded to 16 bits or fewer.
bool has_narrow_results(std::span<const Step> steps) {
  return detail::is_low_precision(steps.back().dtype) &&
         std::ranges::all_of(steps, [](const Step& step) {
           return step.kind != Step::store || detail::is_low_precision(step.dtype);
         });
}

void append(std::string& text, std::string_view part) { text += part; }
void append(std::string& text, size_t number) { text += std::to_string(number); }
template <class... Parts> void write(std::string& text, const Parts&... parts) {
  (append(text, parts), ...);
}

class Printer {
 public:
  PrintedProgram print(const plan::Program& program, int width) {
    const std::span<const Step> steps = program.steps();
    is_narrow_ = has_narrow_results(steps);
    const std::vector<StepUse> uses = choose_lookups(steps);
    for (int i = 0; i < std::ssize(steps); ++i) {
      if (uses[i].is_needed)
        uses[i].index < 0 ? add(steps[i], i) : look_up(program, uses[i].index, i);
    }
    // C++ has no empty array.
    if (constants_.words().empty()) constants_.add(0);
    const bool inlined = width == 1 || (!costly_ && applied_ * width <= most_inlined_steps);
    std::string text = applied_ > 0 ? "#include \"math/math.h\"\n" : "";
    if (calls_narrow_) text += "#include \"gpu/kernels/narrow_math.h\"\n";
    for (const detail::Extension* extension : extensions_) write(text, extension->source, "\n");
    write(text, "namespace argand::gpu::kernels {\nstruct Program {\n",
          "  using Result = ", type_name(steps.back().dtype), ";\n",
          "  static constexpr int inputs = ", program.inputs().size(),
          ", words = ", constants_.words().size(), ";\n",  //
          "  static ", inlined ? "ARGAND_INLINE" : "ARGAND_CALLED",
          " Result element(const u64* constants", parameters_, ") {\n", body_,  //
          "    return v", steps.size() - 1, ";\n  }\n",
          "  template <class Packets, class Place> static ARGAND_INLINE auto evaluate(\n"
          "      const Packets& packets, const Place& at, const u64* constants) {\n",
          reads_,
          "    Packet<Result, Packets::width> out;\n"
          "    ARGAND_UNROLL\n"
          "    for (int k = 0; k < Packets::width; ++k) out.items[k] = element(constants",
          arguments_, ");\n", writes_, "    return out;\n  }\n};\n}\n");
    return {std::move(text), constants_, std::move(tables_)};
  }

 private:
  void add(const Step& step, size_t number) {
    const std::string type = type_name(step.dtype);
    std::string value;
    switch (step.kind) {
      case Step::load: {
        // Foreign memory may hold any byte in a bool.
        const std::string stored = step.dtype == DType::boolean ? "u8" : type;
        write(value, "in", step.operands[0]);
        write(parameters_, ", ", stored, " ", value);
        write(arguments_, ", ", value, ".items[k]");
        write(reads_, "    const auto ", value, " = packets.template read<", stored, ", ",
              step.operands[0], ">(at);\n");
        break;
      }
      case Step::store: {
        const std::string name = "out" + std::to_string(step.operands[1]);
        write(parameters_, ", ", type, "& ", name);
        write(arguments_, ", ", name, ".items[k]");
        write(reads_, "    Packet<", type, ", Packets::width> ", name, ";\n");
        write(writes_, "    packets.template write<", step.operands[1], ">(at, ", name, ");\n");
        return write(body_, "    ", name, " = v", step.operands[0], ";\n");
      }
      case Step::constant: value = constant(step.dtype, step.payload); break;
      case Step::cast: write(value, "cast<", type, ">(v", step.operands[0], ")"); break;
      case Step::apply: value = call(step); break;
    }
    write(body_, "    const ", type, " v", number, " = ", value, ";\n");
  }

  // The text names no function, so all those of one dtype share a kernel.
  void look_up(const plan::Program& program, int index, int number) {
    const Device device = program.device();
    tables_.push_back(gpu_of(device).tables.find(device, program.steps(), index, number));
    const std::string type = type_name(program.steps()[number].dtype);
    write(body_, "    const ", type, " v", number, " = table_entry<", type, ">(constants[",
          constants_.words().size(), "], v", index, ".bits);\n");
    constants_.add(tables_.back().get());
  }

  std::string call(const Step& step) {
    // Complex products and quotients carry their slow paths with them.
    applied_ += is_complex(step.operand_dtype) ? 4 : 1;
    costly_ |= step.op->costly;
    if (detail::is_outside(step.op->id)) include_header_of(*step.op);
    std::string text(plan::pointwise_function(step.op->id));
    if (is_narrow_ && step.operand_dtype == DType::float32 &&
        std::ranges::count(narrow_functions, text) > 0) {
      text.insert(0, "narrow_");
      calls_narrow_ = true;
    }
    for (size_t k = 0; k < step.op->parameters.size(); ++k) {
      text += k == 0 ? "(" : ", ";
      if (k < step.operand_count) {
        write(text, "v", step.operands[k]);
      } else {
        text += constant(DType::float64, step.payload + (k - step.operand_count));
      }
    }
    return text + ")";
  }

  // Its text is part of the source, and so of the key in the kernel cache.
  void include_header_of(const detail::Operator& op) {
    const detail::Extension* extension = detail::outside_operator(op.id).extension;
    if (extension->foreign_include) {
      detail::fail<RuntimeError>(op.full_name,
                                 " runs on the CPU only, because its header includes ",
                                 extension->foreign_include);
    }
    if (std::ranges::count(extensions_, extension) == 0) extensions_.push_back(extension);
  }

  std::string constant(DType dtype, const double* payload) {
    uint64_t words[2] = {};
    std::memcpy(words, payload, itemsize(dtype));
    std::string text = "from_words<" + type_name(dtype) + ">(";
    if (constants_.words().size() + 2 > most_constant_words) {
      write(text, words[0], "ULL, ", words[1], "ULL)");
      return text;
    }
    for (int64_t k = 0; k < divide_up(itemsize(dtype), 8); ++k) {
      write(text, k == 0 ? "constants[" : ", constants[", constants_.words().size(), "]");
      constants_.add(words[k]);
    }
    return text + ")";
  }

  std::string parameters_, body_, reads_, writes_, arguments_;
  Fields constants_;
  std::vector<std::shared_ptr<void>> tables_;
  std::vector<const detail::Extension*> extensions_;
  int applied_ = 0;
  bool costly_ = false, is_narrow_ = false, calls_narrow_ = false;
};

}  // namespace

PrintedProgram print(const plan::Program& program, int width) {
  return Printer().print(program, width);
}

}  // namespace argand::gpu
