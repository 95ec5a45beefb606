#include "gpu/launch.h"

#include "gpu/gathering.h"
#include "gpu/runtime.h"

namespace argand::gpu {

std::string type_name(DType dtype) {
  if (is_complex(dtype)) return instance("Complex", {type_name(detail::real_dtype(dtype))});
  if (is_integer(dtype))
    return (is_unsigned(dtype) ? "u" : "i") + std::to_string(8 * itemsize(dtype));
  if (detail::is_float8(dtype))
    return instance("Float8", {std::to_string(detail::properties(dtype).digits)});
  switch (dtype) {
    case DType::float16: return "Float16";
    case DType::bfloat16: return "BFloat16";
    case DType::float32: return "float";
    case DType::float64: return "double";
    default: return "bool";
  }
}

std::string bits_name(DType dtype) {
  const std::string part = "u" + std::to_string(8 * itemsize(detail::real_dtype(dtype)));
  return is_complex(dtype) ? instance("Complex", {part}) : part;
}

std::string type_name(plan::Reducer reducer) {
  constexpr const char* names[] = {"Sum", "Product", "Maximum", "Minimum"};
  return names[static_cast<int>(reducer)];
}

std::string type_name(const Walk& walk) {
  return instance("Walk", {walk.needs_64_bits() ? "i64" : "i32", std::to_string(walk.capacity()),
                           std::to_string(walk.streams)});
}

std::string type_name(const Packets& packets) {
  return instance("PacketWalk", {type_name(packets.walk), std::to_string(packets.walk.width)});
}

std::string instance(std::string_view name, std::initializer_list<std::string> arguments) {
  std::string text(name);
  for (const std::string& argument : arguments)
    text.append(&argument == arguments.begin() ? "<" : ", ").append(argument);
  return text + ">";
}

void Fields::add(const Walk& walk) {
  const std::span<const plan::Axis> axes = walk.axes.all();
  const int64_t rank = std::ssize(axes);
  add(walk.steps());
  add(std::max<int64_t>(rank, 1));
  for (int64_t i = 0; i < walk.capacity(); ++i) {
    const plan::Axis axis = i < rank ? axes[rank - 1 - i] : plan::Axis();
    const int64_t size = i == 0 ? divide_up(axis.size, walk.width) : axis.size;
    add(size);
    add(i + 1 < rank ? reciprocal_of(size) : 0);
    for (int stream = 0; stream < walk.streams; ++stream) add(axis.strides[stream]);
  }
}

void Fields::add(const Packets& packets) {
  add(packets.walk);
  add(packets.walk.innermost().size);
  add(packets.aligned);
  for (int stream = 0; stream < packets.walk.streams; ++stream) add(packets.data[stream]);
}

void Fields::add(const Fields& fields) {
  for (const uint64_t word : fields.words()) add(word);
}

void launch(Device device, const KernelSource& kernel, int64_t blocks, const Fields& fields,
            const Merging* merging) {
  // A profiler shows this name.
  const std::string name = "argand_" + kernel.type.substr(0, kernel.type.find('<'));
  std::string source = "#include \"gpu/kernels/";
  source.append(kernel.header).append(".h\"\n").append(kernel.definitions);
  source.append("namespace argand::gpu::kernels {\nARGAND_KERNEL(").append(name).append(", ");
  source.append(std::to_string(fields.words().size_bytes())).append(", ").append(kernel.type);
  source.append(")\n}\n");

  Gpu& gpu = gpu_of(device);
  void* function = gpu.with_room([&] { return gpu.kernels.find(source, name); });
  const int64_t most = gpu.driver->most_blocks();
  const Gathering::State& scope = Gathering::current;
  if ((scope.replayed || (merging && scope.depth > 0)) && blocks > 0 && blocks <= most) {
    // The device should not stand idle for long while the host lists more.
    constexpr size_t most_held = 256;
    const std::span<const uint64_t> words = fields.words();
    if (gpu.held.hold({function, blocks, {words.begin(), words.end()}}, merging) >= most_held)
      gpu.with_room([&] { gpu.held.queue(); });
    return;
  }
  for (int64_t first = 0; first < blocks; first += most) {
    void* arguments[] = {&first, const_cast<uint64_t*>(fields.words().data())};
    gpu.call([&](DeviceDriver& driver) {
      driver.launch(function, std::min(most, blocks - first), block_threads, arguments);
    });
  }
}

}  // namespace argand::gpu
