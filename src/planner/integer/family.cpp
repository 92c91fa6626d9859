// The integer family: one simple kernel for all problems that have an integer or bool tensor.
#include "planner/common/estimates.hpp"
#include "planner/integer/launch.hpp"

namespace einloom::detail::integer {
namespace {

// It is not fitted, as no other family competes. Each term takes two loads from the L1 cache.
double seconds_of(const Problem& problem, const DeviceModel& device) {
  constexpr double kTermsPerCycle = 4;
  return kLaunchSeconds + memory_seconds(problem, device, kInputsAndOutput) +
         math_seconds(problem, device, kTermsPerCycle);
}

class IntegerMethod final : public Method {
 public:
  explicit IntegerMethod(int64_t parts) : parts_(parts) {}

  Draft write(const Piece& pass, const GpuRequest& request) const override {
    check_kernel_rank(request.kernel_rank, 1);
    Draft draft{{}, concat("integer parts=", parts_), seconds_of(pass.problem, request.device), {}};
    if (request.lists_candidates) {
      draft.candidates = {
          {{draft.kernel, "1", "registers", draft.predicted_seconds, {}}, {"integer", {}}}};
    }
    draft.add_step(pass, launches_for(pass.problem, parts_, request.device));
    return draft;
  }

  std::string arithmetic(const Problem& problem) const override {
    return is_integer(problem.type(kD)) ? kInIntegers : plain_arithmetic(problem);
  }

 private:
  int64_t parts_;
};

std::optional<Strategy> offer(const Inquiry& inquiry, double /*to_beat*/) {
  const Problem& problem = inquiry.problem;
  const int64_t parts = parts_for(problem, inquiry.device, inquiry.workspace_limit);
  const int64_t sums = parts > 1 ? parts * problem.output_count() : 0;
  return Strategy{std::make_shared<IntegerMethod>(parts), Algorithm::Gett,
                  static_cast<std::size_t>(sums * element_bytes(sum_type_of(problem))),
                  seconds_of(problem, inquiry.device)};
}

std::vector<KernelSpec> builtins(int /*arch*/) {
  std::vector<KernelSpec> specs(kBuiltins.size());
  std::transform(kBuiltins.begin(), kBuiltins.end(), specs.begin(), spec_of);
  return specs;
}

}  // namespace

extern const Family kFamily = {
    .name = "integer", .builtins = builtins, .offer = offer, .takes_integers = true};

}  // namespace einloom::detail::integer
