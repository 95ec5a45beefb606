// Launches a kernel struct from gpu/kernels, given its type and its fields in order.
#pragma once

#include <bit>
#include <cstring>

#include "gpu/held_launches.h"
#include "gpu/launch_plan.h"

namespace argand::gpu {

// Only the backend's own names and numbers go into source text. Values travel as fields.
struct KernelSource {
  // The file in gpu/kernels, without its ending.
  std::string_view header;
  std::string type;
  // Printed after the header.
  std::string definitions = {};
};

// The device code's name for the dtype's elements.
std::string type_name(DType dtype);
// A type of the same size and alignment, for kernels that only move elements.
std::string bits_name(DType dtype);
std::string type_name(plan::Reducer reducer);
std::string type_name(const Walk& walk);
std::string type_name(const Packets& packets);
// name<arguments...>
std::string instance(std::string_view name, std::initializer_list<std::string> arguments);

class Fields {
 public:
  template <std::integral T> void add(T value) { words_.push_back(static_cast<uint64_t>(value)); }
  void add(double value) { add(std::bit_cast<uint64_t>(value)); }
  // Its bytes, padded to whole words.
  template <class T> void add_bytes(const T& value) {
    uint64_t words[divide_up(sizeof value, 8)] = {};
    std::memcpy(words, &value, sizeof value);
    for (const uint64_t word : words) add(word);
  }
  void add(const void* address) { add(reinterpret_cast<uintptr_t>(address)); }
  // Its address, or null if it is undefined.
  void add(const Tensor& tensor) { add(tensor.defined() ? tensor.raw_data() : nullptr); }
  void add(const Teams& teams) { add(teams.lane_bits), add(teams.adjacent); }
  void add(const Walk& walk);
  void add(const Packets& packets);
  void add(const Fields& fields);

  std::span<const uint64_t> words() const { return words_; }

 private:
  detail::SmallVector<uint64_t, 64> words_;
};

// A field of type Number<T>, where T is what the dtype computes in. Rounding it here keeps float64
// out of a float32 kernel.
inline Fields number_for(DType dtype, double value) {
  Fields fields;
  dtype == DType::float64 ? fields.add(value) : fields.add_bytes(static_cast<float>(value));
  return fields;
}

template <class... Field> Fields fields_of(const Field&... each) {
  Fields fields;
  (fields.add(each), ...);
  return fields;
}

// Queues `blocks` blocks of block_threads threads, compiling the kernel on its first use. The
// source asserts that the fields have the struct's size.
void launch(Device device, const KernelSource& kernel, int64_t blocks, const Fields& fields,
            const Merging* merging = nullptr);

// The blocks that give each of `count` elements a thread.
constexpr int64_t blocks_for(int64_t count) { return divide_up(count, block_threads); }

}  // namespace argand::gpu
