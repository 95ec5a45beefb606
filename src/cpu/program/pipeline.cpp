#include "cpu/program/pipeline.h"

#include <bit>

#include "cpu/backend.h"
#include "generated/operators.h"

namespace argand::cpu {

using plan::Step;

namespace {

bool is_narrow_float(DType dtype) {
  return is_floating_point(dtype) && detail::is_low_precision(dtype);
}

// The narrow step of this dtype that a step is a mere widening of, or -1.
int16_t narrow_source(std::span<const Step> steps, int16_t number, DType dtype) {
  while (steps[number].kind == Step::cast && is_floating_point(steps[number].dtype) &&
         !is_narrow_float(steps[number].dtype))
    number = steps[number].operands[0];
  return steps[number].dtype == dtype && steps[number].kind != Step::constant ? number
                                                                              : int16_t{-1};
}

std::optional<SignChange> sign_change_of(const detail::Operator* op) {
  if (op == &op::positive) return SignChange::kept;
  if (op == &op::negative) return SignChange::flipped;
  if (op == &op::abs) return SignChange::cleared;
  if (op == &op::copysign) return SignChange::copied;
  return std::nullopt;
}

}  // namespace

bool has_one_element(const Tensor& x) {
  const auto stays = [](int64_t size, int64_t stride) { return size == 1 || stride == 0; };
  return std::ranges::equal(x.shape(), x.strides(), stays);
}

int64_t block_length(const plan::Program& program) {
  int64_t widest = 1;
  for (const Step& step : program.steps()) widest = std::max(widest, itemsize(step.dtype));
  // A long fused program has few values alive at once. It gains more from fewer calls and longer
  // runs in each of its many tensors than it loses in the L1 cache.
  if (program.steps().size() > 64)
    return std::clamp<int64_t>(8192 / widest, block_elements, 4 * block_elements);
  const int64_t fitting = 16384 / (widest * std::ssize(program.steps()));
  return std::clamp<int64_t>(std::bit_floor<uint64_t>(fitting), block_elements, 4 * block_elements);
}

Pipeline::Pipeline(const plan::Program& program, int64_t elements)
    : block_length(cpu::block_length(program)) {
  const std::span<const Step> steps = program.steps();
  bool narrows = false;
  for (const Step& step : steps) {
    Stage stage{step.kind,
                step.operand_count,
                static_cast<uint8_t>(itemsize(step.dtype)),
                0,
                0,
                {step.operands[0], step.operands[1], step.operands[2]},
                0,
                nullptr,
                step.payload};
    stage.dtype = step.dtype, stage.operand_dtype = step.operand_dtype, stage.op = step.op;
    stage.is_uniform =
        step.kind != Step::load || has_one_element(program.inputs()[step.operands[0]]);
    for (int k = 0; k < step.operand_count; ++k)
      stage.is_uniform &= stages[step.operands[k]].is_uniform;
    if (step.kind == Step::load || step.kind == Step::store) {
      stage.input = step.operands[step.operand_count];
      stage.stream = static_cast<uint8_t>(program.stream_of(stage.input));
    } else if (step.kind == Step::apply) {
      stage.loop = pointwise_loop(step.op->id, step.operand_dtype);
    } else if (step.kind == Step::cast && steps[step.operands[0]].dtype != step.dtype) {
      stage.loop = ARGAND_ACTIVE(cast_loop)(steps[step.operands[0]].dtype, step.dtype);
      narrows |= is_narrow_float(step.dtype);
    }
    if (step.kind != Step::constant)
      cost += itemsize(step.dtype) * (step.op && step.op->costly ? 16 : 1);
    stages.push_back(stage);
  }
  if (narrows) {
    take_shortcuts(steps, elements);
    drop_unused_stages();
  }
  for (const Stage& stage : stages) passes += stage.operand_count > 0;
  assign_buffers();
}

// An operator between narrow operands and a narrow result may have one loop that does it all.
void Pipeline::take_shortcuts(std::span<const Step> steps, int64_t elements) {
  for (size_t i = 0; i < steps.size(); ++i) {
    const DType dtype = steps[i].dtype;
    if (steps[i].kind != Step::cast || !is_narrow_float(dtype)) continue;
    const Step& step = steps[steps[i].operands[0]];
    if (step.kind != Step::apply || step.dtype != step.operand_dtype) continue;
    Stage direct = stages[steps[i].operands[0]];
    bool fits = true, reads_narrow = false;
    for (int k = 0; k < step.operand_count; ++k) {
      const Step& operand = steps[step.operands[k]];
      if (operand.kind == Step::constant && step.operand_count > 1) {
        direct.wide_constants |= 1 << k;
      } else if (operand.dtype != DType::boolean) {
        fits &= (direct.operands[k] = narrow_source(steps, step.operands[k], dtype)) >= 0;
        reads_narrow = true;
      }
    }
    if (!fits || !reads_narrow) continue;
    direct.size = stages[i].size, direct.dtype = dtype;
    direct.loop = step.dtype == DType::float32 ? pointwise_loop(step.op->id, dtype) : nullptr;
    if (const auto change = sign_change_of(step.op);
        change && direct.size == 2 && direct.wide_constants == 0)
      direct.loop = ARGAND_ACTIVE(sign_bit_loop)(*change);
    if (std::shared_ptr<const Table> table = table_for(step, dtype, elements)) {
      direct.loop = direct.size == 2 ? look_up : look_up_bytes;
      direct.payload = tables_.emplace_back(std::move(table))->data();
      cost -= 16 * itemsize(step.dtype);
    }
    if (direct.loop) stages[i] = direct;
  }
}

void Pipeline::drop_unused_stages() {
  detail::SmallVector<int16_t, 32> place(stages.size(), -1);
  for (size_t i = stages.size(); i-- > 0;) {
    if (i + 1 == stages.size() || stages[i].kind == Step::store) place[i] = 0;
    for (int k = 0; place[i] == 0 && k < stages[i].operand_count; ++k)
      place[stages[i].operands[k]] = 0;
  }
  int16_t kept = 0;
  for (size_t i = 0; i < stages.size(); ++i) {
    if (place[i] < 0) continue;
    Stage stage = stages[i];
    for (int k = 0; k < stage.operand_count; ++k) stage.operands[k] = place[stage.operands[k]];
    stages[kept] = stage;
    place[i] = kept++;
  }
  while (std::ssize(stages) > kept) stages.pop_back();
}

void Pipeline::assign_buffers() {
  int64_t widest = 1;
  for (const Stage& stage : stages) widest = std::max<int64_t>(widest, stage.size);
  const int64_t buffer_bytes = block_length * widest;
  // A long program reuses the buffers of finished values, and so stays in the L1 cache.
  shares_buffers = std::ssize(stages) * buffer_bytes > 16384;
  detail::SmallVector<size_t, 32> last_use(shares_buffers ? stages.size() : 0, 0);
  for (size_t i = 0; i < last_use.size(); ++i) {
    for (int k = 0; k < stages[i].operand_count; ++k) last_use[stages[i].operands[k]] = i;
  }
  const auto reserve = [&](int64_t bytes) {
    return static_cast<int32_t>(std::exchange(working_bytes, working_bytes + bytes));
  };
  detail::SmallVector<int32_t, 8> unused;
  for (size_t i = 0; i < stages.size(); ++i) {
    Stage& stage = stages[i];
    if (stage.kind == Step::constant) {
      // As the result, a constant is spread over a whole block.
      stage.buffer =
          reserve(i + 1 == stages.size() ? buffer_bytes : 64 * ((max_lanes * widest + 63) / 64));
    } else if (stage.kind != Step::store && unused.empty()) {
      stage.buffer = reserve(buffer_bytes);
    } else if (stage.kind != Step::store) {
      stage.buffer = unused.back();
      unused.pop_back();
    }
    for (int k = 0; shares_buffers && k < stage.operand_count; ++k) {
      const int operand = stage.operands[k];
      if (last_use[operand] != i || stages[operand].kind == Step::constant) continue;
      unused.push_back(stages[operand].buffer);
      last_use[operand] = 0;
    }
  }
}

const Pipeline& pipeline_of(const plan::Program& program, int64_t elements,
                            std::optional<Pipeline>& fresh) {
  if (program.prepared) return *static_cast<const Pipeline*>(program.prepared.get());
  return fresh.emplace(program, elements);
}

void prepare(plan::Program& program) {
  // It will run many times, so a table pays for itself sooner.
  constexpr int64_t expected_runs = 64;
  const int64_t elements = std::min<int64_t>(detail::element_count(program.shape()), INT32_MAX);
  const auto pipeline = std::make_shared<Pipeline>(program, elements * expected_runs);
  pipeline->repeats = true;
  program.prepared = pipeline;
}

}  // namespace argand::cpu
