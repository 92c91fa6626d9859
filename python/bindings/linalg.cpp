#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "conversions.hpp"

namespace einloom::python {
namespace {

Factorization factorize(nb::handle method, const std::optional<std::string>& subscripts,
                        const Views& views, nb::handle layout, bool full, bool vectors, bool upper,
                        std::optional<std::int64_t> max_rank, nb::handle deterministic,
                        std::uintptr_t stream, const nb::object& allocate, nb::handle on_queued) {
  const auto how = enum_from<FactorMethod>(method);
  const InputView input{views.pointers()[0], descriptor_of(layout)};
  FactorOptions options = factor_options(deterministic, stream, allocate);
  options.full = full;
  options.vectors = vectors;
  options.upper = upper;
  options.max_rank = max_rank.value_or(options.max_rank);
  options.on_queued = [on_queued](const Factorization& factors) {
    const nb::gil_scoped_acquire locked;
    on_queued(nb::cast(factors, nb::rv_policy::copy));
  };
  const nb::gil_scoped_release unlocked;
  const Context& context = context_of(views.device());
  return subscripts ? Factorization(context, how, *subscripts, input, options)
                    : Factorization(context, how, input, options);
}

}  // namespace

void bind_linalg(nb::module_& module) {
  const auto any = nb::arg();
  const UnlockedGuard unlocked;
  module.def("factorize", factorize, any, nb::arg().none(), any, any, any, any, any,
             nb::arg().none(), any, any, any, any, InCallGuard());
  module.def("labels_of_factors", [](const std::string& subscripts, std::size_t rank) {
    const Expression product = product_of_factors(subscripts, rank);
    return std::tuple(product.output(), product.inputs()[0], product.inputs()[1]);
  });
  module.def("kept_rank", [](nb::handle method, const nb::bytes& values, std::int64_t per_entry,
                             std::int64_t max_rank, double absolute, double relative, double weight,
                             const std::string& absorb) {
    return kept_rank(enum_from<FactorMethod>(method), vector_from<double>(values), per_entry,
                     {max_rank, absolute, relative, weight, from_name<Absorb>(absorb)});
  });
  module.def("deterministic_mode_name", [](nb::handle mode) {
    return std::string(to_string(enum_from<DeterministicMode>(mode)));
  });
  nb::class_<Factorization>(module, "Factorization")
      .def_prop_ro("rank", &Factorization::rank)
      .def("truncated", truncated<Factorization>, unlocked)
      .def("discarded_weights", &Factorization::discarded_weights, unlocked)
      .def("shape",
           [](const Factorization& factors, const std::string& factor) {
             return factors.tensor(from_name<Factor>(factor)).extents();
           })
      .def(
          "copy_to",
          [](const Factorization& factors, const std::string& name, std::uintptr_t address) {
            const auto factor = from_name<Factor>(name);
            factors.copy_to(factor, {reinterpret_cast<void*>(address), factors.tensor(factor)});
          },
          unlocked);
}

}  // namespace einloom::python
