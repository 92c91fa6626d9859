// einloom._core. It is private: the Python modules beside it are the interface.
#include <nanobind/stl/string.h>
#include <pthread.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>

#include "bindings.hpp"

namespace einloom::python {
namespace {

PyObject* exception_for(Status status) {
  switch (status) {
    case Status::AllocFailed:
    case Status::InsufficientWorkspace:
      return PyExc_MemoryError;
    case Status::ExecutionFailed:
      return nb::object(nb::module_::import_("numpy.linalg").attr("LinAlgError")).ptr();
    case Status::CudaError:
    case Status::InternalError:
      return PyExc_RuntimeError;
    default:
      return PyExc_ValueError;
  }
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetString(exception_for(error.status()), error.what());
  }
}

template <class Enum>
nb::dict members_of() {
  nb::dict members;
  for (const EnumEntry& entry : EnumTable<Enum>::kEntries) {
    std::string name(entry.name);
    std::transform(name.begin(), name.end(), name.begin(),
                   [](unsigned char letter) { return std::toupper(letter); });
    members[name.c_str()] = entry.value;
  }
  return members;
}

template <class Enum>
void bind_enum(nb::module_& module) {
  const std::string name(EnumTable<Enum>::kName);
  module.attr(name.c_str()) = nb::module_::import_("enum").attr("IntEnum")(
      name, members_of<Enum>(), nb::arg("module") = "einloom");
}

struct Contexts {
  std::mutex mutex;
  std::map<int, Context> by_device;
};

// Never destroyed: a daemon thread may still be working at exit.
Contexts* contexts = nullptr;

}  // namespace

const Context& context_of(int device) {
  const std::lock_guard lock(contexts->mutex);
  return contexts->by_device
      .try_emplace(device, device == kCpu ? Backend::Cpu : Backend::Cuda, std::max(device, 0))
      .first->second;
}

}  // namespace einloom::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace einloom;
  using namespace einloom::python;
  // Cached plans live until exit.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  // The first use of this state allocates, and must not be the report that memory has run out.
  [[maybe_unused]] const volatile int uncaught = std::uncaught_exceptions();
  watch_interpreter();
  // Another thread may hold a plan cache's lock when this one forks.
  const auto renew_contexts = [] { contexts = new Contexts; };
  renew_contexts();
  pthread_atfork(nullptr, nullptr, renew_contexts);
  module.attr("__version__") = version();
  module.def("set_library_finder", [](nb::handle finder) {
    set_library_finder([find = finder.inc_ref()](const std::string& name) -> std::string {
      const nb::gil_scoped_acquire locked;
      return nb::str(find(name.c_str())).c_str();
    });
  });
  bind_enum<Algorithm>(module);
  bind_enum<AutotuneMode>(module);
  bind_enum<CacheMode>(module);
  bind_enum<DeterministicMode>(module);
  bind_enum<EmulationStrategy>(module);
  bind_enum<JitMode>(module);
  module.attr("MATH_MODES") = members_of<MathMode>();
  module.def("combine_math_modes", [](nb::handle left, nb::handle right) {
    return static_cast<std::uint32_t>(enum_from<MathMode>(left) | enum_from<MathMode>(right));
  });
  bind_views(module);
  bind_network(module);
  bind_numpy_arrays(module);
  bind_runner(module);
  bind_short_way(module);
  bind_linalg(module);
  bind_blocks(module);
  bind_xla(module);
}
