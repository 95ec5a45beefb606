// NVRTC, on the host's g++. The headers are compiled once a process.
#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "mock.h"

namespace mock {
namespace {

// nvrtcResult.
enum Result : uint8_t {
  compiled = 0,
  invalid_input = 3,
  invalid_program = 4,
  invalid_option = 5,
  compilation_failed = 6
};

constexpr int targets[] = {75, 80, 86, 89, 90, 100, 120};

struct Program {
  std::string source;
  // Names and texts.
  std::vector<std::pair<std::string, std::string>> headers = {};
  std::string log = {}, cubin = {}, ptx = {};
};

std::string read_file(const std::string& path) {
  std::string text;
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (!file) return text;
  char piece[16384];
  while (const size_t size = std::fread(piece, 1, sizeof piece, file)) text.append(piece, size);
  std::fclose(file);
  return text;
}

// The sanitizers' hooks are defined in threads.cpp.
bool run_compiler(std::vector<std::string> words, std::string& log) {
  words.insert(words.begin(),
               {"g++", "-std=c++20", "-O0", "-w", "-pipe", "-fPIC", "-nostdinc", "-fno-exceptions",
                "-fno-asynchronous-unwind-tables", "-fvisibility=hidden", "-ffp-contract=off",
                "-fno-math-errno", "-fsanitize=kernel-address,alignment,bounds",
                "--param=asan-instrumentation-with-call-threshold=0", "--param=asan-stack=0",
                "--param=asan-globals=0", "-I" + work_folder()});
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  const std::string output = work_folder() + "/log";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 2, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child = 0;
  int status = posix_spawnp(&child, "g++", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) {
    log = "the mock needs g++";
    return false;
  }
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  log = read_file(output);
  return status == 0;
}

std::string with_planted_fault(std::string text) {
  const char* given = std::getenv("MOCK_CUDA_PLANT");
  const std::string change = given ? given : "";
  const size_t arrow = change.find("=>");
  const size_t at = arrow == std::string::npos ? arrow : text.find(change.substr(0, arrow));
  if (at != std::string::npos) text.replace(at, arrow, change.substr(arrow + 2));
  return text;
}

bool precompile_headers(Program& program) {
  static decltype(program.headers) ready;
  if (ready == program.headers) return true;
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(precompile_headers), &self);
  const std::string library = self.dli_fname;
  std::string all = "#include \"" + library.substr(0, library.rfind('/')) + "/builtins.h\"\n";
  for (const auto& [name, text] : program.headers) {
    const std::string path = work_folder() + "/" + name;
    for (size_t end = work_folder().size(); (end = path.find('/', end + 1)) != std::string::npos;)
      mkdir(path.substr(0, end).c_str(), 0700);
    write_file(path, with_planted_fault(text));
    all.append("#include \"").append(name).append("\"\n");
  }
  write_file(work_folder() + "/all.h", all);
  if (!run_compiler({"-xc++-header", work_folder() + "/all.h"}, program.log)) return false;
  ready = program.headers;
  return true;
}

Result compile(Program& program, ImageHeader header) {
  const std::string marker = "ARGAND_KERNEL(";
  const size_t start = program.source.find(marker) + marker.size();
  const std::string name = program.source.substr(start, program.source.find(',', start) - start);
  const std::string stem = work_folder() + "/kernel";
  write_file(stem + ".cpp",
             program.source + "namespace argand::gpu::kernels {\n" +
                 "extern \"C\" [[gnu::visibility(\"default\")]] constexpr MockEntry mock_entry_" +
                 name + " = mock_entry_for<" + name + ">(" + name + ");\n}\n");
  if (!precompile_headers(program) ||
      !run_compiler({"-include", "all.h", "-shared", "-nostdlib", "-s", "-fno-use-linker-plugin",
                     "-Wl,-Bsymbolic,-z,noseparate-code", stem + ".cpp", "-o", stem + ".so"},
                    program.log))
    return compilation_failed;
  const std::string object = read_file(stem + ".so");
  header.source_size = program.source.size();
  header.object_size = object.size();
  (header.is_ptx ? program.ptx : program.cubin) =
      std::string(reinterpret_cast<const char*>(&header), sizeof header) + program.source + object;
  count("compilations");
  return compiled;
}

int give_size(const Program* program, std::string Program::* part, size_t* size) {
  if (!program) return invalid_program;
  if (!size) return invalid_input;
  *size = (program->*part).size() + (part == &Program::cubin ? 0 : 1);
  return compiled;
}

int give_text(const Program* program, std::string Program::* part, char* to) {
  size_t size = 0;
  if (const int result = give_size(program, part, &size)) return result;
  if (!to) return invalid_input;
  std::memcpy(to, (program->*part).c_str(), size);
  return compiled;
}

}  // namespace

bool write_file(const std::string& path, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (!file) return false;
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  return std::fclose(file) == 0 && written;
}

const std::string& work_folder() {
  static struct Folder {
    std::string path;
    pid_t owner = getpid();

    Folder() {
      const char* temporary = std::getenv("TMPDIR");
      path = std::string(temporary ? temporary : "/tmp") + "/mock_cuda.XXXXXX";
      if (!mkdtemp(path.data())) std::abort();
    }
    ~Folder() {
      const auto erase = [](const char* name, const struct stat*, int, FTW*) {
        return remove(name);
      };
      if (owner == getpid()) nftw(path.c_str(), erase, 8, FTW_DEPTH | FTW_PHYS);
    }
  } folder;
  return folder.path;
}

}  // namespace mock

using namespace mock;

MOCK_API int nvrtcVersion(int* major, int* minor) {
  if (!major || !minor) return invalid_input;
  *major = 13;
  *minor = 0;
  return compiled;
}

MOCK_API int nvrtcGetNumSupportedArchs(int* number) {
  if (!number) return invalid_input;
  *number = std::size(targets);
  return compiled;
}

MOCK_API int nvrtcGetSupportedArchs(int* found) {
  if (!found) return invalid_input;
  std::ranges::copy(targets, found);
  return compiled;
}

MOCK_API int nvrtcCreateProgram(Program** program, const char* source, const char* /*name*/,
                                int header_count, const char* const* texts,
                                const char* const* names) {
  if (!program) return invalid_program;
  if (!source || header_count < 0 || (header_count > 0 && (!texts || !names))) return invalid_input;
  *program = new Program{source};
  for (int i = 0; i < header_count; ++i) (*program)->headers.emplace_back(names[i], texts[i]);
  return compiled;
}

MOCK_API int nvrtcDestroyProgram(Program** program) {
  if (!program || !*program) return invalid_program;
  delete *program;
  *program = nullptr;
  return compiled;
}

MOCK_API int nvrtcCompileProgram(Program* program, int option_count, const char* const* options) {
  if (!program) return invalid_program;
  const std::lock_guard lock(mutex());
  ImageHeader header;
  // The host's compiler does as these ask, so they must all be asked.
  std::vector<std::string> needed{"--std=c++20", "--device-as-default-execution-space",
                                  "--fmad=false"};
  for (int i = 0; i < option_count; ++i) {
    const std::string option = options[i];
    bool known = std::erase(needed, option) > 0 || option == "--minimal";
    // older_nvrtc.cpp adds sm_70.
    for (const int target : {70, 75, 80, 86, 89, 90, 100, 120}) {
      const bool is_ptx = option == "--gpu-architecture=compute_" + std::to_string(target);
      if (!is_ptx && option != "--gpu-architecture=sm_" + std::to_string(target)) continue;
      header.target = target;
      header.is_ptx = is_ptx;
      known = true;
    }
    if (!known) return program->log = "unknown option " + option, invalid_option;
  }
  if (!needed.empty()) return program->log = "missing option " + needed[0], invalid_option;
  return compile(*program, header);
}

MOCK_API int nvrtcGetProgramLogSize(Program* program, size_t* size) {
  return give_size(program, &Program::log, size);
}
MOCK_API int nvrtcGetProgramLog(Program* program, char* to) {
  return give_text(program, &Program::log, to);
}
MOCK_API int nvrtcGetCUBINSize(Program* program, size_t* size) {
  return give_size(program, &Program::cubin, size);
}
MOCK_API int nvrtcGetCUBIN(Program* program, char* to) {
  return give_text(program, &Program::cubin, to);
}
MOCK_API int nvrtcGetPTXSize(Program* program, size_t* size) {
  return give_size(program, &Program::ptx, size);
}
MOCK_API int nvrtcGetPTX(Program* program, char* to) {
  return give_text(program, &Program::ptx, to);
}
