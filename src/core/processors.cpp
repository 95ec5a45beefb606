#include "core/processors.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <vector>

namespace argand::detail {
namespace {

using Path = std::filesystem::path;

// The number that the text starts with, or 0.
int64_t leading_number(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::string variable_text(const char* name) {
  const char* text = std::getenv(name);
  return text ? text : "";
}

std::vector<std::string> fields_of(const std::string& text, char separator) {
  std::vector<std::string> fields;
  std::istringstream stream(text);
  for (std::string field; std::getline(stream, field, separator);) fields.push_back(field);
  return fields;
}

// Empty if it cannot be read.
std::string text_of(const Path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

bool lists(const std::string& names, std::string_view name) {
  return std::ranges::count(fields_of(names, ','), name) > 0;
}

// The folders of this process's cgroup and of those above it, innermost first, under version 1's
// controller of this name and under version 2.
std::vector<Path> cgroup_folders(const Path& root, std::string_view controller) {
  std::vector<Path> folders;
  const auto mounts = fields_of(text_of(root / "proc/self/mountinfo"), '\n');
  // A line is "number:controllers:path", and version 2 has no controllers.
  for (const std::string& line : fields_of(text_of(root / "proc/self/cgroup"), '\n')) {
    const auto group = fields_of(line, ':');
    if (group.size() < 3 || !(group[1].empty() || lists(group[1], controller))) continue;
    const Path own = line.substr(group[0].size() + group[1].size() + 2);
    for (const std::string& entry : mounts) {
      // Fields 3 and 4 say what is mounted and where. The last three are its type, source, options.
      const auto mount = fields_of(entry, ' ');
      if (mount.size() < 10) continue;
      const std::string& type = mount[mount.size() - 3];
      if (group[1].empty() ? type != "cgroup2"
                           : type != "cgroup" || !lists(mount.back(), controller))
        continue;
      const Path top = root / Path(mount[4]).relative_path();
      Path below = own.lexically_relative(mount[3]);
      if (below.empty() || *below.begin() == "..") below.clear();
      for (; !below.empty(); below = below.parent_path()) folders.push_back(top / below);
      folders.push_back(top);
    }
  }
  return folders;
}

// In processors, rounded up. Each cgroup above this process's limits it too.
int64_t cgroup_quota(const Path& root) {
  int64_t least = INT_MAX;
  for (const Path& folder : cgroup_folders(root, "cpu")) {
    auto limit = fields_of(text_of(folder / "cpu.max"), ' ');
    if (limit.size() != 2)
      limit = {text_of(folder / "cpu.cfs_quota_us"), text_of(folder / "cpu.cfs_period_us")};
    const int64_t time = leading_number(limit[0]), period = leading_number(limit[1]);
    if (time > 0 && period > 0) least = std::min(least, (time - 1) / period + 1);
  }
  return least;
}

// The processors that the ranks on this node have between them.
int64_t processors_of_job(const Path& root) {
  for (const Path& folder : cgroup_folders(root, "cpuset")) {
    int64_t count = 0;
    // Such as "0-3,8".
    const std::string ranges =
        text_of(folder / "cpuset.cpus.effective") + text_of(folder / "cpuset.effective_cpus");
    for (const std::string& range : fields_of(ranges.substr(0, ranges.find('\n')), ','))
      count += leading_number(range.substr(range.find('-') + 1)) - leading_number(range) + 1;
    if (count > 0) return count;
  }
  return sysconf(_SC_NPROCESSORS_ONLN);
}

int64_t ranks_on_node() {
  // Open MPI, MPICH and Intel MPI, MVAPICH, PALS, Cray's PMI, and torchrun.
  for (const char* name :
       {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE",
        "PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE", "LOCAL_WORLD_SIZE"}) {
    if (const int64_t count = leading_number(variable_text(name)); count > 0) return count;
  }
  // Slurm's "4(x2),3" means four ranks on each of two nodes, and three on the next.
  int64_t node = leading_number(variable_text("SLURM_NODEID"));
  for (const std::string& run : fields_of(variable_text("SLURM_STEP_TASKS_PER_NODE"), ',')) {
    const size_t times = run.find('x');
    node -= times == std::string::npos ? 1 : leading_number(run.substr(times + 1));
    if (node < 0) return std::max<int64_t>(leading_number(run), 1);
  }
  return 1;
}

int64_t allowed_processors() {
#ifdef CPU_COUNT
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return CPU_COUNT(&allowed);
#endif
  return sysconf(_SC_NPROCESSORS_ONLN);
}

}  // namespace

int processors_to_use(const Path& root) {
  // It may list a count for each level of nesting. It is not Argand's, so nonsense is no error.
  int64_t count = leading_number(variable_text("OMP_NUM_THREADS"));
  if (count <= 0) {
    const int64_t ranks = ranks_on_node();
    count = std::min(allowed_processors(), cgroup_quota(root) / ranks);
    // A rank that its launcher has bound to a few processors already has its share.
    if (ranks > 1) count = std::min(count, processors_of_job(root) / ranks);
  }
  return static_cast<int>(std::clamp<int64_t>(count, 1, INT_MAX));
}

int64_t memory_limit(const Path& root) {
  int64_t least = INT64_MAX;
  for (const Path& folder : cgroup_folders(root, "memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (const int64_t bytes = leading_number(text_of(folder / name)); bytes > 0)
        least = std::min(least, bytes);
    }
  }
  return least;
}

}  // namespace argand::detail
