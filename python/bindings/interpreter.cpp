#include "interpreter.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "bindings.hpp"

namespace einloom::python {
namespace {

// The GIL guards these.
int all_calls = 0;
bool others_have_called = false;
bool has_run_exit_handlers = false;
bool is_closed = false;
thread_local int own_calls = 0;
thread_local bool has_closed = false;

[[noreturn]] void sleep_for_ever() {
  for (;;) {
    pause();
  }
}

bool must_stop() { return is_closed && !has_closed; }

void park_if_closed() {
  if (must_stop()) {
    all_calls -= own_calls;
    PyEval_SaveThread();
    sleep_for_ever();
  }
}

void close_to_other_threads(void* /*unused*/) noexcept {
  if (!has_run_exit_handlers) {
    return;
  }
  is_closed = has_closed = true;
  // A thread that is between two calls gets the time to reach the next one.
  for (bool waits = others_have_called; waits; waits = all_calls > own_calls) {
    const nb::gil_scoped_release unlocked;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  // A compilation may need the GIL to find NVRTC.
  const nb::gil_scoped_release unlocked;
  finish_background_compilation();
}

}  // namespace

InCall::InCall() {
  park_if_closed();
  thread_local const bool is_main = gettid() == getpid();
  others_have_called = others_have_called || !is_main;
  ++all_calls;
  ++own_calls;
}

InCall::~InCall() {
  --all_calls;
  --own_calls;
  if (own_calls == 0) {
    park_if_closed();
  }
}

void check_for_stop() {
  if (must_stop()) {
    PyErr_SetNone(PyExc_SystemExit);
  }
  if (must_stop() || PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
}

void call_user(nb::handle function, const nb::tuple& arguments) {
  const int calls = std::exchange(own_calls, 0);
  all_calls -= calls;
  PyObject* result = nullptr;
  try {
    result = PyObject_CallObject(function.ptr(), arguments.ptr());
  } catch (const abi::__forced_unwind&) {
    sleep_for_ever();
  }
  park_if_closed();
  all_calls += own_calls = calls;
  if (!nb::steal(result)) {
    throw nb::python_error();
  }
}

// Another exit handler may still join a thread, so none is stopped until all have run. That is when
// their arguments are released.
void watch_interpreter() {
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([](nb::handle /*closer*/) { has_run_exit_handlers = true; }),
      nb::capsule(&is_closed, close_to_other_threads));
  pthread_atfork(nullptr, nullptr, [] { all_calls = own_calls; });
}

}  // namespace einloom::python
