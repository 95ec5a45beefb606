// A small program that runs many times, as a fixed list of calls. Every value has its own buffer of
// whole vectors, so a run decides nothing, and no loop has a tail.
#include "cpu/backend.h"
#include "cpu/compiled/regions.h"
#include "cpu/copy.h"

namespace argand::cpu {

using plan::Step;

namespace {

// Beyond these the evaluator's setup does not matter, and it needs less of the cache.
constexpr int64_t most_value_bytes = 2048, most_working_bytes = 64 << 10;

class SmallProgram final : public detail::BoundProgram {
 public:
  SmallProgram(const plan::Program& program, const Tensor& out, int64_t value_bytes)
      : pipeline_(*static_cast<const Pipeline*>(program.prepared.get())),
        count_(out.size()),
        padded_((count_ + lanes_ - 1) & -lanes_),
        memory_(program.steps().size() * value_bytes / sizeof(Line)) {
    const auto& stages = pipeline_.stages;
    calls_.reserve(stages.size());
    values_.reserve(stages.size());
    for (const Stage& stage : stages) {
      if (stage.operand_count > 0 && !stage.loop) {
        given_.push_back(given_[stage.operands[0]]);
        if (stage.kind == Step::store)
          stores_.push_back({&program.inputs()[stage.input], given_.back()});
        continue;
      }
      char* buffer = memory_[values_.size() * value_bytes / sizeof(Line)].bytes;
      Value& value = values_.emplace_back(Value{buffer, stage.size});
      given_.push_back(&value);
      if (stage.kind == Step::constant) {
        value.is_uniform = true;
        fill(buffer, stage.payload, max_lanes, stage.size);
      } else if (stage.kind == Step::load) {
        const Tensor& x = program.inputs()[stage.input];
        value.is_uniform = has_one_element(x);
        loads_.push_back({&x, &value});
      } else {
        add_call(stage, value);
      }
    }
    stores_.push_back({&out, given_.back()});
    if (padded_ == count_) skip_copies();
  }

  void run() override {
    for (const auto& [tensor, value] : loads_) {
      const void* from = tensor->raw_data();
      if (value->is_uniform) {
        fill(value->data, from, lanes_, value->size);
        continue;
      }
      std::memcpy(value->data, from, count_ * value->size);
      // Any of the program's own values keep the spare lanes off a function's slow path.
      if (is_new_) fill(value->data + count_ * value->size, from, padded_ - count_, value->size);
    }
    is_new_ = false;
    for (const auto& [tensor, value] : in_place_) {
      value->data = static_cast<char*>(tensor->raw_data());
      if (value->result) *value->result = value->data;
      for (const void** operand : value->operands) *operand = value->data;
    }
    if (const CompiledPipeline* compiled = compiled_form(pipeline_, count_)) {
      run_pieces(*compiled);
    } else {
      for (const Call& call : calls_) call.loop(call.arguments, padded_);
    }
    for (const auto& [tensor, value] : stores_) {
      if (value->is_uniform) {
        fill(tensor->raw_data(), value->data, count_, value->size);
      } else {
        std::memcpy(tensor->raw_data(), value->data, count_ * value->size);
      }
    }
  }

 private:
  struct alignas(64) Line {
    char bytes[64];
  };
  struct Value {
    char* data;
    int64_t size;
    // Only the first vector exists.
    bool is_uniform = false;
    // Where the calls have its address.
    void** result = nullptr;
    std::vector<const void**> operands = {};
  };
  struct Transfer {
    const Tensor* tensor;
    Value* value;
  };
  struct Call {
    Loop loop;
    LoopArguments arguments;
    size_t stage;
  };

  void run_pieces(const CompiledPipeline& compiled) const {
    auto piece = compiled.pieces.begin();
    for (const Call& call : calls_) {
      if (!compiled.is_member[call.stage]) {
        call.loop(call.arguments, padded_);
      } else if (std::cmp_equal(call.stage, piece->members.back())) {
        void* places[most_piece_places];
        void** place = places;
        for (const int16_t i : piece->inputs) *place++ = given_[i]->data;
        for (const int16_t i : piece->outputs) *place++ = given_[i]->data;
        for (const int16_t i : piece->attributed)
          *place++ = const_cast<void*>(pipeline_.stages[i].payload);
        (piece++)->run(pipeline_.stages, places, padded_);
      }
    }
  }

  void add_call(const Stage& stage, Value& result) {
    calls_.push_back({stage.loop,
                      {result.data, {}, {}, stage.payload, false, true, stage.wide_constants},
                      given_.size() - 1});
    LoopArguments& arguments = calls_.back().arguments;
    result.result = &arguments.out;
    for (int k = 0; k < stage.operand_count; ++k) {
      Value& operand = *given_[stage.operands[k]];
      arguments.in[k] = operand.data;
      arguments.advance[k] = operand.is_uniform ? 0 : 1;
      operand.operands.push_back(&arguments.in[k]);
    }
  }

  // A tensor of whole vectors serves as its value's buffer, unless the program both reads and
  // writes its memory.
  void skip_copies() {
    const std::vector<Transfer> loads = loads_, stores = stores_;
    const auto moves = [&](const Transfer& transfer, const std::vector<Transfer>& others) {
      const auto shares = [&](const Transfer& other) {
        return other.tensor->header().memory == transfer.tensor->header().memory;
      };
      if (transfer.value->is_uniform || std::ranges::any_of(others, shares) ||
          std::ranges::count(in_place_, transfer.value, &Transfer::value) > 0)
        return false;
      in_place_.push_back(transfer);
      return true;
    };
    std::erase_if(loads_, [&](const Transfer& load) { return moves(load, stores); });
    std::erase_if(
        stores_, [&](const Transfer& store) { return store.value->result && moves(store, loads); });
  }

  const Pipeline& pipeline_;
  const int64_t lanes_ = ARGAND_ACTIVE(lane_count)(), count_, padded_;
  std::vector<Line> memory_;
  std::vector<Value> values_;
  // For each stage, the value that it gives.
  std::vector<Value*> given_;
  std::vector<Transfer> loads_, stores_, in_place_;
  std::vector<Call> calls_;
  bool is_new_ = true;
};

}  // namespace

std::unique_ptr<detail::BoundProgram> bind_program(const plan::Program& program,
                                                   const Tensor& out) {
  const auto is_flat = [&](const Tensor& x) {
    return has_one_element(x) || (x.is_contiguous() && x.size() == out.size());
  };
  int64_t widest = 4;
  for (const Step& step : program.steps()) widest = std::max(widest, itemsize(step.dtype));
  if (out.size() > most_value_bytes / widest || !is_flat(out) ||
      !std::ranges::all_of(program.inputs(), is_flat))
    return nullptr;
  const int64_t value_bytes = ((out.size() + max_lanes - 1) & -max_lanes) * widest;
  if (value_bytes * std::ssize(program.steps()) > most_working_bytes) return nullptr;
  return std::make_unique<SmallProgram>(program, out, value_bytes);
}

}  // namespace argand::cpu
