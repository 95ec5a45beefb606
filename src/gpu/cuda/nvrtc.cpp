#include "gpu/cuda/nvrtc.h"

#include "argand/error.h"
#include "gpu/cuda/api.h"
#include "gpu/cuda/library.h"

namespace argand::gpu::cuda {
namespace {

void check(int status, const char* call) {
  if (status != 0)
    throw RuntimeError(std::string(call) + " failed with status " + std::to_string(status));
}

}  // namespace

struct Compiler::Api {
  Library library;
  ARGAND_NVRTC_FUNCTIONS(ARGAND_LOADED_FUNCTION)
};

int Compiler::load(const std::vector<int>& releases, int capability) {
  api_.reset(new Api{{"NVRTC", "nvrtc", releases, "cuda_nvrtc", toolkit_remedy}});
  int count = 0;
  check(api_->nvrtcVersion(&major_, &minor_), "nvrtcVersion");
  check(api_->nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> targets(count);
  check(api_->nvrtcGetSupportedArchs(targets.data()), "nvrtcGetSupportedArchs");
  identity_ = "NVRTC " + std::to_string(major_) + "." + std::to_string(minor_);
  int target = 0;
  for (const int known : targets) {
    if (known <= capability && known > target) target = known;
  }
  return target;
}

Compiler::Compiler(const std::vector<int>& releases, int capability) {
  int target = load(releases, capability);
  // Each major release drops old devices.
  for (std::vector<int> older = releases; target == 0;) {
    const std::string refusal =
        identity_ + " has no target as old as the device's sm_" + std::to_string(capability);
    const size_t dropped = std::erase_if(older, [&](int release) { return release >= major_; });
    if (older.empty() || dropped == 0) throw RuntimeError(refusal);
    try {
      target = load(older, capability);
    } catch (const RuntimeError&) {
      throw RuntimeError(refusal + "; install NVIDIA's libraries for CUDA " +
                         std::to_string(older[0]));
    }
  }
  makes_ptx_ = target != capability;
  // Contraction is off, as on the CPU, because the error bounds count each rounding.
  options_ = {"--std=c++20", "--device-as-default-execution-space", "--fmad=false",
              (makes_ptx_ ? "--gpu-architecture=compute_" : "--gpu-architecture=sm_") +
                  std::to_string(target)};
  // It skips declarations that no kernel needs.
  if (100 * major_ + minor_ >= 1204) options_.emplace_back("--minimal");
  for (const std::string& option : options_) identity_.append(" ").append(option);
}

std::string Compiler::compile(const std::string& source,
                              std::span<const SourceFile> headers) const {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const SourceFile& header : headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  std::vector<const char*> options;
  options.reserve(options_.size());
  for (const std::string& option : options_) options.push_back(option.c_str());

  struct Program {
    const Api& api;
    Handle handle = nullptr;
    ~Program() {
      if (handle) api.nvrtcDestroyProgram(&handle);
    }
  } program{*api_};
  check(api_->nvrtcCreateProgram(&program.handle, source.c_str(), "kernel.cu",
                                 static_cast<int>(headers.size()), texts.data(), names.data()),
        "nvrtcCreateProgram");
  const auto read = [&](auto get_size, auto get) {
    size_t size = 0;
    check(get_size(program.handle, &size), "reading NVRTC's output");
    std::string text(size, '\0');
    check(get(program.handle, text.data()), "reading NVRTC's output");
    return text;
  };
  if (const int status = api_->nvrtcCompileProgram(program.handle, static_cast<int>(options.size()),
                                                   options.data())) {
    const std::string log = read(api_->nvrtcGetProgramLogSize, api_->nvrtcGetProgramLog);
    throw RuntimeError("NVRTC could not compile a kernel (status " + std::to_string(status) +
                       "):\n" + log.substr(0, log.find('\0')));
  }
  return makes_ptx_ ? read(api_->nvrtcGetPTXSize, api_->nvrtcGetPTX)
                    : read(api_->nvrtcGetCUBINSize, api_->nvrtcGetCUBIN);
}

}  // namespace argand::gpu::cuda
