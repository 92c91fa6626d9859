#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "conversions.hpp"

namespace einloom::python {
namespace {

// The narrowest type leaves the most room below the limit on a tensor's bytes.
std::vector<TensorDescriptor> tensors_of(nb::handle shapes) {
  return vector_of(shapes, [](nb::handle shape) {
    return TensorDescriptor(DataType::F16, integers_of<std::int64_t>(shape));
  });
}

std::tuple<std::vector<Labels>, Labels, Integers> analyze(nb::handle subscripts,
                                                          nb::handle shapes) {
  const std::vector<TensorDescriptor> tensors = tensors_of(shapes);
  std::vector<std::size_t> ranks(tensors.size());
  std::transform(tensors.begin(), tensors.end(), ranks.begin(),
                 std::mem_fn(&TensorDescriptor::rank));
  const Expression expanded = expression_of(subscripts).expanded(ranks);
  return {expanded.inputs(), expanded.output(), expanded.result(tensors).extents()};
}

Path path_for(nb::handle subscripts, nb::handle shapes, nb::handle search, double effort,
              nb::handle report) {
  const Expression expression = expression_of(subscripts);
  const std::vector<TensorDescriptor> tensors = tensors_of(shapes);
  const auto how = enum_from<PathSearch>(search);
  const nb::gil_scoped_release unlocked;
  return find_path(expression, tensors, how, effort, search_progress(report));
}

NetworkPlan plan_network(nb::handle subscripts, nb::handle inputs, nb::handle output, int device,
                         nb::handle given, nb::handle report) {
  const Expression expression = expression_of(subscripts);
  NetworkOptions options = options_of(given);
  options.search_progress = search_progress(report);
  const std::vector<TensorDescriptor> tensors = vector_of(inputs, descriptor_of);
  const TensorDescriptor result = descriptor_of(output);
  const nb::gil_scoped_release unlocked;
  return {context_of(device), expression, tensors, result, options};
}

}  // namespace

void bind_network(nb::module_& module) {
  module.attr("ELLIPSIS") = kEllipsis;
  module.def("analyze", analyze);
  const auto any = nb::arg();
  const auto report = nb::arg("report").none() = nb::none();
  module.def("find_path", path_for, any, any, any, any, report, InCallGuard());
  module.def("plan_network", plan_network, any, any, any, any, any, report, InCallGuard());
  module.def(
      "synchronize",
      [](int device, std::uintptr_t stream) {
        context_of(device).synchronize(reinterpret_cast<Stream>(stream));
      },
      UnlockedGuard());
  nb::class_<NetworkPlan>(module, "Network")
      .def("explain", &NetworkPlan::explain, UnlockedGuard())
      .def("picture", &NetworkPlan::picture, UnlockedGuard())
      .def_prop_ro("required_workspace", &NetworkPlan::required_workspace)
      .def_prop_ro("intermediate_bytes", &NetworkPlan::intermediate_bytes)
      .def_prop_ro("path", &NetworkPlan::path)
      .def_prop_ro("slice_count", &NetworkPlan::slice_count)
      .def_prop_ro("predicted_seconds", &NetworkPlan::predicted_seconds)
      .def_prop_ro("flops", &NetworkPlan::flops)
      .def_prop_ro("has_groups",
                   [](const NetworkPlan& plan) {
                     return std::ranges::any_of(plan.steps(), &NetworkStep::is_group);
                   })
      .def_prop_ro("sliced_modes", [](const NetworkPlan& plan) {
        nb::list chunks;
        for (const SlicedMode& mode : plan.sliced_modes()) {
          chunks.append(nb::make_tuple(mode.label, mode.chunk));
        }
        return nb::tuple(chunks);
      });
}

}  // namespace einloom::python
