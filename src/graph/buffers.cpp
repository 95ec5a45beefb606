#include "graph/buffers.h"

#include <map>

#include "generated/operators.h"

namespace argand::graph {

using namespace detail;

namespace {

// The allocator caches larger blocks itself.
constexpr int64_t largest_kept = 32768;
constexpr int64_t alignment = 64;

bool is_view(const Node& node) { return node.op && node.op->view; }
const Tensor& first_operand(const Node& node) { return std::get<Tensor>(node.arguments[0]); }

// For each value, the last node that reads it or a view of it.
ValueMap<size_t> last_reads(const Graph& graph) {
  ValueMap<size_t> last = last_uses(graph);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!is_view(*node)) continue;
    const size_t through_view = last[id_of(node->results[0])];
    size_t& source = last[id_of(first_operand(*node))];
    source = std::max(source, through_view);
  }
  return last;
}

bool writes_in_place(const BufferPlan& plan, const Node& node, size_t index) {
  if (node.op != &op::_overwritten) return false;
  const size_t target = plan.places.at(id_of(first_operand(node))).buffer;
  const Buffer& buffer = plan.buffers[target];
  return buffer.kind != Buffer::given && buffer.last == index &&
         !repeats_elements(first_operand(node)) &&
         plan.places.at(id_of(std::get<Tensor>(node.arguments[1]))).buffer != target;
}

// A buffer takes over the place of one of its size that has ended, which keeps the block in cache.
void share_block(BufferPlan& plan, size_t node_count) {
  std::multimap<size_t, std::pair<int64_t, int64_t>> live;
  std::unordered_map<int64_t, std::vector<int64_t>> vacant;
  for (Buffer& buffer : plan.buffers) {
    const Tensor& owner = buffer.owner;
    if (buffer.kind != Buffer::fresh || buffer.last == node_count || !owner.is_contiguous() ||
        owner.size() > largest_kept / itemsize(owner.dtype()))
      continue;
    if (plan.block_bytes == 0) plan.block_device = owner.device();
    if (owner.device() != plan.block_device) continue;
    for (; !live.empty() && live.begin()->first < buffer.first; live.erase(live.begin()))
      vacant[live.begin()->second.first].push_back(live.begin()->second.second);

    const int64_t bytes = (owner.size() * itemsize(owner.dtype()) + alignment - 1) & -alignment;
    std::vector<int64_t>& offsets = vacant[bytes];
    if (offsets.empty())
      offsets.push_back(std::exchange(plan.block_bytes, plan.block_bytes + bytes));
    buffer.kind = Buffer::kept;
    buffer.block_offset = offsets.back();
    offsets.pop_back();
    live.insert({buffer.last, {bytes, buffer.block_offset}});
  }
}

}  // namespace

BufferPlan plan_buffers(const Graph& graph) {
  BufferPlan plan;
  ValueMap<size_t> last = last_reads(graph);
  const auto add = [&](const Tensor& value, Buffer::Kind kind, size_t first) {
    plan.places[id_of(value)] = {plan.buffers.size(), 0};
    plan.buffers.push_back({kind, value, first, std::max(first, last[id_of(value)])});
  };
  for (const Tensor& input : graph.inputs) add(input, Buffer::given, 0);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (is_view(node) || writes_in_place(plan, node, i)) {
      Place place = plan.places.at(id_of(first_operand(node)));
      if (is_view(node) && node.results[0].size() > 0)
        place.offset += node.op->view(node.arguments).value().byte_offset;
      plan.places[id_of(node.results[0])] = place;
      size_t& end = plan.buffers[place.buffer].last;
      end = std::max(end, last[id_of(node.results[0])]);
      continue;
    }
    const bool whole = node.op && !is_primitive(*node.op);
    for (const Tensor& result : node.results) add(result, whole ? Buffer::given : Buffer::fresh, i);
  }
  share_block(plan, graph.nodes.size());
  return plan;
}

}  // namespace argand::graph
