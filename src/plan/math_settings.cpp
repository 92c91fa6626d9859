#include "plan/math_settings.hpp"

#include <algorithm>

#include "planner/common/request.hpp"
#include "problem/chained_task.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace einloom::detail {
namespace {

// A sum over a channel-blocked mode with a partial last block takes several passes through D.
void refuse_passes_through_d(const Task& task, MathMode mode) {
  if (std::any_of(task.pieces.begin(), task.pieces.end(), [](const Piece& piece) {
        return piece.binding.role == Binding::Role::Accumulate;
      })) {
    fail(Status::NotSupported, "the math mode ", mode,
         " cannot sum over a channel-blocked mode that ends in a partial block; permute that input "
         "to a plain layout first");
  }
}

void refuse_rounded_sums_of_integers(const Task& task) {
  if (!is_integer(task.tensors[kD].type) &&
      std::ranges::any_of(task.pieces, [](const Piece& piece) {
        return piece.problem.has_integers() && piece.problem.formula.kind != Kind::Map;
      })) {
    fail(Status::NotSupported,
         "the pedantic mode cannot sum integers into a floating type; permute them to that type "
         "first, as a network does");
  }
}

}  // namespace

PlanPreference Access::completed(PlanPreference preference, const Context& context) {
  const auto fill = [](auto& value, const auto& setting) {
    value = value.value_or(setting.load());
  };
  fill(preference.math_mode_, context.math_->mode);
  fill(preference.deterministic_mode_, context.math_->deterministic_mode);
  fill(preference.emulation_strategy_, context.math_->emulation_strategy);
  fill(preference.mantissa_bits_, context.math_->mantissa_bits);
  return preference;
}

PlanRequest make_request(const Context& context, const Operation& operation,
                         const PlanPreference& preference, std::size_t workspace_limit) {
  PlanRequest request{Access::task(operation), Access::completed(preference, context),
                      workspace_limit};
  const MathRequest math = MathRequest::of(request.preference);
  if (math.mode == MathMode::Pedantic) {
    refuse_rounded_sums_of_integers(*request.task);
    request.task = chained(request.task);
  }
  if (request.task != Access::task(operation) ||
      (math.keeps_partial_sums_wide && is_16_bit(request.task->tensors[kD].type))) {
    refuse_passes_through_d(*request.task, request.preference.math_mode());
  }
  return request;
}

}  // namespace einloom::detail
