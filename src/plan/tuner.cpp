#include "plan/tuner.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "support/log.hpp"

namespace einloom::detail {
namespace {

constexpr std::size_t kMostTimers = 48;
constexpr double kCloseRatio = 1.15;

}  // namespace

double Tuner::Score::least() const {
  return seconds.empty() ? std::numeric_limits<double>::infinity() : std::ranges::min(seconds);
}

double Tuner::Score::median() const {
  auto sorted = seconds;
  std::ranges::sort(sorted);
  return sorted[(sorted.size() - 1) / 2];
}

Tuner::Tuner(const cuda::Gpu& gpu, Candidates candidates, std::string subject)
    : gpu_(gpu),
      candidates_(std::move(candidates)),
      subject_(std::move(subject)),
      stage_(candidates_.size() > 1 ? Stage::AllCandidates : Stage::Done) {
  if (stage_ != Stage::Done) {
    scores_.fill(Scores(candidates_.size()));
    run_off_scores_.fill(Scores(candidates_.size(), {0, 0, {}}));
    trials_.resize(std::min(kRounds * candidates_.size(), kMostTimers));
    for (Trial& trial : trials_) {
      trial.timer = gpu.make_timer();
    }
  }
}

void Tuner::launch(const Task& task, const Call& call, const Candidates* alike) {
  const Candidates& programs = alike != nullptr ? *alike : candidates_;
  if (stage_ == Stage::Done || !launch_timed(task, call, programs)) {
    programs[fastest_]->launch(task, call);
  }
}

// False if nothing was launched.
bool Tuner::launch_timed(const Task& task, const Call& call, const Candidates& programs) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || gpu_.is_capturing(call.stream)) {
    return false;
  }
  collect();
  Scores& scores = (stage_ == Stage::RunOff ? run_off_scores_ : scores_)[call.touches(kC) ? 1 : 0];
  const auto trial = std::ranges::find(trials_, nullptr, &Trial::score);
  // A candidate that needs pointers aligned better than the user's would never get its turn, so it
  // is timed as it would run: on the kernel for unaligned calls.
  const auto next = std::ranges::max_element(
      scores, {}, [](const Score& score) { return score.wanted - score.started; });
  if (stage_ == Stage::Done || !call.touches(kA) || trial == trials_.end() ||
      next->started == next->wanted) {
    return false;
  }
  trial->timer->start(call.stream);
  programs[next - scores.begin()]->launch(task, call);
  trial->timer->stop(call.stream);
  trial->score = &*next;
  trial->scale = &programs == &candidates_ ? 1
                                           : candidates_[0]->program().predicted_seconds /
                                                 programs[0]->program().predicted_seconds;
  ++next->started;
  return true;
}

bool Tuner::are_complete(const Scores& scores) {
  return std::ranges::all_of(
      scores, [](const Score& score) { return std::ssize(score.seconds) == score.wanted; });
}

void Tuner::collect() {
  if (stage_ == Stage::Done) {
    return;
  }
  for (Trial& trial : trials_) {
    if (const auto seconds = trial.score != nullptr ? trial.timer->seconds() : std::nullopt) {
      std::exchange(trial.score, nullptr)->seconds.push_back(*seconds * trial.scale);
    }
  }
  if (stage_ == Stage::AllCandidates) {
    const Scores& scores = fuller_scores();
    fastest_ = std::ranges::min_element(scores, {}, &Score::least) - scores.begin();
    if (are_complete(scores)) {
      end_tuning(scores);
    }
  } else if (const auto complete = std::ranges::find_if(run_off_scores_, are_complete);
             complete != run_off_scores_.end()) {
    end_run_off(*complete);
  }
}

void Tuner::end_tuning(const Scores& scores) {
  runner_up_ = fastest_ == 0 ? 1 : 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    runner_up_ = i != fastest_ && scores[i].least() < scores[runner_up_].least() ? i : runner_up_;
  }
  const double least = scores[fastest_].least();
  stage_ = scores[runner_up_].least() < kCloseRatio * least ? Stage::RunOff : Stage::Done;
  for (Scores& of_run_off : run_off_scores_) {
    of_run_off[fastest_].wanted = of_run_off[runner_up_].wanted = kRunOffRounds;
  }
  log(LogLevel::Info, "tuned ", subject_, ": ", least * 1e6, " us, from ", scores[0].least() * 1e6,
      " us, with ", candidates_[fastest_]->program().kernel);
}

void Tuner::end_run_off(const Scores& scores) {
  stage_ = Stage::Done;
  if (scores[runner_up_].median() < scores[fastest_].median()) {
    fastest_ = runner_up_;
    log(LogLevel::Info, "the run-off of ", subject_, " goes to ",
        candidates_[fastest_]->program().kernel);
  }
}

const Tuner::Scores& Tuner::fuller_scores() const {
  std::array<std::size_t, 2> totals{};
  for (const int with_c : {0, 1}) {
    for (const Score& score : scores_[with_c]) {
      totals[with_c] += score.seconds.size();
    }
  }
  return scores_[totals[1] > totals[0] ? 1 : 0];
}

void Tuner::collect_unless_done() {
  if (stage_ != Stage::Done) {
    const std::lock_guard lock(mutex_);
    collect();
  }
}

bool Tuner::is_tuning() {
  collect_unless_done();
  return stage_ == Stage::AllCandidates;
}

std::size_t Tuner::fastest() {
  collect_unless_done();
  return fastest_;
}

std::optional<double> Tuner::measured_seconds(std::size_t candidate) {
  const std::lock_guard lock(mutex_);
  collect();
  const Scores& scores = fuller_scores();
  return candidate < scores.size() && !scores[candidate].seconds.empty()
             ? std::optional(scores[candidate].least())
             : std::nullopt;
}

}  // namespace einloom::detail
