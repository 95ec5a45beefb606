#include "graph/replay/replay.h"

#include <map>

#include "core/context.h"
#include "executor/execute.h"
#include "executor/places.h"
#include "meta/views.h"

namespace argand::graph::replay {

using namespace detail;
using executor::Buffer;
using executor::buffer_of;
using executor::Instruction;

void Backup::add(const Tensor& part) {
  const Recording unseen(nullptr);
  entries_.push_back({part, ops::copy_as(part, part.dtype()), impl(part).storage->version});
}

Backup Backup::renewed() const {
  Backup now;
  for (const Entry& entry : entries_) now.add(entry.part);
  return now;
}

void Backup::restore() const {
  const Recording unseen(nullptr);
  const Uninterrupted whole;
  for (const Entry& entry : entries_) {
    ops::copy_into(entry.part, entry.values);
    impl(entry.part).storage->version = entry.version;
  }
}

Replay::Replay(Captured& captured, bool fuses)
    : origins_(std::move(captured.origins)),
      plan_(std::move(captured.record), {.fuses = fuses, .repeats = true}) {
  for (Buffer& buffer : plan_.record().buffers) {
    places_.push_back(kept_.size());
    if (buffer.is_kept) kept_.push_back(&buffer);
  }
  ranges_.assign(kept_.size(), {INT64_MAX, INT64_MIN});
  const auto is_given = [&](const Tensor& view) {
    return kind_of(buffer_of(view)) <= Origin::outside;
  };
  const auto widen = [&](const Tensor& view) {
    if (!is_given(view) || view.size() == 0) return;
    const auto [low, high] =
        meta::byte_range({view.shape(), view.strides(), view.header().offset, view.dtype()});
    auto& range = ranges_[places_[buffer_of(view).number]];
    range = {std::min(range.first, low), std::max(range.second, high)};
  };
  std::map<std::pair<const Buffer*, int64_t>, std::vector<Tensor>> written_at;
  for (const Instruction& instruction : plan_.record().instructions) {
    std::ranges::for_each(instruction.inputs, widen);
    for (const Tensor& out : instruction.outputs) {
      widen(out);
      const auto is_same = [&](const Tensor& known) {
        return executor::are_in_step(known, out, out.size());
      };
      if (!is_given(out)) continue;
      std::vector<Tensor>& known = written_at[{&buffer_of(out), out.header().offset}];
      if (std::ranges::any_of(known, is_same)) continue;
      known.push_back(out);
      writes_.push_back(out);
    }
    // Fusion moves writes later, and never earlier.
    may_stop_after_a_write_ |=
        !writes_.empty() &&
        (instruction.kind == Instruction::guard || (instruction.op && !instruction.op->deferrable));
  }
}

bool Replay::is_like(const Captured& other) const {
  const auto is_same = [](const Buffer& a, const Buffer& b) {
    return a.bytes == b.bytes && a.is_fresh == b.is_fresh && a.is_kept == b.is_kept;
  };
  return !other.is_spoiled &&
         plan_.record().instructions.size() == other.record->instructions.size() &&
         std::ranges::equal(plan_.record().buffers, other.record->buffers, is_same);
}

Tensor Replay::tensor_in(std::span<const Binding> kept, const Tensor& view) const {
  return tensor_at(kept[places_[buffer_of(view).number]], view);
}

Binding Replay::binding_of(const Buffer& buffer) const {
  return {buffer.storage, buffer.data - buffer.storage->data};
}

bool Replay::bind(std::span<const Binding> arguments) {
  for (Buffer* buffer : kept_) {
    const Origin& origin = origins_[buffer->number];
    int64_t offset = 0;
    if (origin.kind == Origin::fresh) continue;
    if (origin.kind == Origin::argument) {
      buffer->storage = arguments[buffer->number].storage;
      offset = arguments[buffer->number].offset;
    } else if (origin.kind == Origin::constant) {
      const bool changes = buffer->is_written && !origin.values->is_foreign();
      buffer->storage = changes ? copy_storage(origin.values, buffer->device) : origin.values;
    } else {
      buffer->storage = origin.storage.lock();
      if (!buffer->storage || buffer->storage->moves != origin.moves ||
          buffer->storage->trained != origin.trained)
        return false;
    }
    if (buffer->storage->claimant) settle(*buffer->storage);
    buffer->data = buffer->storage->data + offset;
  }
  return true;
}

// The plan takes two buffers to be separate memory, and orders their reads and writes freely.
bool Replay::do_writes_overlap() const {
  const auto bytes_of = [&](size_t place) {
    const auto start = reinterpret_cast<intptr_t>(kept_[place]->data);
    return std::pair(start + ranges_[place].first, start + ranges_[place].second);
  };
  const auto is_touched = [&](size_t place) {
    return ranges_[place].first < ranges_[place].second;
  };
  for (size_t written = 0; !writes_.empty() && written < kept_.size(); ++written) {
    if (!kept_[written]->is_written || !is_touched(written)) continue;
    for (size_t other = 0; other < kept_.size(); ++other) {
      if (other != written && is_touched(other) &&
          bytes_of(other).first < bytes_of(written).second &&
          bytes_of(written).first < bytes_of(other).second)
        return true;
    }
  }
  return false;
}

Replay::Outcome Replay::run(std::span<const Binding> arguments, bool backs_up) {
  if (is_running_.exchange(true)) return {is_busy};
  struct LetGo {
    Replay& self;
    bool has_finished = false;
    ~LetGo() {
      for (Buffer* buffer : self.kept_) buffer->storage = nullptr;
      if (!has_finished) {
        for (Buffer& buffer : self.plan_.record().buffers) buffer.storage = nullptr;
      }
      self.is_running_ = false;
    }
  } let_go{*this};
  if (!bind(arguments)) return {is_stale};
  if (do_writes_overlap()) return {overlaps};

  Outcome outcome;
  for (const Tensor& view : writes_) {
    const Buffer& buffer = buffer_of(view);
    if (backs_up || may_stop_after_a_write_)
      outcome.overwritten.add(tensor_at(binding_of(buffer), view));
  }
  for (const Tensor& view : writes_) ++buffer_of(view).storage->version;
  try {
    let_go.has_finished = plan_.run();
  } catch (const MemoryError&) {
    throw;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The code raises it again under its operator's name, or else handles it.
  }
  if (!let_go.has_finished) {
    outcome.overwritten.restore();
    return {branches};
  }
  outcome.kept.reserve(kept_.size());
  for (const Buffer* buffer : kept_) outcome.kept.push_back(binding_of(*buffer));
  return outcome;
}

}  // namespace argand::graph::replay
