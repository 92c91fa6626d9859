#include "runner.hpp"

#include "conversions.hpp"
#include "numpy_arrays.hpp"

namespace einloom::python {
namespace {

// Such work on the CPU ends sooner than another thread could take the GIL.
constexpr double kMostBriefFlops = 2e4;

void warn_of_long_run(double seconds) {
  constexpr double kSecondsPerHour = 3600;
  if (seconds >= kSecondsPerHour) {
    const nb::gil_scoped_acquire locked;
    const nb::str text =
        nb::str("this einsum is predicted to take {:.3g} hours").format(seconds / kSecondsPerHour);
    if (PyErr_WarnEx(PyExc_RuntimeWarning, text.c_str(), 1) != 0) {
      throw nb::python_error();
    }
  }
}

Progress progress_to(nb::handle progress) {
  return [progress](std::uint64_t done, std::uint64_t slices) {
    const nb::gil_scoped_acquire locked;
    check_for_stop();
    if (!progress.is_none()) {
      call_user(progress, nb::make_tuple(done, slices));
    }
  };
}

// The last of the views is the output. `how` is a Run.
std::int64_t run_from_host(nb::handle subscripts, const Views& views, int device, nb::handle given,
                           nb::handle how) {
  const Expression expression = expression_of(subscripts);
  const nb::object on_search = how.attr("on_search");
  const nb::object progress = how.attr("progress");
  NetworkOptions options = options_of(given);
  options.search_progress = search_progress(on_search);
  const RunOptions run{.progress = progress_to(progress),
                       .checkpoint = nb::cast<nb::bytes>(how.attr("checkpoint")).c_str()};
  std::vector<InputView> inputs;
  for (TensorDescriptor& tensor : views.descriptors()) {
    inputs.push_back({views.pointers()[inputs.size()], std::move(tensor)});
  }
  const OutputView output{const_cast<void*>(inputs.back().data), inputs.back().tensor};
  inputs.pop_back();
  const nb::gil_scoped_release unlocked;
  return einsum_from_host(context_of(device), expression, inputs, output, std::move(options), run,
                          warn_of_long_run);
}

}  // namespace

Runner::Runner(NetworkPlan plan, nb::handle framework, nb::handle like, int device,
               nb::handle shape, nb::handle dtype)
    : plan_(std::move(plan)),
      is_brief_(device == kCpu && plan_.flops() > 0 && plan_.flops() < kMostBriefFlops),
      address_of_(framework.attr("address")) {
  if (!shape.is_none()) {
    new_result_ = framework.attr("allocator")(shape, dtype, like);
    finish_ = framework.attr("finisher")(shape, device);
  }
  if (plan_.required_workspace() != 0) {
    new_workspace_ =
        framework.attr("allocator")(nb::make_tuple(plan_.required_workspace()), "uint8", like);
  }
  if (device != kCpu) {
    current_stream_ = framework.attr("stream_getter")(device);
  }
}

Runner::Memory Runner::allocate(nb::handle out) const {
  return {out.is_none() ? new_result_() : nb::borrow(out),
          new_workspace_ ? new_workspace_() : nb::object()};
}

void* Runner::address_of(nb::handle array) const {
  if (!array) {
    return nullptr;
  }
  const std::optional<void*> known = numpy_address(array);
  return known ? *known : reinterpret_cast<void*>(nb::cast<std::uintptr_t>(address_of_(array)));
}

nb::object Runner::run(const Views& views, const Memory& memory, Extras extras,
                       const std::optional<Factors>& factors) const {
  const auto inputs = std::span(views.pointers()).first(views.size() - (new_result_ ? 0 : 1));
  void* output = address_of(memory.result);
  const Workspace workspace{address_of(memory.workspace), plan_.required_workspace()};
  auto* stream =
      reinterpret_cast<Stream>(current_stream_ ? nb::cast<std::uintptr_t>(current_stream_()) : 0);
  warn_of_long_run(plan_.predicted_seconds() / static_cast<double>(extras.run.share.count));
  std::int64_t exponent = 0;
  const auto execute = [&] {
    if (factors) {
      plan_.update(factors->alpha, inputs, factors->beta, output, workspace, stream,
                   extras.run.progress);
    } else {
      exponent = plan_.run(inputs, output, workspace, stream, extras.run);
    }
  };
  if (is_brief_ && extras.progress.is_none()) {
    execute();
  } else {
    extras.run.progress = progress_to(extras.progress);
    const nb::gil_scoped_release unlocked;
    execute();
  }
  if (!extras.on_exponent.is_none()) {
    extras.on_exponent(exponent);
  }
  return !finish_ || finish_.is_none() ? memory.result : finish_(memory.result);
}

void bind_runner(nb::module_& module) {
  const auto any = nb::arg();
  const auto optional = nb::arg().none();
  module.def("run_from_host", run_from_host, InCallGuard());
  nb::class_<Runner>(module, "Runner")
      .def(nb::init<NetworkPlan, nb::handle, nb::handle, int, nb::handle, nb::handle>(), any, any,
           any, any, optional, any, InCallGuard())
      .def_prop_ro("network", &Runner::plan)
      .def(
          "allocate",
          [](const Runner& runner, nb::handle out) {
            const Runner::Memory memory = runner.allocate(out);
            return nb::make_tuple(memory.result, memory.workspace ? memory.workspace : nb::none());
          },
          optional, InCallGuard())
      .def(
          "run",
          [](const Runner& runner, const Views& views, const nb::tuple& memory, nb::handle progress,
             std::uint64_t share, std::uint64_t shares, const nb::bytes& checkpoint,
             nb::handle on_exponent) {
            const nb::object workspace = memory[1];
            return runner.run(views, {memory[0], workspace.is_none() ? nb::object() : workspace},
                              {progress,
                               {.share = {share, shares}, .checkpoint = checkpoint.c_str()},
                               on_exponent});
          },
          any, any, optional, any, any, any, optional, InCallGuard());
}

}  // namespace einloom::python
