// The extension module: its parts, and its settings.
#include "module.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <new>

#if __has_include(<malloc.h>)
#include <malloc.h>
#endif

#include "core/allocator.h"
#include "core/context.h"
#include "core/processors.h"
#include "cpu/isa.h"
#include "cpu/linalg/lapack.h"

namespace argand::python {
namespace {

// Makes the cache of freed blocks give way to `new` too. The module is never unloaded.
void install_new_handler() {
  // This makes the cache, which the handler itself could not do.
  detail::release_cached_memory();
  static const std::new_handler previous = std::set_new_handler([] {
    if (detail::cached_memory_bytes() > 0) return detail::release_cached_memory();
    if (!previous) throw std::bad_alloc();
    previous();
  });
}

void bind_settings(nb::module_& module) {
  module.def(
      "empty_cache",
      [] {
        detail::release_cached_memory();
#ifdef __GLIBC__
        // malloc would keep the blocks of up to 32 MiB for itself.
        malloc_trim(0);
#endif
      },
      "Gives the CPU's cache of freed blocks back to the system.");
  module.def("get_num_threads", get_num_threads, "How many threads a kernel may use.");
  module.def("set_num_threads", set_num_threads, nb::arg("count"),
             "Sets how many threads a kernel may use.");
  module.def("processors_to_use", detail::processors_to_use);
  module.def("memory_limit", detail::memory_limit);
  module.def("instruction_set", instruction_set);
  module.def("describe_lapack", cpu::describe_lapack);
  module.def("runnable_instruction_sets", cpu::runnable_isas);
  module.def("memory_use", [] {
    const detail::MemoryUse use = detail::memory_use();
    return nb::make_tuple(use.held, use.peak, use.requested);
  });
  module.def("get_rng_state", [] {
    const RngState state = get_rng_state();
    return nb::make_tuple(state.seed, state.offset);
  });
  module.def("set_rng_state", [](uint64_t value, uint64_t offset) {
    // Only seed() tells the generator that the user has chosen its state.
    seed(value);
    set_rng_state({value, offset});
  });
}

}  // namespace
}  // namespace argand::python

// The entry point below is the one that is exported.
#undef NB_EXPORT
#define NB_EXPORT

NB_MODULE(argand_core, module) {
  using namespace argand::python;
  // Dtypes and functions live as long as the process.
  nb::set_leak_warnings(false);
  join_interpreter();
  module.attr("__version__") = ARGAND_VERSION;
  bind_errors(module);
  bind_dtypes(module);
  bind_settings(module);
  bind_devices(module);
  nb::class_<argand::Tensor> tensor_class = bind_tensor(module);
  bind_paddle(module);
  bind_functions(module, tensor_class);
  bind_extensions(module);
  bind_autograd(module, tensor_class);
  bind_nested(module, tensor_class);
  bind_exchange(module);
  bind_files(module);
  bind_compiling(module);
  bind_transforms(module);
  bind_graph_files(module);
  bind_sizes(module);
  bind_distributions(module);
  bind_training(module);
  bind_profiler(module);
  install_new_handler();
}

// The classes and hooks exist once in a process, and would outlive a subinterpreter. The refusal
// comes before nanobind sets up anything in it.
PyMODINIT_FUNC PyInit__core() {  // NOLINT(bugprone-reserved-identifier)
  if (PyInterpreterState_Get() == PyInterpreterState_Main()) return PyInit_argand_core();
  PyErr_SetString(PyExc_ImportError, "argand: it can be imported in the main interpreter alone");
  return nullptr;
}
