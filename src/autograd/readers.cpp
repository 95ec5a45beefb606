#include "autograd/readers.h"

#include <map>
#include <mutex>

#include "autograd/batching/batching.h"
#include "core/recorder.h"
#include "executor/execute.h"

namespace argand::autograd {
namespace {

struct ReaderTable {
  std::mutex mutex;
  // Each pointer shares the ownership of the tensor's node.
  std::map<const detail::Storage*, std::multimap<const Reader*, std::weak_ptr<SavedTensor>>> saved;
};

// Never destroyed, since a static tensor may outlive it.
ReaderTable& reader_table() {
  static auto* const table = new ReaderTable;
  return *table;
}

const detail::Storage* storage_under(const Tensor& x) { return &*detail::impl(x).storage; }

}  // namespace

Reader::Reader(const std::shared_ptr<Node>& node, const std::vector<SavedTensor*>& saved) {
  ReaderTable& table = reader_table();
  const std::lock_guard lock(table.mutex);
  for (SavedTensor* tensor : saved) {
    if (!tensor->defined()) continue;
    storages_.push_back(storage_under(tensor->watched().data()));
    table.saved[storages_.back()].emplace(this, std::shared_ptr<SavedTensor>(node, tensor));
  }
}

Reader::~Reader() {
  ReaderTable& table = reader_table();
  const std::lock_guard lock(table.mutex);
  for (const detail::Storage* storage : storages_) {
    const auto found = table.saved.find(storage);
    if (found == table.saved.end()) continue;
    found->second.erase(this);
    if (found->second.empty()) table.saved.erase(found);
  }
}

void Reader::copy_before_write(const Tensor& x) {
  using detail::recorder;
  if (storage_under(x)->watchers == 0) return;
  // The copy would have no data, or would be made again by each replay.
  if (recorder &&
      (recorder->purpose == detail::Recorder::Purpose::inference || recorder->is_outside(x)))
    return;
  // A copy may release the interpreter's lock, so the table's must not be held then.
  ReaderTable& table = reader_table();
  std::unique_lock lock(table.mutex);
  const auto readers = table.saved.extract(storage_under(x));
  lock.unlock();
  if (!readers) return;
  for (const auto& [reader, weak] : readers.mapped()) {
    const std::shared_ptr<SavedTensor> saved = weak.lock();
    if (!saved || !saved->defined() || saved->watched().has_changed()) continue;
    const Tensor data = saved->watched().data();
    SavedTensor copy(detail::batch_of(data) ? batching::copy_on_tape(data)
                                            : ops::copy_as(data, data.dtype()));
    if (saved->defined()) *saved = std::move(copy);
  }
}

}  // namespace argand::autograd
