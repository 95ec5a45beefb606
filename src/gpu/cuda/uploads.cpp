#include "gpu/cuda/uploads.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "gpu/waiting.h"

namespace argand::gpu::cuda {
namespace {

constexpr size_t smallest_buffer = 16 << 10, largest_buffer = 4 << 20,
                 most_locked_bytes = 256 << 20;

}  // namespace

void Uploads::find_idle(std::deque<Buffer>& buffers, size_t size) {
  const bool is_busy = buffers.empty() || api_.cuEventQuery(buffers[0].event) == error_not_ready;
  // With two buffers, the host fills one while the device reads the other.
  if (is_busy && (buffers.size() < 2 || total_bytes_ + size <= most_locked_bytes)) {
    Buffer added{};
    ARGAND_CALL(cuMemHostAlloc, &added.memory, size, 0);
    ARGAND_CALL(cuEventCreate, &added.event, event_without_timing);
    buffers.push_back(added);
    total_bytes_ += size;
    return;
  }
  if (is_busy) {
    const Waiting waiting;
    ARGAND_CALL(cuEventSynchronize, buffers[0].event);
  }
  buffers.push_back(buffers[0]);
  buffers.pop_front();
}

void Uploads::queue(Handle stream, void* to, const void* from, size_t bytes) {
  const auto lock = lock_patiently(mutex_);
  for (size_t done = 0; done < bytes; done += largest_buffer) {
    const size_t piece = std::min(bytes - done, largest_buffer);
    const size_t size = std::max(std::bit_ceil(piece), smallest_buffer);
    find_idle(buffers_[size], size);
    const Buffer& buffer = buffers_[size].back();
    std::memcpy(buffer.memory, static_cast<const char*>(from) + done, piece);
    ARGAND_CALL(cuMemcpyHtoDAsync_v2, static_cast<char*>(to) + done, buffer.memory, piece, stream);
    ARGAND_CALL(cuEventRecord, buffer.event, stream);
  }
}

}  // namespace argand::gpu::cuda
