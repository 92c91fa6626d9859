#include "planner/strategy.hpp"

#include <algorithm>
#include <limits>

#include "planner/families.hpp"

namespace einloom::detail {
namespace {

template <class IsAsked>
std::optional<Strategy> best_offer(const Inquiry& inquiry, IsAsked is_asked) {
  std::optional<Strategy> best;
  const bool has_integers = inquiry.problem.has_integers();
  for (const Family* family : families()) {
    if (family->takes_integers != has_integers || !is_asked(*family)) {
      continue;
    }
    double to_beat = std::numeric_limits<double>::infinity();
    if (best) {
      to_beat = family->time_to_beat != nullptr ? family->time_to_beat(inquiry, *best)
                                                : best->predicted_seconds;
    }
    if (std::optional<Strategy> offer = family->offer(inquiry, to_beat);
        offer && offer->predicted_seconds < to_beat) {
      best = std::move(offer);
    }
  }
  return best;
}

Strategy or_refusal(std::optional<Strategy> best) {
  if (!best) {
    fail(Status::NotSupported, "the sum is too large for a GPU: it needs 2^31 boxes or more");
  }
  return std::move(*best);
}

// It makes no copies, since those could not obey the verdict.
void add_fallback(const Inquiry& inquiry, Strategy& strategy) {
  const Inquiry plain{inquiry.problem, inquiry.device, Algorithm::Gett,
                      inquiry.workspace_limit - strategy.verdict_bytes};
  strategy.fallback = std::make_shared<Strategy>(or_refusal(
      best_offer(plain, [](const Family& family) { return family.serves_as_fallback; })));
  strategy.workspace_bytes = std::max(strategy.workspace_bytes,
                                      strategy.verdict_bytes + strategy.fallback->workspace_bytes);
}

template <class Answer, class Seconds>
Answer fastest_answer(Answer (*Family::*question)(const Group&, const GpuRequest&),
                      const Group& group, const GpuRequest& request, Seconds seconds) {
  Answer best;
  for (const Family* family : families()) {
    Answer answer = family->*question != nullptr ? (family->*question)(group, request) : Answer();
    if (answer && (!best || std::invoke(seconds, *answer) < std::invoke(seconds, *best))) {
      best = std::move(answer);
    }
  }
  return best;
}

}  // namespace

Strategy choose_strategy(const Problem& problem, const GpuRequest& request) {
  const Inquiry inquiry{problem, request.device,
                        is_matrix_product(problem) ? request.algorithm : Algorithm::Gett,
                        request.workspace_limit, request.math};
  std::optional<Strategy> forced = best_offer(inquiry, [&](const Family& family) {
    return family.is_forced != nullptr && family.is_forced(inquiry);
  });
  Strategy strategy = forced ? std::move(*forced)
                             : or_refusal(best_offer(inquiry, [](const Family&) { return true; }));
  if (strategy.verdict_bytes != 0) {
    add_fallback(inquiry, strategy);
  }
  return strategy;
}

std::optional<Strategy> offer_for_group(const Group& group, const GpuRequest& request) {
  return fastest_answer(&Family::offer_for_group, group, request, &Strategy::predicted_seconds);
}

std::optional<double> forecast(const Group& group, const GpuRequest& request) {
  return fastest_answer(&Family::forecast, group, request, std::identity());
}

std::vector<Strategy> choose_strategies(const Task& task, const GpuRequest& request) {
  if (task.group) {
    return {offer_for_group(*task.group, request).value()};
  }
  std::vector<Strategy> strategies;
  strategies.reserve(task.pieces.size());
  for (const Piece& piece : task.pieces) {
    strategies.push_back(choose_strategy(piece.problem, request));
  }
  return strategies;
}

std::size_t workspace_bytes_of(const std::vector<Strategy>& strategies) {
  std::size_t bytes = 0;
  for (const Strategy& strategy : strategies) {
    bytes = std::max(bytes, strategy.workspace_bytes);
  }
  return bytes;
}

double predicted_seconds_of(const std::vector<Strategy>& strategies) {
  double seconds = 0;
  for (const Strategy& strategy : strategies) {
    seconds += strategy.predicted_seconds;
  }
  return seconds;
}

}  // namespace einloom::detail
