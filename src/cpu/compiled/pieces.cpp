#include "cpu/compiled/pieces.h"

#include <cstring>

#include "core/disk_cache.h"
#include "core/extension.h"
#include "core/fail.h"
#include "cpu/program/evaluator.h"
#include "generated/operators.h"
#include "plan/functions.h"

namespace argand::cpu {

using plan::Step;

namespace {

// A longer chain of dependent instructions than this fills the processor's window, so that it can
// no longer overlap one vector with the next. More places would not fit the registers.
constexpr int most_weight = 56, costly_weight = 32;
constexpr size_t most_streams = 12;

// The others keep their precompiled loops: tables, functions that are long enough to hide a pass
// over a buffer, and those that would show the sign of a NaN.
bool can_be_compiled(const Stage& stage) {
  if (!stage.loop || stage.loop == look_up || stage.loop == look_up_bytes) return false;
  const detail::Operator* op = stage.op;
  return !op || !(detail::is_outside(op->id) || op == &op::signbit || op == &op::copysign ||
                  (op->costly && is_complex(stage.operand_dtype)));
}

// Roughly its instructions.
int weight_of(const Stage& stage) {
  if (stage.op && stage.op->costly) return costly_weight;
  if (detail::is_low_precision(stage.dtype)) return 5;
  if (!stage.op || !is_complex(stage.operand_dtype)) return 1;
  if (stage.op == &op::multiply) return 5;
  const bool is_slow = stage.op == &op::divide || stage.op == &op::sqrt || stage.op == &op::abs ||
                       stage.op == &op::sign;
  return is_slow ? 16 : 1;
}

bool has_attributes(const Stage& stage) {
  return stage.op && stage.op->parameters.size() > stage.operand_count;
}

ptrdiff_t position(const std::vector<int16_t>& stages, int number) {
  return std::ranges::find(stages, number) - stages.begin();
}
bool lists(const std::vector<int16_t>& stages, int number) {
  return position(stages, number) < std::ssize(stages);
}

// The longest piece that begins with this stage.
Piece grow_piece(std::span<const Stage> stages, int16_t first) {
  Piece piece;
  piece.first = first;
  int weight = 0;
  size_t streams = 0;
  for (int16_t i = first; i < static_cast<int16_t>(stages.size()); ++i) {
    const Stage& stage = stages[i];
    if (stage.kind == Step::store) piece.end = static_cast<int16_t>(i + 1), ++streams;
    if (stage.kind == Step::store || stage.operand_count == 0 || stage.is_uniform) continue;
    weight += weight_of(stage);
    if (!can_be_compiled(stage) || weight > most_weight || streams >= most_streams ||
        piece.members.size() == most_piece_members)
      break;
    for (const int16_t operand : std::span(stage.operands, stage.operand_count)) {
      if (lists(piece.members, operand) || lists(piece.inputs, operand)) continue;
      piece.inputs.push_back(operand);
      streams += stages[operand].is_uniform ? 0 : 1;
    }
    piece.members.push_back(i);
    if (has_attributes(stage)) piece.attributed.push_back(i);
    piece.end = static_cast<int16_t>(i + 1);
  }
  return piece;
}

template <class... Parts> void write(std::string& text, const Parts&... parts) {
  (detail::append(text, parts), ...);
}

// Values are numbered within the piece, so that the layers of a network share their loops.
class Printer {
 public:
  Printer(std::span<const Stage> stages, const Piece& piece) : stages_(stages), piece_(piece) {
    const DType result = stages[piece.outputs[0]].dtype;
    const auto is_like_result = [&](int16_t i) {
      return stages[i].is_uniform || stages[i].dtype == result;
    };
    if (is_complex(result) && std::ranges::all_of(piece.inputs, is_like_result) &&
        std::ranges::all_of(piece.outputs, is_like_result))
      order_ = "<LaneOrder::fastest>";
  }

  std::string print() {
    int64_t place = 0;
    for (const int16_t i : piece_.inputs) {
      write(text_, "  const auto* at_", name(i), " = static_cast<const ", type(i), "*>(places[",
            place++, "]);\n");
      if (stages_[i].is_uniform)
        write(text_, "  const auto ", name(i), " = load(at_", name(i), ");\n");
    }
    for (const int16_t i : piece_.outputs)
      write(text_, "  auto* at_", name(i), " = static_cast<", type(i), "*>(places[", place++,
            "]);\n");
    for (const int16_t i : piece_.attributed) {
      write(text_, "  double of_", name(i), "[2];\n  std::memcpy(of_", name(i), ", places[",
            place++, "], sizeof(double[2]));\n");
    }
    // Each step waits for the one before, so several vectors take each step together.
    int64_t together = 4;
    for (const int16_t i : piece_.members) {
      const int64_t size = std::max<int64_t>(itemsize(detail::compute_dtype(stages_[i].dtype)), 4);
      together = std::min(together, (weight_of(stages_[i]) < 16 ? 16 : 8) / size);
    }
    if (together > 1) print_loop(together);
    print_loop(1);
    return text_ + "  return i;\n";
  }

 private:
  std::string type(int16_t i) const {
    return "T<" + std::to_string(static_cast<int>(stages_[i].dtype)) + ">";
  }
  std::string name(int16_t i) const {
    return lists(piece_.inputs, i) ? "x" + std::to_string(position(piece_.inputs, i))
                                   : "v" + std::to_string(position(piece_.members, i));
  }
  std::string value(int16_t i, int64_t vector) const {
    return stages_[i].is_uniform ? name(i) : name(i) + "_" + std::to_string(vector);
  }

  void print_member(int16_t i, int64_t vector) {
    const Stage& stage = stages_[i];
    write(text_, "    const auto wide_", value(i, vector), " = ",
          stage.op ? std::string(plan::pointwise_function(stage.op->id))
                   : "cast_lanes<" + type(i) + ">");
    for (int k = 0; k < stage.operand_count; ++k)
      write(text_, k == 0 ? "(" : ", ", value(stage.operands[k], vector));
    for (size_t k = stage.operand_count; stage.op && k < stage.op->parameters.size(); ++k)
      write(text_, ", of_", name(i), "[", k - stage.operand_count, "]");
    write(text_, ");\n    const auto ", value(i, vector),
          stage.op ? " = as_stored_result<" : " = as_stored<", type(i), ">(wide_", value(i, vector),
          ");\n");
  }

  void print_loop(int64_t together) {
    write(text_, "  for (; i + ", together, " * lanes <= end; i += ", together, " * lanes) {\n");
    std::vector<int16_t> loaded;
    for (const int16_t i : piece_.members) {
      for (const int16_t operand : std::span(stages_[i].operands, stages_[i].operand_count)) {
        if (stages_[operand].is_uniform || !lists(piece_.inputs, operand) || lists(loaded, operand))
          continue;
        loaded.push_back(operand);
        for (int64_t v = 0; v < together; ++v)
          write(text_, "    const auto ", value(operand, v), " = load", order_, "(at_",
                name(operand), " + i + ", v, " * lanes);\n");
      }
      for (int64_t v = 0; v < together; ++v) print_member(i, v);
    }
    std::string stores, checks = "Mask<4>(false)";
    for (const int16_t i : piece_.outputs) {
      for (int64_t v = 0; v < together; ++v) {
        // Storing rounds a narrow float by itself.
        const std::string stored =
            (stages_[i].dtype == DType::boolean ? "" : "wide_") + value(i, v);
        if (is_inexact(stages_[i].dtype))
          write(checks, " | resize_mask<4>(math::isnan(", stored, "))");
        write(stores, "    store", order_, "(at_", name(i), " + i + ", v, " * lanes, ", stored,
              ");\n");
      }
    }
    write(text_, "    if (any(", checks, ")) [[unlikely]] return i;\n", stores, "  }\n");
  }

  std::span<const Stage> stages_;
  const Piece& piece_;
  const char* order_ = "";
  std::string text_;
};

// The piece's own stages with the precompiled loops, on the elements from `first` up to `end`.
// Those before `done` have their results already, which may have replaced their inputs.
void run_members(std::span<const Stage> stages, const Piece& piece, void* const* places,
                 int64_t first, int64_t done, int64_t end) {
  const int64_t bytes = ((end - first + max_lanes - 1) & -max_lanes) * sizeof(complex128);
  alignas(64) char for_a_tail[most_piece_members * max_lanes * sizeof(complex128)];
  std::optional<detail::Scratch> for_more;
  char* memory = end - first <= max_lanes
                     ? for_a_tail
                     : for_more.emplace(piece.members.size() * bytes).as<char>();
  const auto value = [&](int16_t member) {
    return memory + position(piece.members, member) * bytes;
  };
  for (const int16_t member : piece.members) {
    const Stage& stage = stages[member];
    LoopArguments arguments{value(member),       {}, {}, stage.payload, false, true,
                            stage.wide_constants};
    int64_t sizes[plan::max_operands] = {};
    for (int k = 0; k < stage.operand_count; ++k) {
      const int16_t operand = stage.operands[k];
      const ptrdiff_t input = position(piece.inputs, operand);
      sizes[k] = stages[operand].size;
      arguments.advance[k] = stages[operand].is_uniform ? 0 : 1;
      arguments.in[k] =
          input < std::ssize(piece.inputs)
              ? static_cast<char*>(places[input]) + first * sizes[k] * arguments.advance[k]
              : value(operand);
    }
    run_loop(stage.loop, arguments, end - first, sizes, stage.size);
  }
  places += piece.inputs.size();
  for (const int16_t output : piece.outputs) {
    const int64_t size = stages[output].size;
    std::memcpy(static_cast<char*>(*places++) + done * size, value(output) + (done - first) * size,
                (end - done) * size);
  }
}

}  // namespace

void Piece::run(std::span<const Stage> stages, void* const* places, int64_t count) const {
  static const int64_t lanes = ARGAND_ACTIVE(lane_count)();
  const int64_t whole = count & -lanes, done = loop(places, whole);
  // Which of two NaNs a loop passes on depends on their place, so they get the evaluator's places.
  if (done < count) run_members(stages, *this, places, done == whole ? done : 0, done, count);
}

CompiledPipeline::CompiledPipeline(const Pipeline& pipeline)
    : is_member(pipeline.stages.size(), false), buffers(pipeline.stages.size(), 0) {
  const std::span<const Stage> stages = pipeline.stages;
  const auto count = static_cast<int16_t>(stages.size());
  // For each stage, the last of those that run together with it.
  std::vector<int16_t> group_end(count);
  for (int16_t i = 0; i < count;) {
    Piece piece =
        can_be_compiled(stages[i]) && !stages[i].is_uniform ? grow_piece(stages, i) : Piece();
    const int16_t end = piece.members.size() < 2 ? static_cast<int16_t>(i + 1) : piece.end;
    for (; i < end; ++i) group_end[i] = static_cast<int16_t>(end - 1);
    if (piece.members.size() < 2) continue;
    for (const int16_t member : piece.members) is_member[member] = true;
    pieces.push_back(std::move(piece));
  }

  std::vector<int16_t> last_use = group_end;
  std::vector<bool> leaves_registers(count, false);
  leaves_registers.back() = true;
  for (int16_t i = 0; i < count; ++i) {
    for (const int16_t operand : std::span(stages[i].operands, stages[i].operand_count)) {
      last_use[operand] = group_end[i];
      if (!is_member[i] || group_end[i] != group_end[operand]) leaves_registers[operand] = true;
    }
  }
  for (Piece& piece : pieces) {
    std::ranges::copy_if(piece.members, std::back_inserter(piece.outputs),
                         [&](int16_t i) { return leaves_registers[i]; });
    piece.source = Printer(stages, piece).print();
  }

  int64_t widest = 1;
  for (const Stage& stage : stages) widest = std::max<int64_t>(widest, stage.size);
  shares_buffers = pipeline.shares_buffers && (pieces.size() > 1 || count > 64);
  std::vector<int32_t> unused;
  std::vector<std::vector<int32_t>> freed(count);
  for (int16_t i = 0; i < count; ++i) {
    const bool is_kept = stages[i].kind == Step::constant || !shares_buffers;
    if (stages[i].kind != Step::store && (!is_member[i] || leaves_registers[i])) {
      if (is_kept || unused.empty()) {
        const bool is_short = stages[i].kind == Step::constant && i + 1 < count;
        const int64_t bytes =
            is_short ? max_lanes * sizeof(complex128) : pipeline.block_length * widest;
        unused.push_back(static_cast<int32_t>(std::exchange(working_bytes, working_bytes + bytes)));
      }
      buffers[i] = unused.back();
      unused.pop_back();
      if (!is_kept) freed[last_use[i]].push_back(buffers[i]);
    }
    unused.insert(unused.end(), freed[i].begin(), freed[i].end());
  }
}

std::string key_of(const Pipeline& pipeline) {
  std::string key(pipeline.stages.size() * sizeof(int16_t[6]), 0);
  char* next = key.data();
  for (const Stage& stage : pipeline.stages) {
    int16_t words[6] = {
        static_cast<int16_t>(stage.op ? stage.op->id : INT16_MAX),
        static_cast<int16_t>(static_cast<int>(stage.dtype) << 8 |
                             static_cast<int>(stage.operand_dtype)),
        static_cast<int16_t>(stage.kind << 4 | stage.operand_count << 2 |
                             int{stage.is_uniform} << 1 | int{can_be_compiled(stage)})};
    std::copy_n(stage.operands, stage.operand_count, words + 3);
    std::memcpy(std::exchange(next, next + sizeof words), words, sizeof words);
  }
  return key + std::to_string(pipeline.block_length);
}

std::string name_of(const std::string& source) { return "loop_" + detail::digest(source); }

std::string file_of(std::span<const std::string> sources) {
  std::string text =
      "#include \"cpu/simd/casts.h\"\n#include \"math/math.h\"\n"
      "namespace argand::cpu::ARGAND_ISA {\n"
      "template <int Number> using T = detail::ElementType<DType(Number)>;\n";
  for (const std::string& source : sources)
    write(text, "extern \"C\" ARGAND_API int64_t ", name_of(source),
          "(void* const* places, int64_t end) {\n  int64_t i = 0;\n", source, "}\n");
  return text + "}\n";
}

}  // namespace argand::cpu
