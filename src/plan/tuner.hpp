// Times candidates on the user's own executions. Each execution runs exactly one, and all give the
// same bits.
#pragma once

#include <atomic>
#include <mutex>

#include "cuda/gpu.hpp"
#include "support/small_vector.hpp"

namespace einloom::detail {

class Tuner {
 public:
  using Candidates = std::vector<std::shared_ptr<const cuda::LoadedProgram>>;

  // With one candidate there is nothing to tune. `subject` names the plan in the log.
  Tuner(const cuda::Gpu& gpu, Candidates candidates, std::string subject);

  // Allocates nothing, and waits neither for the GPU nor for another thread. `alike` has the same
  // kernels for another problem, and runs in place of the candidates if it is not null.
  void launch(const Task& task, const Call& call, const Candidates* alike);

  // These take in the timings that have become ready. A run-off does not count as tuning.
  bool is_tuning();
  std::size_t fastest();  // so far
  std::optional<double> measured_seconds(std::size_t candidate);

  const Candidates& candidates() const { return candidates_; }

 private:
  // A kernel's first run is cold, and any run may be disturbed, so the least of several counts.
  static constexpr int kRounds = 3;
  // So few runs cannot tell two close candidates apart. Those get a run-off, by their medians.
  static constexpr int kRunOffRounds = 8;

  enum class Stage { AllCandidates, RunOff, Done };

  struct Score {
    int wanted = kRounds;
    int started = 0;
    SmallVector<double, kRunOffRounds> seconds;

    double least() const;
    double median() const;
  };

  // Calls that read C take longer, so they are compared only with each other.
  using Scores = std::vector<Score>;

  struct Trial {
    std::unique_ptr<cuda::Timer> timer;
    Score* score = nullptr;  // null while the timer is free
    double scale = 1;        // from the problem that it times to the candidates' own
  };

  static bool are_complete(const Scores& scores);

  bool launch_timed(const Task& task, const Call& call, const Candidates& programs);
  void collect();
  void end_tuning(const Scores& scores);
  void end_run_off(const Scores& scores);
  void collect_unless_done();
  const Scores& fuller_scores() const;

  const cuda::Gpu& gpu_;
  Candidates candidates_;
  std::string subject_;
  std::atomic<std::size_t> fastest_ = 0;
  std::size_t runner_up_ = 0;
  std::atomic<Stage> stage_;
  std::recursive_mutex mutex_;    // a log callback may ask about the plan
  std::array<Scores, 2> scores_;  // without and with C
  std::array<Scores, 2> run_off_scores_;
  std::vector<Trial> trials_;
};

}  // namespace einloom::detail
