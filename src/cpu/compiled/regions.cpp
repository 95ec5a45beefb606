#include "cpu/compiled/regions.h"

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <set>
#include <thread>
#include <unordered_map>

#include "core/context.h"
#include "core/fail.h"
#include "cpu/compiled/compiler.h"

namespace argand::cpu {

using jit::CompileLoops;

// What is known of all the pipelines with one key. It is never freed.
struct Region {
  // How far it has been asked for. A warm one is looked for on disk, and a hot one is compiled.
  enum Stage : uint8_t { cold, warm, hot };

  std::atomic<int64_t> work = 0;
  std::atomic<Stage> stage = cold;
  std::atomic<const CompiledPipeline*> ready = nullptr;
  std::unique_ptr<CompiledPipeline> pieces;
};

namespace {

// In units of Pipeline::cost, of which a millisecond has about this many. Compiling takes a second
// or two of another core, and then halves the time.
constexpr int64_t millisecond = 50'000'000;
constexpr int64_t work_to_be[] = {0, millisecond, 50 * millisecond};
// Below this, looking for its region would be a noticeable part of a program that runs once.
constexpr int64_t least_single_run = millisecond / 256;
// These bound the memory that a process with ever new programs spends here.
constexpr size_t most_key_bytes = 8 << 20, most_compiled_regions = 4096;
// Every loop in a file is cached with the whole image.
constexpr size_t most_loops_together = 16;

CompileLoops initial_setting() {
  const std::string_view given =
      std::getenv("ARGAND_COMPILE_LOOPS") ? std::getenv("ARGAND_COMPILE_LOOPS") : "";
  return given.empty() ? CompileLoops::hot : parse_compile_loops(given, "ARGAND_COMPILE_LOOPS");
}

std::atomic<CompileLoops>& setting() {
  static std::atomic<CompileLoops> value = initial_setting();
  return value;
}

class Regions {
 public:
  // Never destroyed, since its thread may be running at exit.
  static Regions& instance() {
    static Regions* const regions = [] {
      pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                     [] { instance().restart_in_child(); });
      return new Regions;
    }();
    return *regions;
  }

  // The evaluator is always right, so nobody waits for the lock.
  Region* find(const Pipeline& pipeline) {
    std::string key = key_of(pipeline);
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return nullptr;
    if (const auto found = regions_.find(key); found != regions_.end()) return &found->second;
    if (key_bytes_ > most_key_bytes) return nullptr;
    key_bytes_ += key.size() + sizeof(Region);
    return &regions_[std::move(key)];
  }

  void promote(Region& region, const Pipeline& pipeline, Region::Stage stage) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || region.stage >= stage) return;
    if (!region.pieces && cut_ < most_compiled_regions && failure_.empty()) {
      region.pieces = std::make_unique<CompiledPipeline>(pipeline);
      ++cut_;
    }
    request(region, stage);
  }

  void wait() {
    std::unique_lock lock(mutex_);
    for (auto& [key, region] : regions_) {
      if (region.stage == Region::warm) request(region, Region::hot);
    }
    while (is_working_) {
      lock.unlock();
      {
        const detail::DeviceContext blocking(Device(), detail::DeviceContext::waits);
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
      }
      detail::check_interrupt();
      lock.lock();
    }
  }

  std::string describe(const Pipeline& pipeline) {
    const std::scoped_lock lock(mutex_);
    const auto found = regions_.find(key_of(pipeline));
    if (found == regions_.end()) return {};
    const Region& region = found->second;
    if (!is_wanted(region) && !region.ready) return {};
    if (!region.ready)
      return region.stage < Region::hot ? ""
             : failure_.empty()         ? "compiling"
                                        : "not compiled: " + failure_;
    const size_t count = region.pieces->pieces.size();
    return std::to_string(count) + (count == 1 ? " compiled loop" : " compiled loops");
  }

  std::string describe() {
    const std::scoped_lock lock(mutex_);
    if (!failure_.empty()) return "none, since " + failure_;
    const auto count = std::ranges::count_if(
        regions_, [](const auto& entry) { return entry.second.ready != nullptr; });
    return std::to_string(count) + (count == 1 ? " region" : " regions") +
           (is_working_ ? ", and more are compiling" : "");
  }

 private:
  static bool is_wanted(const Region& region) {
    return region.pieces && !region.pieces->pieces.empty() && !region.ready;
  }

  void request(Region& region, Region::Stage stage) {
    region.stage = stage;
    if (!is_wanted(region) || !failure_.empty()) return;
    queue_.insert(&region);
    if (is_working_) return;
    // Signals are for the program's own threads.
    sigset_t all, own;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own);
    try {
      if (!compiler_) compiler_ = new LoopCompiler(mutex_);
      std::thread([this] { work(); }).detach();
      is_working_ = true;
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
    pthread_sigmask(SIG_SETMASK, &own, nullptr);
  }

  // The thread ends when the queue is empty.
  void work() {
    std::string failure;
    while (true) {
      // Regions of one program turn hot together, and one run of the compiler serves many.
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      std::unique_lock lock(mutex_);
      const std::set<Region*> batch = std::exchange(queue_, {});
      if (!failure.empty()) failure_ = failure;
      if (batch.empty() || !failure.empty() || setting() == CompileLoops::never) {
        for (Region* region : batch) region->stage = failure.empty() ? Region::cold : Region::hot;
        is_working_ = false;
        return;
      }
      lock.unlock();
      try {
        serve(batch);
      } catch (const std::exception& error) {
        failure = error.what();
      }
    }
  }

  void serve(const std::set<Region*>& batch) {
    std::vector<std::string> missing;
    for (Region* region : batch) {
      if (publish(*region) || region->stage < Region::hot) continue;
      for (const Piece& piece : region->pieces->pieces) {
        if (!piece.loop && std::ranges::count(missing, piece.source) == 0)
          missing.push_back(piece.source);
      }
    }
    for (size_t done = 0; done < missing.size(); done += most_loops_together) {
      compiler_->compile(
          std::span(missing).subspan(done, std::min(most_loops_together, missing.size() - done)));
      for (Region* region : batch) publish(*region);
    }
  }

  bool publish(Region& region) {
    if (region.ready) return true;
    bool is_whole = true;
    for (Piece& piece : region.pieces->pieces) {
      if (!piece.loop) piece.loop = compiler_->find(piece.source);
      is_whole &= piece.loop != nullptr;
    }
    if (is_whole) region.ready.store(region.pieces.get(), std::memory_order_release);
    return is_whole;
  }

  // The child has no thread, which may have been halfway through changing the compiler.
  void restart_in_child() {
    if (is_working_) {
      std::exchange(compiler_, nullptr)->close_in_child();
      for (auto& [key, region] : regions_) region.stage = Region::cold;
    }
    queue_.clear();
    is_working_ = false;
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::unordered_map<std::string, Region> regions_;
  size_t key_bytes_ = 0, cut_ = 0;
  std::set<Region*> queue_;
  bool is_working_ = false;
  LoopCompiler* compiler_ = nullptr;
  // After one, nothing more is tried.
  std::string failure_;
};

}  // namespace

const CompiledPipeline* compiled_form(const Pipeline& pipeline, int64_t elements) {
  if (pipeline.passes < 2) return nullptr;
  const CompileLoops when = setting().load(std::memory_order_relaxed);
  if (when == CompileLoops::never) return nullptr;
  // A call of a loop costs as much as this many more elements.
  constexpr int64_t overhead = 32;
  const int64_t work = when == CompileLoops::always
                           ? work_to_be[Region::hot]
                           : (std::min(elements, millisecond) + overhead) * pipeline.cost;
  if (!pipeline.region && (pipeline.repeats || work >= least_single_run))
    pipeline.region = Regions::instance().find(pipeline);
  Region* region = pipeline.region;
  if (!region) return nullptr;
  if (const auto* ready = region->ready.load(std::memory_order_acquire)) return ready;
  const Region::Stage stage = region->stage.load(std::memory_order_relaxed);
  if (stage == Region::hot) return nullptr;
  // A lost count between threads does no harm.
  const int64_t total = region->work.load(std::memory_order_relaxed) + work;
  region->work.store(total, std::memory_order_relaxed);
  if (total >= work_to_be[stage + 1])
    Regions::instance().promote(*region, pipeline,
                                total >= work_to_be[Region::hot] ? Region::hot : Region::warm);
  return nullptr;
}

CompileLoops parse_compile_loops(std::string_view text, std::string_view owner) {
  if (text == "hot") return CompileLoops::hot;
  if (text == "always") return CompileLoops::always;
  if (text != "never")
    detail::fail<ValueError>(owner, " is 'hot', 'always' or 'never', not '", text, "'");
  return CompileLoops::never;
}

std::string describe_loops(const plan::Program& program) {
  if (setting() == CompileLoops::never) return {};
  std::optional<Pipeline> fresh;
  return Regions::instance().describe(pipeline_of(program, 1, fresh));
}

std::string describe_loop_compiler() {
  return setting() == CompileLoops::never ? "off" : Regions::instance().describe();
}

}  // namespace argand::cpu

namespace argand::jit {

CompileLoops compile_loops(CompileLoops when) { return cpu::setting().exchange(when); }

void wait_for_loops() { cpu::Regions::instance().wait(); }

}  // namespace argand::jit
