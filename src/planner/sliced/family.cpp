// The sliced family: FP32 and FP64 products on narrower tensor cores, by cutting numbers into
// slices.
#include <limits>

#include "planner/common/estimates.hpp"
#include "planner/common/family.hpp"
#include "planner/common/finish.hpp"
#include "planner/sliced/cost_model.hpp"
#include "planner/sliced/launch.hpp"

namespace einloom::detail::sliced {
namespace {

// Slices also cost a survey on data that fails their guard.
constexpr double kLeastGainOfSlices = 1.1;

// A lower bound that saves the search. Both inputs are read twice and then once more as panels, and
// the kernels, with those that end at once, are no fewer than this.
constexpr double kLeastReadsOfInputs = 3;
constexpr double kLeastLaunches = 6;

struct SlicedMethod final : Method {
  Scheme scheme;

  explicit SlicedMethod(Scheme chosen) : scheme(std::move(chosen)) {}

  Draft write(const Piece& pass, const GpuRequest& request) const override {
    const Problem& problem = pass.problem;
    const DeviceModel& device = request.device;
    const auto list = [&](const Product& product) { return list_product(scheme, product, device); };
    Draft draft;
    const Product chosen = draft.choose(
        request,
        [&](Effort) { return rank_products(problem, scheme, scheme.recipe.slicing, device); },
        list);
    add_steps(problem, scheme, chosen.variant, device, draft);
    draft.kernel = list(chosen).description.kernel;
    draft.predicted_seconds += passes_seconds(problem, scheme, device);
    return draft;
  }

  std::string arithmetic(const Problem& /*problem*/) const override {
    return scheme.recipe.description;
  }
};

std::optional<Strategy> offer(const Inquiry& inquiry, double to_beat) {
  const Problem& problem = inquiry.problem;
  // The panels are copies of both inputs.
  if (inquiry.algorithm == Algorithm::Gett || inquiry.algorithm == Algorithm::Tgett ||
      kLeastReadsOfInputs * memory_seconds(problem, inquiry.device, {true, true, false, false}) +
              kLeastLaunches * kLaunchSeconds >
          to_beat) {
    return std::nullopt;
  }
  const std::optional<Recipe> recipe = recipe_for(problem, inquiry.math);
  const std::optional<Scheme> scheme =
      recipe ? choose_scheme(problem, *recipe, inquiry.device, inquiry.workspace_limit)
             : std::nullopt;
  if (!scheme) {
    return std::nullopt;
  }
  return Strategy{.method = std::make_shared<SlicedMethod>(*scheme),
                  .algorithm = Algorithm::Ttgt,
                  .workspace_bytes = static_cast<std::size_t>(scheme->workspace.bytes),
                  .predicted_seconds = scheme->predicted_seconds,
                  .verdict_bytes = static_cast<std::size_t>(
                      scheme->recipe.falls_back_to_tf32() ? 0 : scheme->workspace.findings)};
}

double time_to_beat(const Inquiry& /*inquiry*/, const Strategy& rival) {
  return rival.predicted_seconds / kLeastGainOfSlices;
}

bool is_forced(const Inquiry& inquiry) { return inquiry.math.eager; }

std::vector<KernelSpec> builtins(int arch) {
  std::vector<KernelSpec> specs;
  for (const SlicedVariant& variant : kBuiltins) {
    if (runs_on(variant, arch)) {
      specs.push_back(spec_of(variant));
    }
  }
  for (const ElementType sum : {ElementType::F32, ElementType::C64}) {
    specs.push_back(detail::spec_of({sum, sum}));
  }
  return specs;
}

}  // namespace

extern const Family kFamily = {.name = "sliced",
                               .builtins = builtins,
                               .offer = offer,
                               .time_to_beat = time_to_beat,
                               .is_forced = is_forced};

}  // namespace einloom::detail::sliced
