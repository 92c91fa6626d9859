// Incremental autotuning. Each execution runs exactly one candidate, and all give the same bits.
#pragma once

#include <atomic>
#include <mutex>

#include "cuda/gpu.hpp"

namespace einloom::detail {

class Tuner {
 public:
  // With one candidate there is nothing to tune. `subject` names the plan in the log.
  Tuner(const cuda::Gpu& gpu, std::vector<std::unique_ptr<cuda::LoadedProgram>> candidates,
        std::string subject);

  // Allocates nothing, and waits neither for the GPU nor for another thread.
  void launch(const Task& task, const Call& call);

  // These take in the timings that have become ready.
  bool is_tuning();
  std::size_t fastest();  // so far
  std::optional<double> measured_seconds(std::size_t candidate);

  const GpuProgram& program(std::size_t candidate) const {
    return candidates_[candidate]->program();
  }
  std::size_t candidate_count() const { return candidates_.size(); }

 private:
  struct Score {
    int started = 0;
    int finished = 0;
    double least_seconds = 0;
  };

  // Calls that read C take longer, so they are compared only with each other.
  using Scores = std::vector<Score>;

  struct Trial {
    std::unique_ptr<cuda::Timer> timer;
    Score* score = nullptr;  // null while the timer is free
  };

  bool launch_timed(const Task& task, const Call& call);
  void collect();
  void collect_if_tuning();
  const Scores& fuller_scores() const;

  const cuda::Gpu& gpu_;
  std::vector<std::unique_ptr<cuda::LoadedProgram>> candidates_;
  std::string subject_;
  std::atomic<std::size_t> fastest_ = 0;
  std::atomic<bool> is_tuning_;
  std::recursive_mutex mutex_;    // a log callback may ask about the plan
  std::array<Scores, 2> scores_;  // without and with C
  std::vector<Trial> trials_;
};

}  // namespace einloom::detail
