// A family is one way of running a problem: its kernels, their layouts, its search and its cost
// model. This is all that the rest of the planner knows of one.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "planner/common/draft.hpp"
#include "planner/common/repacking.hpp"

namespace einloom::detail {

// All that a strategy may depend on. JIT and kernel rank are not here, so they change no bit.
struct Inquiry {
  const Problem& problem;
  const DeviceModel& device;
  Algorithm algorithm = Algorithm::Gett;
  std::size_t workspace_limit = kNoWorkspaceLimit;
  MathRequest math = {};
};

// What a family has decided for a problem: at least the arithmetic and the order of summation.
class Method {
 public:
  virtual ~Method() = default;

  // Chooses among the kernels that follow these decisions, and writes the launches.
  virtual Draft write(const Piece& pass, const GpuRequest& request) const = 0;

  virtual std::string arithmetic(const Problem& problem) const = 0;
};

// A family's offer. It asks for other families' help through the last fields, and never calls them.
struct Strategy {
  std::shared_ptr<const Method> method;
  Algorithm algorithm = Algorithm::Gett;
  std::size_t workspace_bytes = 0;
  double predicted_seconds = 0;

  // With permuted copies, the method runs the product between them.
  std::optional<Repacking> repacking = std::nullopt;

  // A method that declines some data keeps its verdict in this many bytes at the start of the
  // workspace; see kernels::Condition. choose_strategy() then adds the fallback.
  std::size_t verdict_bytes = 0;
  std::shared_ptr<const Strategy> fallback = nullptr;

  const Problem& problem_of_method(const Problem& whole) const {
    return repacking ? repacking->product.problem : whole;
  }
};

struct Family {
  std::string_view name;

  // The kernels that are compiled with the library, for an architecture.
  std::vector<KernelSpec> (*builtins)(int arch);

  // Its best for the problem, or nothing. It need not search if it cannot be faster than `to_beat`.
  std::optional<Strategy> (*offer)(const Inquiry& inquiry, double to_beat);

  // The predicted time below which its offer replaces an earlier family's. Without this, the
  // rival's.
  double (*time_to_beat)(const Inquiry& inquiry, const Strategy& rival) = nullptr;

  // Whether the user has asked for this family, however slow it is.
  bool (*is_forced)(const Inquiry& inquiry) = nullptr;

  // Its kernels obey kernels::Condition, and take any data.
  bool serves_as_fallback = false;

  // It is asked for the problems that have an integer tensor, and the others are not.
  bool takes_integers = false;

  // For several steps of a network as one. The forecast is the offer's time, and is found sooner.
  std::optional<Strategy> (*offer_for_group)(const Group& group,
                                             const GpuRequest& request) = nullptr;
  std::optional<double> (*forecast)(const Group& group, const GpuRequest& request) = nullptr;
};

// Whether the problem is a product of matrices, but for its layout. Only those have algorithms.
inline bool is_matrix_product(const Problem& problem) {
  return problem.formula.kind == Kind::Contraction &&
         !mixes_fp16_and_fp32(problem.type(kA), problem.type(kB), problem.type(kD));
}

}  // namespace einloom::detail
