// The extension module: its settings, and how it shares the interpreter.
#include "module.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <thread>

#include "core/context.h"
#include "cpu/isa.h"
#include "cpu/lapack.h"

namespace argand::python {

std::shared_ptr<nb::object> share(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* shared) {
            if (!nb::is_alive()) return;
            const nb::gil_scoped_acquire lock;
            delete shared;
          }};
}

namespace {

// During shutdown Python ends a daemon thread that asks for the GIL by unwinding its stack, which
// would abort the process inside a destructor. The thread sleeps instead.
void take_gil(void* state) {
  struct SleepIfUnwinding {
    bool returned = false;
    ~SleepIfUnwinding() {
      while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  PyEval_RestoreThread(static_cast<PyThreadState*>(state));
  guard.returned = true;
}

// Only kernels run without the GIL, so the GIL is what guards the tape.
void install_hooks() {
  detail::host_hooks() = {.begin_blocking = []() -> void* {
                            return PyGILState_Check() ? PyEval_SaveThread() : nullptr;
                          },
                          .end_blocking = take_gil,
                          .check_interrupt =
                              [] {
                                if (PyErr_CheckSignals() != 0) throw nb::python_error();
                              }};
}

void bind_settings(nb::module_& module) {
  module.def("get_num_threads", get_num_threads, "How many threads a kernel may use.");
  module.def("set_num_threads", set_num_threads, nb::arg("count"),
             "Sets how many threads a kernel may use.");
  module.def("instruction_set", instruction_set);
  module.def("describe_lapack", cpu::describe_lapack);
  module.def("runnable_instruction_sets", cpu::runnable_isas);
  module.def("get_rng_state", [] {
    const RngState state = get_rng_state();
    return nb::make_tuple(state.seed, state.offset);
  });
  module.def("set_rng_state",
             [](uint64_t seed, uint64_t offset) { set_rng_state({seed, offset}); });
}

}  // namespace
}  // namespace argand::python

NB_MODULE(_core, module) {
  using namespace argand::python;
  // Dtypes and functions live as long as the process.
  nb::set_leak_warnings(false);
  install_hooks();
  module.attr("__version__") = ARGAND_VERSION;
  bind_errors(module);
  bind_dtypes(module);
  bind_settings(module);
  bind_devices(module);
  nb::class_<argand::Tensor> tensor_class = bind_tensor(module);
  bind_functions(module, tensor_class);
  bind_extensions(module);
  bind_autograd(module, tensor_class);
  bind_nested(module, tensor_class);
  bind_exchange(module);
  bind_graphs(module);
  bind_distributions(module);
  bind_training(module);
}
