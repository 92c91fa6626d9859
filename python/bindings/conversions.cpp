#include "conversions.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

namespace einloom::python {
namespace {

void set_preference(PlanPreference& preference, const std::string& name, nb::handle value) {
  const auto number = [&] {
    int given = 0;
    if (!nb::try_cast(value, given)) {
      throw nb::type_error((name + " is a 32-bit integer, not " + nb::repr(value).c_str()).c_str());
    }
    return given;
  };
  if (name == "math") {
    preference.set_math_mode(enum_from<MathMode>(value));
  } else if (name == "deterministic") {
    preference.set_deterministic_mode(enum_from<DeterministicMode>(value));
  } else if (name == "emulation_strategy") {
    preference.set_emulation_strategy(enum_from<EmulationStrategy>(value));
  } else if (name == "mantissa_bits") {
    preference.set_mantissa_bits(number());
  } else if (name == "algorithm") {
    preference.set_algorithm(enum_from<Algorithm>(value));
  } else if (name == "autotune_mode") {
    preference.set_autotune_mode(enum_from<AutotuneMode>(value));
  } else if (name == "cache_mode") {
    preference.set_cache_mode(enum_from<CacheMode>(value));
  } else if (name == "jit_mode") {
    preference.set_jit_mode(enum_from<JitMode>(value));
  } else {
    preference.set(from_name<PlanPreferenceAttribute>(name), number());
  }
}

// Any thread may let go of it, with or without the GIL.
std::shared_ptr<PyObject> shared_reference(nb::object object) {
  return {object.release().ptr(), [](PyObject* held) {
            const nb::gil_scoped_acquire locked;
            Py_DECREF(held);
          }};
}

Allocator allocator_from(const nb::object& allocate) {
  return [function = shared_reference(allocate)](std::size_t bytes) {
    const nb::gil_scoped_acquire locked;
    auto [array, address] =
        nb::cast<std::pair<nb::object, std::uintptr_t>>(nb::handle(function.get())(bytes));
    return std::shared_ptr<void>(shared_reference(std::move(array)),
                                 reinterpret_cast<void*>(address));
  };
}

}  // namespace

Expression expression_of(nb::handle subscripts) {
  if (nb::isinstance<nb::str>(subscripts)) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(subscripts.ptr(), &size);
    if (text == nullptr) {
      throw nb::python_error();
    }
    return Expression(std::string_view(text, size));
  }
  const nb::object output = subscripts[1];
  return Expression(
      vector_of(subscripts[0], integers_of<std::int32_t>),
      output.is_none() ? std::nullopt : std::optional(integers_of<std::int32_t>(output)));
}

NetworkOptions options_of(nb::handle given) {
  NetworkOptions options{.preference = PlanPreference().set_jit_mode(JitMode::Default),
                         .compiles_in_background = true};
  for (const nb::handle entry : given.attr("preference")) {
    const std::string name = nb::str(entry[0]).c_str();
    set_preference(options.preference, name, entry[1]);
    options.compiles_in_background = options.compiles_in_background && name != "jit_mode";
  }
  if (const nb::object optimize = given.attr("optimize"); nb::isinstance<nb::str>(optimize)) {
    options.search = enum_from<PathSearch>(optimize);
  } else {
    options.path = vector_of(optimize, integers_of<int>);
  }
  options.memory_limit =
      nb::cast<std::optional<std::size_t>>(given.attr("memory_limit")).value_or(kNoWorkspaceLimit);
  options.min_slices = nb::cast<std::uint64_t>(given.attr("min_slices"));
  options.fuses = nb::cast<bool>(given.attr("fuses"));
  options.conjugate =
      vector_of(given.attr("conjugate"), [](nb::handle flag) { return nb::cast<bool>(flag); });
  for (const nb::handle cut : given.attr("sliced")) {
    options.sliced_modes.push_back(
        {nb::cast<std::int32_t>(cut[0]), nb::cast<std::int64_t>(cut[1])});
  }
  for (const nb::handle constant : given.attr("constants")) {
    const nb::bytes bytes = nb::cast<nb::bytes>(constant[1]);
    std::vector<std::int64_t> nonzeros(bytes.size() / sizeof(std::int64_t));
    std::copy_n(bytes.c_str(), nonzeros.size() * sizeof(std::int64_t),
                reinterpret_cast<char*>(nonzeros.data()));
    options.constants.push_back({nb::cast<std::size_t>(constant[0]), std::move(nonzeros)});
  }
  options.effort = nb::cast<double>(given.attr("effort"));
  options.fits_device = nb::cast<bool>(given.attr("fits_device"));
  options.strips_exponent = nb::cast<bool>(given.attr("strips_exponent"));
  options.search_progress = search_progress(Py_None);
  return options;
}

SearchProgress search_progress(nb::handle report) {
  return [report](double done) {
    const nb::gil_scoped_acquire locked;
    check_for_stop();
    if (!report.is_none()) {
      call_user(report, nb::make_tuple(done));
    }
  };
}

FactorOptions factor_options(nb::handle deterministic, std::uintptr_t stream,
                             const nb::object& allocate) {
  return {.deterministic_mode = enum_from<DeterministicMode>(deterministic),
          .stream = reinterpret_cast<Stream>(stream),
          .allocate = allocator_from(allocate),
          .poll = [] {
            const nb::gil_scoped_acquire locked;
            check_for_stop();
          }};
}

}  // namespace einloom::python
