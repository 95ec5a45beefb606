#include "executor/deferral.h"

#include "core/context.h"
#include "core/fail.h"
#include "core/float_mode.h"

namespace argand::executor {

using namespace detail;

namespace {

// These bound a record's memory, and how long Ctrl-C waits for it.
constexpr size_t most_instructions = 1024;
constexpr int64_t most_kernel_elements = 1 << 22, most_elements = int64_t{1} << 32;
// Small launches are recorded only to spare a large one from running early.
constexpr int most_small_in_a_row = 12;
constexpr int64_t most_copied_elements = 4096;

int64_t bytes_of(const Tensor& x) { return x.size() * itemsize(x.dtype()); }

// Claims the results of a record that could not finish.
class Lost final : public Claimant {
  void settle() override {
    fail<MemoryError>(
        "to_static: the tensor has no values, since memory ran out as they were computed");
  }
} lost;

// Each storage in its record is claimed, so any use of the memory, from any thread, runs it first.
class Deferrer final : public Recorder, public Claimant {
 public:
  Deferrer() : Recorder(Purpose::deferral) {}

  // Other threads may hold a pointer to it, so it is handed on and never freed.
  static Deferrer& of_this_thread() {
    static auto& idle = *new std::vector<Deferrer*>;
    static std::mutex mutex;
    thread_local const std::shared_ptr<Deferrer> own = [] {
      const std::lock_guard lock(mutex);
      if (idle.empty()) idle.push_back(new Deferrer);
      Deferrer* taken = idle.back();
      idle.pop_back();
      return std::shared_ptr<Deferrer>(taken, [](Deferrer* spare) {
        const std::lock_guard returning(mutex);
        idle.push_back(spare);
      });
    }();
    return *own;
  }

  Tensor new_result(const Shape& shape, DType dtype, Device device, bool may_wait) override {
    Tensor out = new_unallocated(shape, dtype, device);
    if (!may_wait || !is_large(out)) {
      impl(out).storage->allocate();
    } else {
      const auto lock = locked();
      claim(out);
    }
    return out;
  }

  void launch(const Launch& launch) override {
    bool large = false, claimed = false, exposed = false;
    const auto survey = [&](const Tensor& x) {
      large |= is_large(x);
      claimed |= is_claimed(x);
      exposed |= impl(x).storage->is_exposed();
    };
    for_each_access(launch, survey, survey);
    if (launch.op ? !(claimed && launch.op->deferrable) : !(claimed || large))
      return run_now(launch);
    // The caller may since have dropped tensors that would otherwise have to be stored.
    if (is_overdue_) settle();
    add(launch, large, exposed);
  }

  void settle() override {
    const auto lock = locked();
    run();
  }

  bool is_empty() const { return is_empty_; }
  void set_deferrals(std::shared_ptr<Deferrals> given) {
    const auto lock = locked();
    std::swap(deferrals_, given);
  }
  const std::shared_ptr<Deferrals>& deferrals() const { return deferrals_; }

 private:
  bool is_large(const Tensor& x) const {
    // Each launch on a GPU costs more than planning it.
    return x.size() > 0 && (bytes_of(x) >= deferrals_->least_bytes || x.device() != Device());
  }

  // Whoever has the lock may need the interpreter's, so a thread that waits gives that up.
  std::unique_lock<std::mutex> locked() {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      const DeviceContext waiting({}, DeviceContext::waits);
      lock.lock();
    }
    return lock;
  }

  // Needs the lock. Returns false if another has the storage.
  bool claim(const Tensor& x) {
    Storage& storage = *impl(x).storage;
    Claimant* holder = nullptr;
    if (!storage.claimant.compare_exchange_strong(holder, this)) return holder == this;
    if (!record_) {
      record_ = std::make_unique<Record>();
      birth_ = ++Storage::records_begun;
      is_empty_ = false;
    }
    Buffer& buffer = record_->add_buffer(storage, x.device());
    storage.claim_number = buffer.number;
    buffer.storage = impl(x).storage;
    buffer.data = storage.data;
    buffer.is_fresh = !storage.data && !storage.is_foreign() && buffer.bytes > 0;
    if (buffer.is_fresh) {
      largest_fresh_ = std::max(largest_fresh_, buffer.bytes);
    } else if (!storage.is_older_than(birth_) && is_large(x)) {
      made_meanwhile_.push_back(&buffer);
    }
    return true;
  }

  // Another library may change or read its memory as soon as the caller goes on. A small input is
  // copied; otherwise the launch is the last of its record.
  void add(const Launch& launch, bool large, bool exposed) {
    bool runs_now = false;
    std::vector<std::pair<const TensorHeader*, Tensor>> copies;
    const auto set_aside = [&](const Tensor& x) {
      if (!impl(x).storage->is_exposed()) return;
      if (x.size() <= most_copied_elements && x.is_contiguous() && x.header().offset == 0) {
        copies.emplace_back(&x.header(), copy_of(x));
      } else {
        runs_now = true;
      }
    };
    if (exposed)
      for_each_access(launch, set_aside,
                      [&](const Tensor& x) { runs_now |= impl(x).storage->is_exposed(); });
    const auto in_record = [&](const Tensor& x) -> const Tensor& {
      const auto copy =
          std::ranges::find(copies, &x.header(), [](const auto& pair) { return pair.first; });
      return runs_now || copy == copies.end() ? x : copy->second;
    };

    for (;;) {
      std::unique_lock lock = locked();
      const Memory* taken = nullptr;
      const auto take = [&](const Tensor& x) {
        if (!claim(in_record(x))) taken = x.header().memory;
      };
      for_each_access(launch, take, take);
      if (taken) {
        lock.unlock();
        detail::settle(*taken);
        continue;
      }
      record_->add(launch, [&](const Tensor& x) -> Buffer& {
        return record_->buffers[impl(in_record(x)).storage->claim_number];
      });
      runs_now ? run() : count(record_->instructions.back(), large);
      return;
    }
  }

  static Tensor copy_of(const Tensor& x) {
    const Tensor copy = new_tensor(x.shape(), x.dtype(), x.device());
    plan::Program program;
    program.finish(program.input(x), x.dtype());
    run_now({.results = {&copy, 1}, .program = &program});
    return copy;
  }

  void count(const Instruction& added, bool large) {
    small_in_a_row_ = large ? 0 : small_in_a_row_ + 1;
    int64_t elements = added.outputs[0].size();
    for (const Tensor& x : added.inputs) elements = std::max(elements, x.size());
    (added.op ? kernel_elements_ : elements_) += std::min(elements, most_elements);
    // Eager mode would have freed these already.
    int64_t orphaned = 0;
    for (const Buffer* buffer : made_meanwhile_)
      orphaned += buffer->storage.use_count() == 1 ? buffer->bytes : 0;
    is_overdue_ = record_->instructions.size() >= most_instructions ||
                  small_in_a_row_ > most_small_in_a_row ||
                  kernel_elements_ > most_kernel_elements || elements_ > most_elements ||
                  orphaned > largest_fresh_;
  }

  // Needs the lock.
  void run() {
    if (!record_) return;
    const Uninterrupted whole;
    const StandardFloatMode mode;
    std::vector<Buffer*> claimed;
    for (Buffer& buffer : record_->buffers) {
      buffer.is_kept = buffer.storage.use_count() > 1;
      if (!buffer.is_kept) continue;
      // Other threads need not wait for shared weights. This one's own writes still would have to.
      if (recorder == this && !buffer.is_written && !buffer.is_fresh) {
        buffer.storage->claimant = nullptr;
      } else {
        claimed.push_back(&buffer);
      }
    }
    made_meanwhile_.clear();
    largest_fresh_ = kernel_elements_ = elements_ = small_in_a_row_ = 0;
    is_overdue_ = false;

    const auto plan = std::make_shared<Plan>(std::move(record_), PlanOptions());
    const auto let_go = [&](bool finished) {
      for (const Buffer* buffer : claimed)
        buffer->storage->claimant = buffer->is_fresh && !finished ? &lost : nullptr;
      for (Buffer& buffer : plan->record().buffers) buffer.storage = nullptr;
      is_empty_ = true;
    };
    try {
      plan->run();
    } catch (...) {
      let_go(false);
      throw;
    }
    let_go(true);
    if (deferrals_) deferrals_->remember(plan);
  }

  // Another thread that needs a claimed storage runs the record, so this guards it.
  std::mutex mutex_;
  std::shared_ptr<Deferrals> deferrals_;
  std::unique_ptr<Record> record_;
  std::atomic<bool> is_empty_ = true, is_overdue_ = false;
  uint32_t birth_ = 0;
  // Inputs that got their memory after the record began, as from a list or a random draw.
  std::vector<const Buffer*> made_meanwhile_;
  int64_t largest_fresh_ = 0, kernel_elements_ = 0, elements_ = 0, small_in_a_row_ = 0;
};

}  // namespace

void Deferrals::remember(std::shared_ptr<const Plan> plan) {
  constexpr size_t most_shown = 16;
  const std::lock_guard lock(mutex_);
  if (count_++ < most_shown) plans_.push_back(std::move(plan));
}

void Deferrals::forget() {
  const std::lock_guard lock(mutex_);
  plans_.clear();
  count_ = 0;
}

std::string Deferrals::describe() const {
  const std::lock_guard lock(mutex_);
  if (count_ == 0) return "# Nothing was deferred: small operators run at once.\n";
  std::string text;
  for (size_t i = 0; i < plans_.size(); ++i)
    text += "# record " + std::to_string(i + 1) + " of " + std::to_string(count_) + "\n" +
            to_text(*plans_[i]);
  return text;
}

const std::shared_ptr<Deferrals>& current_deferrals() {
  static const std::shared_ptr<Deferrals> none;
  const bool defers = recorder && recorder->purpose == Recorder::Purpose::deferral;
  return defers ? static_cast<Deferrer*>(recorder)->deferrals() : none;
}

Deferral::Deferral(std::shared_ptr<Deferrals> deferrals) : is_outermost_(!recorder && deferrals) {
  if (!is_outermost_) return;
  Deferrer& deferrer = Deferrer::of_this_thread();
  // An outer scope may only be suspended.
  outer_deferrals_ = deferrer.deferrals();
  deferrer.set_deferrals(std::move(deferrals));
  recorder = &deferrer;
}

Deferral::~Deferral() {
  if (!is_outermost_) return;
  try {
    finish();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the lost tensors report it
  }
  recorder = nullptr;
  Deferrer::of_this_thread().set_deferrals(std::move(outer_deferrals_));
}

void Deferral::finish() const {
  Deferrer& deferrer = Deferrer::of_this_thread();
  if (is_outermost_ && !deferrer.is_empty()) deferrer.settle();
}

}  // namespace argand::executor
