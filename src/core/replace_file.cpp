// The atomic save. The new file has no name while it is written, so a kill leaves nothing. It gets
// a temporary one just before the rename, or from the start where the file system has no unnamed
// files. That name follows from the target's, so the next save finds what a kill left there. A lock
// tells such litter from the file of a save that is still running.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <random>
#include <tuple>

#include "core/context.h"
#include "core/files.h"

namespace argand::detail {
namespace {

namespace fs = std::filesystem;

void check_call(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  ~Descriptor() { reset(-1); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  void reset(int number) {
    if (is_open()) ::close(number_);
    number_ = number;
  }
  bool is_named(const fs::path& name) const {
    struct stat own{}, named{};
    return ::fstat(number_, &own) == 0 && ::lstat(name.c_str(), &named) == 0 &&
           own.st_dev == named.st_dev && own.st_ino == named.st_ino;
  }
  bool try_lock() const { return ::flock(number_, LOCK_EX | LOCK_NB) == 0; }

 private:
  int number_;
};

// Other threads run meanwhile, and Ctrl-C is taken between pieces.
void write_parts(const Descriptor& file, const std::vector<std::string_view>& parts) {
  constexpr size_t piece = size_t{64} << 20;
  for (std::string_view bytes : parts) {
    while (!bytes.empty()) {
      check_interrupt();
      const DeviceContext waiting({}, DeviceContext::waits);
      const ssize_t written = ::write(file.get(), bytes.data(), std::min(bytes.size(), piece));
      check_call(written >= 0 || errno == EINTR);
      bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
  }
}

// The last link may lead to a file that is not there yet.
fs::path behind_links(fs::path path) {
  for (int links = 0; fs::is_symlink(path); ++links) {
    if (links == 40) throw std::system_error(ELOOP, std::generic_category());
    path = path.parent_path() / fs::read_symlink(path);
  }
  return fs::absolute(path);
}

class Draft {
 public:
  Draft(fs::path target, unsigned mode) : target_(std::move(target)) {
#ifdef O_TMPFILE
    // It can be given a name only through /proc.
    if (::access("/proc/self/fd", X_OK) == 0)
      file_.reset(::open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
#endif
    if (file_.is_open()) {
      file_.try_lock();
      return;
    }
    take_name([&](const fs::path& name) {
      file_.reset(::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
      if (!file_.is_open()) return false;
      // Until it is locked, another save may take it for litter.
      const bool lost = !file_.try_lock() && errno == EWOULDBLOCK;
      if (!lost && file_.is_named(name)) return true;
      errno = EEXIST;
      return false;
    });
  }
  ~Draft() {
    if (!name_.empty() && file_.is_named(name_)) ::unlink(name_.c_str());
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const Descriptor& file() const { return file_; }

  // As far as this user and this file system allow.
  void copy_permissions(const struct stat& old) const {
    // Only root may give a file away, but anyone may choose among their own groups.
    if (::fchown(file_.get(), old.st_uid, old.st_gid) != 0)
      std::ignore = ::fchown(file_.get(), static_cast<uid_t>(-1), old.st_gid);
    ::fchmod(file_.get(), old.st_mode & 07777);
    constexpr const char* key = "system.posix_acl_access";
    char list[4096];
    if (const ssize_t size = ::getxattr(target_.c_str(), key, list, sizeof list); size > 0) {
      ::fsetxattr(file_.get(), key, list, size, 0);
    } else {
      ::fremovexattr(file_.get(), key);
    }
  }

  void publish() {
    const DeviceContext waiting({}, DeviceContext::waits);
    check_call(::fsync(file_.get()) == 0);
    if (name_.empty()) {
      const std::string source = "/proc/self/fd/" + std::to_string(file_.get());
      take_name([&](const fs::path& name) {
        return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
      });
    }
    // Where locks do not reach across machines, the name may now be another save's.
    if (!file_.is_named(name_)) throw std::system_error(EBUSY, std::generic_category());
    check_call(::rename(name_.c_str(), target_.c_str()) == 0);
    name_.clear();
    // The rename must survive a power cut too.
    const Descriptor folder(::open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    if (folder.is_open()) ::fsync(folder.get());
  }

 private:
  // `create` makes the name, or gives false and sets errno.
  template <class Create> void take_name(const Create& create) {
    for (uint32_t number = crc32(target_.filename().string());; number = std::random_device()()) {
      const fs::path name = target_.parent_path() / (".argand-" + std::to_string(number) + ".part");
      remove_litter(name);
      if (create(name)) {
        name_ = name;
        return;
      }
      check_call(errno == EEXIST);
    }
  }

  static void remove_litter(const fs::path& name) {
    // A network file system locks only what is open for writing.
    constexpr int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    Descriptor left(::open(name.c_str(), O_WRONLY | flags));
    if (!left.is_open() && errno == EACCES) left.reset(::open(name.c_str(), O_RDONLY | flags));
    if (left.is_open() && left.try_lock() && left.is_named(name)) ::unlink(name.c_str());
  }

  fs::path target_;
  fs::path name_;
  Descriptor file_;
};

void write_into_special(const fs::path& path, const std::vector<std::string_view>& parts) {
  // A pipe that nobody reads is an error, where a plain open would wait for ever.
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  check_call(file.is_open() && ::fcntl(file.get(), F_SETFL, 0) == 0);
  write_parts(file, parts);
}

}  // namespace

void replace_file(const fs::path& path, const std::vector<std::string_view>& parts, unsigned mode) {
  try {
    struct stat old{};
    const bool exists = ::stat(path.c_str(), &old) == 0;
    check_call(exists || errno == ENOENT);
    if (exists && !S_ISREG(old.st_mode)) return write_into_special(path, parts);
    // It stays private until it has the old file's permissions.
    Draft draft(behind_links(path), exists ? 0600 : mode);
    write_parts(draft.file(), parts);
    if (exists) draft.copy_permissions(old);
    draft.publish();
  } catch (const std::system_error& error) {
    throw fs::filesystem_error("argand", path, error.code());
  }
}

}  // namespace argand::detail
