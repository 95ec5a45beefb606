// How Argand shares the interpreter: the GIL, Ctrl-C and fork.
#include <atomic>
#include <chrono>
#include <thread>

#include "core/context.h"
#include "module.h"

namespace argand::python {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// PyGILState_Check says yes on every thread once the process has had a subinterpreter. Before
// Python 3.12 the current state is that of whichever thread holds the GIL, hence the comparison.
bool holds_gil() {
#if PY_VERSION_HEX >= 0x030D0000
  const PyThreadState* current = PyThreadState_GetUnchecked();
#else
  const PyThreadState* current = _PyThreadState_UncheckedGet();
#endif
  return current && current == PyGILState_GetThisThreadState();
}

// During shutdown Python ends a daemon thread that asks for the GIL by unwinding its stack, which
// would abort the process inside a destructor. The thread sleeps instead.
void take_gil(void* state) {
  struct SleepIfUnwinding {
    bool returned = false;
    ~SleepIfUnwinding() {
      while (!returned) std::this_thread::sleep_for(1h);
    }
  } guard;
  PyEval_RestoreThread(static_cast<PyThreadState*>(state));
  guard.returned = true;
}

// A long run of small kernels would keep every other thread waiting, and only the main one can
// take Ctrl-C. A waiting thread claims the GIL after 5 ms without a change, so turns are longer.
void let_other_threads_run() {
  static uint32_t calls = 0;
  static Clock::time_point turn_began;
  if (++calls % 64 != 0 || Clock::now() - turn_began < 20ms) return;
  take_gil(PyEval_SaveThread());
  turn_began = Clock::now();
}

void check_interrupt() {
  if (!holds_gil()) return;
  let_other_threads_run();
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

std::atomic<int> running_kernels = 0;
int forks_under_way = 0;

void* begin_kernel() {
  if (!holds_gil() || forks_under_way > 0) return nullptr;
  ++running_kernels;
  return PyEval_SaveThread();
}

void end_kernel(void* state) {
  --running_kernels;
  take_gil(state);
}

// What another thread's kernel has locked, as while it loads LAPACK, would stay locked in a child.
// The wait is bounded, because a GPU's kernel may need the GIL to free foreign memory.
void before_fork() {
  ++forks_under_way;
  const Clock::time_point deadline = Clock::now() + 1s;
  while (running_kernels > 0 && Clock::now() < deadline) std::this_thread::sleep_for(100us);
}

}  // namespace

std::shared_ptr<nb::object> share(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* shared) {
            if (!nb::is_alive()) return;
            const nb::gil_scoped_acquire lock;
            delete shared;
          }};
}

// Only kernels run without the GIL, so the GIL is what guards the tape.
void join_interpreter() {
  detail::host_hooks() = {.begin_blocking = begin_kernel,
                          .end_blocking = end_kernel,
                          .check_interrupt = check_interrupt};
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(before_fork),
      nb::arg("after_in_parent") = nb::cpp_function([] { --forks_under_way; }),
      nb::arg("after_in_child") = nb::cpp_function([] { running_kernels = forks_under_way = 0; }));
}

}  // namespace argand::python
