// The tile family: products with much reuse, on operands in place or on permuted copies.
#include <algorithm>

#include "planner/common/estimates.hpp"
#include "planner/common/finish.hpp"
#include "planner/tile/option.hpp"

namespace einloom::detail::tile {
namespace {

// Lower bounds, by which a choice of copies is ruled out without a search. No product comes nearer
// to the device's peak than this, and a copy reads and writes its tensor at that same share.
constexpr double kBestOverPeak = 1.1;
constexpr double kBestCopyOverRead = 2.2;

// A plan this near to the bound is worth only one more search, for the likeliest copies.
constexpr double kNearBound = 1.7;

Strategy with_named_algorithm(const Inquiry& inquiry) {
  std::optional<Strategy> best;
  std::size_t least_bytes = kNoWorkspaceLimit;
  for (const Copied& copied : kCopyChoices) {
    if (algorithm_of(copied) != inquiry.algorithm || !may_copy(inquiry.problem, copied)) {
      continue;
    }
    least_bytes = std::min(least_bytes, repack(inquiry.problem, copied).bytes);
    std::optional<CopyOption> option = option_with(inquiry, copied);
    if (option && (!best || option->strategy.predicted_seconds < best->predicted_seconds)) {
      best = std::move(option->strategy);
    }
  }
  if (!best) {
    fail(Status::InsufficientWorkspace, "the algorithm ", inquiry.algorithm, " needs ", least_bytes,
         " bytes of workspace, but the limit is ", inquiry.workspace_limit, "; gett needs none");
  }
  return std::move(*best);
}

// Only awkward operands are worth copying. Nothing unless that is faster than leaving them in
// place.
std::optional<Strategy> with_helpful_copies(const Inquiry& inquiry, const CopyOption& in_place) {
  const Problem& problem = inquiry.problem;
  const DeviceModel& device = inquiry.device;
  const double rate =
      is_16_bit(problem.type(kA))
          ? kWgmmaRate
          : std::max(device.plain_rate(is_double(problem.compute_type())), device.fp64_rate());
  const double product_seconds =
      kBestOverPeak * std::max(memory_seconds(problem, device, kInputsAndOutput),
                               math_seconds(problem, device, rate)) +
      kLaunchSeconds;
  double to_beat = in_place.strategy.predicted_seconds / kLeastGainOfCopies;
  struct Guess {
    Copied copied;
    double seconds;
  };
  const auto cannot_win = [&](const Copied& copied) {
    return product_seconds + kBestCopyOverRead * memory_seconds(problem, device, copied) +
               kLaunchSeconds >
           to_beat;
  };
  SmallVector<Guess, kCopyChoices.size()> guesses;
  for (const Copied& copied : kCopyChoices) {
    if (std::equal(copied.begin(), copied.end(), in_place.awkward.begin(), std::less_equal<>()) &&
        !cannot_win(copied)) {
      guesses.push_back({copied, guess_seconds_with(inquiry, in_place, copied)});
    }
  }
  sort_few(guesses, [](const Guess& guess) { return guess.seconds; });
  std::optional<Strategy> best;
  bool has_searched = false;
  for (const auto& [copied, seconds] : guesses) {
    if (to_beat < kNearBound * product_seconds && (has_searched || seconds > to_beat)) {
      break;
    }
    // The model is too hopeful about wasted sectors to be trusted with leaving such an input in
    // place.
    std::optional<CopyOption> option =
        cannot_win(copied) ? std::nullopt : option_with(inquiry, copied);
    if (option && !option->wastes_sectors) {
      has_searched = true;
      if (option->strategy.predicted_seconds < to_beat) {
        to_beat = option->strategy.predicted_seconds;
        best = std::move(option->strategy);
      }
    }
  }
  return best;
}

std::optional<Strategy> offer(const Inquiry& inquiry, double to_beat) {
  if (!is_matrix_product(inquiry.problem) ||
      !is_worth_a_search(inquiry.problem, inquiry.device, to_beat)) {
    return std::nullopt;
  }
  if (makes_copies(inquiry.algorithm)) {
    return with_named_algorithm(inquiry);
  }
  CopyOption in_place = option_in_place(inquiry);
  if (inquiry.algorithm != Algorithm::Gett) {
    if (std::optional<Strategy> copying = with_helpful_copies(inquiry, in_place)) {
      return copying;
    }
  }
  return std::move(in_place.strategy);
}

std::vector<KernelSpec> builtins(int arch) {
  std::vector<KernelSpec> specs;
  for (const TileVariant& variant : kBuiltins) {
    if (runs_on(variant, arch)) {
      specs.push_back(spec_of(variant));
    }
  }
  for (const kernels::FinishVariant& variant : kFinishVariants) {
    specs.push_back(detail::spec_of(variant));
  }
  return specs;
}

}  // namespace

extern const Family kFamily = {
    .name = "tile", .builtins = builtins, .offer = offer, .serves_as_fallback = true};

}  // namespace einloom::detail::tile
