// The system's C++ compiler, which turns pieces into loops. One thread uses it at a time.
#pragma once

#include <map>
#include <mutex>

#include "core/disk_cache.h"
#include "cpu/compiled/pieces.h"

namespace argand::cpu {

// Each function throws if the compiler cannot be run, fails or takes too long.
class LoopCompiler {
 public:
  // The mutex is held wherever a fork would leave the child in a bad state.
  explicit LoopCompiler(std::mutex& against_forks);

  // From memory or from the disk cache, or else null.
  CompiledLoop find(const std::string& source);
  void compile(std::span<const std::string> sources);
  // Without it, a forked child would keep its parent's compiler alive.
  void close_in_child() const;

 private:
  class Workshop;

  const std::string& identity();
  std::string run(const Workshop& workshop, const std::vector<std::string>& arguments);
  CompiledLoop load(const std::string& source, const std::string& image);

  std::mutex& against_forks_;
  detail::DiskCache disk_;
  std::string program_, identity_;
  std::vector<std::string> flags_, environment_;
  // The socket to a running compiler's shell.
  int channel_ = -1;
  std::map<std::string, CompiledLoop> loops_;
  // By the digest of their images.
  std::map<std::string, void*> libraries_;
};

}  // namespace argand::cpu
