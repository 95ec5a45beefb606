#include "cpu/isa.h"

#include <algorithm>
#include <cstdlib>

#include "argand/settings.h"
#include "core/fail.h"

namespace argand {
namespace cpu {
namespace {

#define ARGAND_NAME_OF(isa, unused) #isa,
constexpr std::string_view names[] = {ARGAND_FOR_EACH_ISA(ARGAND_NAME_OF, 0)};

bool runs_here([[maybe_unused]] std::string_view isa) {
#ifdef __x86_64__
  __builtin_cpu_init();
  // Every processor with AVX2 and FMA has F16C too.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (isa == "avx2") return avx2;
  if (isa == "avx512") {
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  }
#endif
  return true;
}

int choose_isa() {
  const std::vector<std::string_view> runnable = runnable_isas();
  if (runnable.empty())
    detail::fail<RuntimeError>("this build has no instruction set that runs here");
  const char* wanted = std::getenv("ARGAND_ISA");
  const std::string_view chosen = wanted && *wanted ? wanted : runnable.back();
  if (std::ranges::find(runnable, chosen) == runnable.end()) {
    std::string choices;
    for (const std::string_view name : runnable) (choices += choices.empty() ? "" : ", ") += name;
    detail::fail<ValueError>("ARGAND_ISA is '", chosen,
                             "', but the sets that run here are: ", choices);
  }
  return static_cast<int>(std::ranges::find(names, chosen) - names);
}

}  // namespace

std::vector<std::string_view> runnable_isas() {
  std::vector<std::string_view> runnable;
  std::ranges::copy_if(names, std::back_inserter(runnable), runs_here);
  return runnable;
}

int active_isa_index() {
  static const int index = choose_isa();
  return index;
}

}  // namespace cpu

std::string_view instruction_set() { return cpu::names[cpu::active_isa_index()]; }

}  // namespace argand
