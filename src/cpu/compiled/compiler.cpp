#include "cpu/compiled/compiler.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "core/fail.h"
#include "core/files.h"
#include "generated/isa_flags.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS does not declare it

namespace argand::cpu {

using detail::fail;

namespace {

constexpr int most_milliseconds = 120'000;

// Runs its arguments in the folder $0 and reports their status. If the socket closes before it is
// answered, as when this process ends in any way, it ends the compiler and removes the folder.
constexpr const char* supervisor =
    "cd \"$0\" || exit\n"
    "(TMPDIR=$0 nice \"$@\" >log 2>&1; echo $?) </dev/null &\n"
    "trap '' TERM\n"
    "read -r _ || { kill -TERM 0; cd /; rm -rf \"$0\"; kill -KILL 0; }\n"
    "wait";

std::vector<char*> as_pointers(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1, nullptr);
  for (size_t i = 0; i < texts.size(); ++i) pointers[i] = const_cast<char*>(texts[i].c_str());
  return pointers;
}

// In a process group of its own, which Ctrl-C does not reach and its shell can end.
int spawn_shell(const std::vector<std::string>& command,
                const std::vector<std::string>& environment, int socket, pid_t& process) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, socket, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawn(&process, "/bin/sh", &files, &attributes,
                                as_pointers(command).data(), as_pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

// A temporary folder that only this user can enter.
class LoopCompiler::Workshop {
 public:
  Workshop()
      : path_(std::filesystem::absolute(std::filesystem::temp_directory_path() /
                                        "argand-loops-XXXXXX")) {
    if (!mkdtemp(path_.data())) fail<RuntimeError>("the folder ", path_, " cannot be made");
  }
  ~Workshop() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;

  const std::string& path() const { return path_; }
  std::string read(const std::string& name) const {
    return detail::read_bytes(path_ + "/" + name, 0, SIZE_MAX);
  }
  std::string write(const std::string& name, std::string_view text) const {
    const std::filesystem::path file = path_ + "/" + name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << text;
    if (std::filesystem::file_size(file) != text.size())
      fail<RuntimeError>(file.string(), " cannot be written");
    return file;
  }

 private:
  std::string path_;
};

// The environment is copied here, on the caller's thread, since that thread may change it later.
LoopCompiler::LoopCompiler(std::mutex& against_forks)
    : against_forks_(against_forks), disk_(detail::default_cache_folder()) {
  const char* chosen = std::getenv("CXX");
  program_ = chosen && *chosen ? chosen : "c++";
  for (char** entry = environ; *entry; ++entry) environment_.emplace_back(*entry);
  constexpr const char* flags_of_each[] = {ARGAND_FLAGS_OF_EACH_ISA};
  flags_ = {"-std=c++20", "-O2", "-w", "-pipe", "-shared", "-fPIC", "-fvisibility=hidden", "-I."};
  std::istringstream listed(flags_of_each[active_isa_index()]);
  for (std::string flag; listed >> flag;) flags_.push_back(flag);
}

void LoopCompiler::close_in_child() const {
  if (channel_ >= 0) close(channel_);
}

std::string LoopCompiler::run(const Workshop& workshop, const std::vector<std::string>& arguments) {
  std::vector<std::string> command{"sh", "-c", supervisor, workshop.path(), program_};
  command.insert(command.end(), arguments.begin(), arguments.end());
  pid_t shell = 0;
  std::unique_lock lock(against_forks_);
  int ends[2] = {-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    fail<RuntimeError>("no socket can be opened");
  const int error = spawn_shell(command, environment_, ends[1], shell);
  close(ends[1]);
  channel_ = ends[0];
  lock.unlock();

  char status[8] = {};
  pollfd waiting{ends[0], POLLIN, 0};
  const bool finished = error == 0 && poll(&waiting, 1, most_milliseconds) == 1 &&
                        read(ends[0], status, sizeof status - 1) > 0;
  if (finished) send(ends[0], "\n", 1, MSG_NOSIGNAL);
  lock.lock();
  close(std::exchange(channel_, -1));
  lock.unlock();
  if (error != 0)
    fail<RuntimeError>("no process can be started: ", std::generic_category().message(error));
  waitpid(shell, nullptr, 0);
  if (!finished) fail<RuntimeError>(program_, " did not finish");
  std::string log = workshop.read("log");
  if (status[0] != '0')
    fail<RuntimeError>(program_, " failed: ",
                       log.substr(0, std::min<size_t>(log.find_last_not_of('\n') + 1, 1000)));
  return log;
}

const std::string& LoopCompiler::identity() {
  if (!identity_.empty()) return identity_;
  identity_ = run(Workshop(), {"--version"});
  // These interleave independent chains of instructions, as in the precompiled loops.
  if (identity_.find("Free Software Foundation") != std::string::npos)
    flags_.insert(flags_.end(), {"-funswitch-loops", "-fschedule-insns", "-fsched-pressure"});
  for (const std::string& flag : flags_) identity_ += flag + " ";
  return identity_ += detail::digest(detail::loop_headers()) + "\n" + file_of({});
}

// The file that is loaded is a private copy of the bytes whose checksum was right.
CompiledLoop LoopCompiler::load(const std::string& source, const std::string& image) {
  void*& library = libraries_[detail::digest(image)];
  const std::scoped_lock lock(against_forks_);
  if (!library)
    library = dlopen(Workshop().write(detail::digest(image) + ".so", image).c_str(),
                     RTLD_NOW | RTLD_LOCAL);
  void* loop = library ? dlsym(library, name_of(source).c_str()) : nullptr;
  if (loop) loops_[source] = reinterpret_cast<CompiledLoop>(loop);
  return reinterpret_cast<CompiledLoop>(loop);
}

CompiledLoop LoopCompiler::find(const std::string& source) {
  if (const auto found = loops_.find(source); found != loops_.end()) return found->second;
  const std::optional<std::string> image = disk_.read(identity() + source);
  return image ? load(source, *image) : nullptr;
}

void LoopCompiler::compile(std::span<const std::string> sources) {
  const std::string& key = identity();
  std::string image;
  {
    const Workshop workshop;
    for (const detail::SourceFile& header : detail::loop_headers())
      workshop.write(header.name, header.text);
    workshop.write("loops.cpp", file_of(sources));
    std::vector<std::string> arguments = flags_;
    arguments.insert(arguments.end(), {"loops.cpp", "-o", "loops.so"});
    run(workshop, arguments);
    image = workshop.read("loops.so");
  }
  for (const std::string& source : sources) {
    if (!load(source, image))
      fail<RuntimeError>("what ", program_, " made cannot be loaded from the temporary folder");
    disk_.write(key + source, image);
  }
}

}  // namespace argand::cpu
