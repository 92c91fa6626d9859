// The small family: problems that take less time than the other families' kernels need to start.
#include "planner/small/method.hpp"
#include "planner/small/search.hpp"

namespace einloom::detail::small {
namespace {

// Beyond these it never wins, and its search is saved.
constexpr double kMostCopiedBytes = 3e6;
constexpr double kMostSummedBytes = 24e6;
constexpr int64_t kMostWinningProducts = int64_t{1} << 26;

std::optional<Strategy> offer(const Inquiry& inquiry, double /*to_beat*/) {
  const Problem& problem = inquiry.problem;
  const double bytes =
      tensor_bytes(problem, kA) + tensor_bytes(problem, kB) + tensor_bytes(problem, kD);
  if (makes_copies(inquiry.algorithm) ||
      bytes > (problem.formula.kind == Kind::Map ? kMostCopiedBytes : kMostSummedBytes) ||
      problem.output_count() * total_extent(problem.k) > kMostWinningProducts ||
      !is_within_limits(problem)) {
    return std::nullopt;
  }
  return strategy_with(best_candidate(Scope(problem, inquiry.device)));
}

std::vector<KernelSpec> builtins(int /*arch*/) {
  std::vector<KernelSpec> specs(kBuiltins.size());
  std::transform(kBuiltins.begin(), kBuiltins.end(), specs.begin(), spec_of);
  return specs;
}

}  // namespace

extern const Family kFamily = {.name = "small", .builtins = builtins, .offer = offer};

}  // namespace einloom::detail::small
