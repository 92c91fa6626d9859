// The way of calls on plain arrays. In Python it would take longer than the kernel's launch.
#include <nanobind/stl/complex.h>

#include "conversions.hpp"
#include "runner_cache.hpp"

namespace einloom::python {
namespace {

// A null object unless the result has the type of all operands, so that nothing is left to promote,
// convert or check.
nb::object plan_alike(nb::handle subscripts, nb::handle options, nb::handle framework,
                      nb::handle like, const Views& views, bool has_out) {
  const std::optional<DataType> type = views.common_type();
  // The libraries differ in the type of a sum of integers.
  if (!type || traits_of(*type).is_integer || !options.attr("device").is_none()) {
    return {};
  }
  const std::string_view name = traits_of(*type).long_name;
  const nb::str dtype(name.data(), name.size());
  if (const nb::object wanted = options.attr("dtype"); !wanted.is_none() && !wanted.equal(dtype)) {
    return {};
  }
  const Expression expression = expression_of(subscripts);
  const NetworkOptions network_options = options_of(options);
  std::vector<TensorDescriptor> inputs = views.descriptors();
  const TensorDescriptor output = has_out ? inputs.back() : expression.result(inputs);
  if (has_out) {
    inputs.pop_back();
  }
  NetworkPlan plan = [&] {
    const nb::gil_scoped_release unlocked;
    return NetworkPlan(context_of(views.device()), expression, inputs, output, network_options);
  }();
  nb::list shape;
  for (const std::int64_t extent : output.extents()) {
    shape.append(extent);
  }
  return nb::cast(Runner(std::move(plan), framework, like, views.device(),
                         has_out ? nb::none() : nb::object(nb::tuple(shape)), dtype));
}

// False if it fails; the long way then names the cause, or finds a remedy.
template <class Attempt>
bool succeeds(Attempt attempt) {
  try {
    attempt();
    return true;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) {
      throw;
    }
  } catch (const std::runtime_error&) {
  }
  return false;
}

nb::object run_plain(RunnerCache& runners, nb::handle framework, nb::handle subscripts,
                     const nb::tuple& operands, nb::handle options, nb::handle out,
                     const std::optional<Runner::Factors>& factors) {
  static const nb::handle export_plain = PyUnicode_InternFromString("export_plain");
  const bool has_out = !out.is_none();
  const nb::object exported =
      framework.attr(export_plain)(has_out ? operands + nb::make_tuple(out) : nb::object(operands));
  if (exported.is_none()) {
    return nb::none();
  }
  if (has_out) {
    framework.attr("claim_output")(out);
  }
  std::optional<Views> views;
  bool is_fit = false;
  if (!succeeds([&] {
        views.emplace(nb::borrow<nb::tuple>(exported));
        is_fit = views->are_addressable() && !(has_out && views->last_may_overlap());
      }) ||
      !is_fit) {
    return nb::none();
  }
  if (factors) {
    const std::optional<DataType> type = views->common_type();
    const bool are_real = factors->alpha.imag() == 0 && factors->beta.imag() == 0;
    if (!type || traits_of(*type).is_integer || !(are_real || traits_of(*type).is_complex)) {
      return nb::none();
    }
  }
  const CallKey key(subscripts, options, framework, *views, has_out);
  nb::object found = runners.find(key);
  if (!found && (!has_out || factors)) {
    if ((found = plan_alike(subscripts, options, framework, operands[0], *views, has_out))) {
      runners.add(key, found);
    }
  }
  Runner::Memory memory;
  if (!found || !succeeds([&] { memory = nb::inst_ptr<Runner>(found)->allocate(out); })) {
    return nb::none();
  }
  return nb::inst_ptr<Runner>(found)->run(*views, memory, {}, factors);
}

}  // namespace

void bind_short_way(nb::module_& module) {
  const auto any = nb::arg();
  nb::class_<RunnerCache>(module, "Runners")
      .def(nb::init<>())
      .def(
          "find",
          [](RunnerCache& runners, nb::handle subscripts, nb::handle options, nb::handle placement,
             const Views& views, bool has_out) {
            const nb::object found = runners.find({subscripts, options, placement, views, has_out});
            return found ? found : nb::none();
          })
      .def(
          "add",
          [](RunnerCache& runners, nb::handle subscripts, nb::handle options, nb::handle placement,
             const Views& views, bool has_out, const nb::object& runner) {
            runners.add({subscripts, options, placement, views, has_out}, runner);
          },
          InCallGuard())
      .def(
          "run_plain",
          [](RunnerCache& runners, nb::handle framework, nb::handle subscripts,
             const nb::tuple& operands, nb::handle options, nb::handle out) {
            return run_plain(runners, framework, subscripts, operands, options, out, std::nullopt);
          },
          any, any, any, any, nb::arg().none(), InCallGuard())
      .def(
          "update_plain",
          [](RunnerCache& runners, nb::handle framework, nb::handle subscripts,
             const nb::tuple& operands, nb::handle options, nb::handle out, Scalar alpha,
             Scalar beta) {
            return run_plain(runners, framework, subscripts, operands, options, out,
                             Runner::Factors{alpha, beta});
          },
          InCallGuard());
}

}  // namespace einloom::python
