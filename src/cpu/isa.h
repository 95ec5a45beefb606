// The choice of instruction set. Files in cpu/loops are compiled once a set, each time inside the
// namespace that ARGAND_ISA names; other code reaches them through the two macros here.
#pragma once

#include <string_view>
#include <vector>

// The build defines ARGAND_FOR_EACH_ISA(X, ...) as X(name, ...) for each set, narrowest first.
#include "generated/isa_list.h"

#define ARGAND_DECLARE_IN(isa, ...) \
  namespace isa {                   \
  __VA_ARGS__;                      \
  }
#define ARGAND_ADDRESS_IN(isa, name) &::argand::cpu::isa::name,

// Inside argand::cpu: declares a function or table that every set defines.
#define ARGAND_PER_ISA(...) ARGAND_FOR_EACH_ISA(ARGAND_DECLARE_IN, __VA_ARGS__)
// The active set's definition of such a name.
#define ARGAND_ACTIVE(name) \
  (*::argand::cpu::pick_active({ARGAND_FOR_EACH_ISA(ARGAND_ADDRESS_IN, name)}))

namespace argand::cpu {

// The widest set that the processor runs, unless ARGAND_ISA names another. Throws ValueError if
// that one is unknown or cannot run here.
int active_isa_index();
std::vector<std::string_view> runnable_isas();

template <class T, int Count> T pick_active(T const (&choices)[Count]) {
  return choices[active_isa_index()];
}

}  // namespace argand::cpu
