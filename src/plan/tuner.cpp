#include "plan/tuner.hpp"

#include <algorithm>
#include <utility>

#include "support/log.hpp"

namespace einloom::detail {
namespace {

// A kernel's first run is cold, and any run may be disturbed, so the least of several counts.
constexpr int kRounds = 3;
constexpr std::size_t kMostTimers = 48;

}  // namespace

Tuner::Tuner(const cuda::Gpu& gpu, std::vector<std::unique_ptr<cuda::LoadedProgram>> candidates,
             std::string subject)
    : gpu_(gpu),
      candidates_(std::move(candidates)),
      subject_(std::move(subject)),
      is_tuning_(candidates_.size() > 1) {
  if (is_tuning_) {
    scores_.fill(Scores(candidates_.size()));
    trials_.resize(std::min(kRounds * candidates_.size(), kMostTimers));
    for (Trial& trial : trials_) {
      trial.timer = gpu.make_timer();
    }
  }
}

void Tuner::launch(const Task& task, const Call& call) {
  if (!is_tuning_ || !launch_timed(task, call)) {
    candidates_[fastest_]->launch(task, call);
  }
}

// False if nothing was launched.
bool Tuner::launch_timed(const Task& task, const Call& call) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || gpu_.is_capturing(call.stream)) {
    return false;
  }
  collect();
  Scores& scores = scores_[call.touches(kC) ? 1 : 0];
  const auto trial = std::find_if(trials_.begin(), trials_.end(),
                                  [](const Trial& other) { return other.score == nullptr; });
  // A candidate that needs pointers aligned better than the user's would never get its turn, so it
  // is timed as it would run: on the kernel for unaligned calls.
  const auto next = std::min_element(
      scores.begin(), scores.end(),
      [](const Score& left, const Score& right) { return left.started < right.started; });
  if (!is_tuning_ || !call.touches(kA) || trial == trials_.end() || next->started == kRounds) {
    return false;
  }
  trial->timer->start(call.stream);
  candidates_[next - scores.begin()]->launch(task, call);
  trial->timer->stop(call.stream);
  trial->score = &*next;
  ++next->started;
  return true;
}

void Tuner::collect() {
  if (!is_tuning_) {
    return;
  }
  for (Trial& trial : trials_) {
    if (const auto seconds = trial.score != nullptr ? trial.timer->seconds() : std::nullopt) {
      Score& score = *std::exchange(trial.score, nullptr);
      score.least_seconds =
          score.finished++ == 0 ? *seconds : std::min(score.least_seconds, *seconds);
    }
  }
  const Scores& scores = fuller_scores();
  std::size_t best = 0;
  for (std::size_t i = 1; i < scores.size(); ++i) {
    if (scores[i].finished > 0 && scores[i].least_seconds < scores[best].least_seconds) {
      best = i;
    }
  }
  fastest_ = best;
  if (std::all_of(scores.begin(), scores.end(),
                  [](const Score& score) { return score.finished == kRounds; })) {
    is_tuning_ = false;
    log(LogLevel::Info, "tuned ", subject_, ": ", scores[best].least_seconds * 1e6, " us, from ",
        scores[0].least_seconds * 1e6, " us, with ", program(best).kernel);
  }
}

const Tuner::Scores& Tuner::fuller_scores() const {
  std::array<int, 2> totals{};
  for (const int with_c : {0, 1}) {
    for (const Score& score : scores_[with_c]) {
      totals[with_c] += score.finished;
    }
  }
  return scores_[totals[1] > totals[0] ? 1 : 0];
}

void Tuner::collect_if_tuning() {
  if (is_tuning_) {
    const std::lock_guard lock(mutex_);
    collect();
  }
}

bool Tuner::is_tuning() {
  collect_if_tuning();
  return is_tuning_;
}

std::size_t Tuner::fastest() {
  collect_if_tuning();
  return fastest_;
}

std::optional<double> Tuner::measured_seconds(std::size_t candidate) {
  const std::lock_guard lock(mutex_);
  collect();
  const Scores& scores = fuller_scores();
  return candidate < scores.size() && scores[candidate].finished > 0
             ? std::optional(scores[candidate].least_seconds)
             : std::nullopt;
}

}  // namespace einloom::detail
