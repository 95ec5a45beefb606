// What an extension's library and Argand give each other. The library links to nothing of Argand's,
// so one file serves both the Python module and libargand. Nothing here is stable between builds.
#pragma once

#include "core/operator.h"

namespace argand::cpu {
struct LoopArguments;
}

// The records hold types of the standard library, so both sides must use the same one.
#if defined(_LIBCPP_VERSION)
#define ARGAND_STANDARD_LIBRARY "libc++"
#elif defined(_GLIBCXX_DEBUG) || !_GLIBCXX_USE_CXX11_ABI
#define ARGAND_STANDARD_LIBRARY "libstdc++ in a debug or old layout"
#else
#define ARGAND_STANDARD_LIBRARY "libstdc++"
#endif

namespace argand::detail {

// What derivative formulas need.
struct ExtensionHost {
  // Argand's own, by id.
  std::span<const Operator* const> operators;
  plan::Term (*apply)(const Operator&, std::initializer_list<plan::Term>,
                      std::initializer_list<double>) = nullptr;
};

struct Extension;

struct OutsideOperator {
  using Loop = void (*)(const cpu::LoopArguments&, int64_t);
  using LoopFinder = Loop (*)(DType);

  // Loading gives it a negative id.
  Operator* op;
  const Extension* extension;
  // One for each instruction set of the build.
  const LoopFinder* loop_finders;
  // Its function's whole name, for a GPU.
  const char* function;

  // As python::Binding has them.
  const char* name;
  const char* signature;
  const char* doc;
  int positional_only;
  int positional;
  bool in_place;
};

struct Extension {
  const char* name;
  ExtensionHost* host;
  std::span<const OutsideOperator> operators;
  // The author's header, which a GPU compiles at run time.
  const char* source;
  // A file that the header includes and a GPU's compiler lacks, or null.
  const char* foreign_include;
};

// Operators are never removed, and readers take no lock. Callers of `add` must take turns.
std::span<const OutsideOperator* const> outside_operators();
void add_outside_operators(const Extension& extension);

inline bool is_outside(int operator_id) { return operator_id < 0; }
inline const OutsideOperator& outside_operator(int id) { return *outside_operators()[-1 - id]; }

}  // namespace argand::detail
