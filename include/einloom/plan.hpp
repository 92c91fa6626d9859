#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "einloom/context.hpp"
#include "einloom/contraction.hpp"
#include "einloom/plan_preference.hpp"

namespace einloom {

/// Scratch memory on the plan's device, aligned to 16 bytes. Concurrent executions each need their
/// own.
struct Workspace {
  void* data = nullptr;
  std::size_t size = 0;
};

inline constexpr std::size_t kNoWorkspaceLimit = SIZE_MAX;

/// A kernel that a plan could use. The texts are for people, and may change between releases.
struct KernelCandidate {
  std::string kernel;
  std::string tile;
  std::string loader;
  std::optional<double> predicted_seconds;  // of this kernel alone; none on the CPU
  std::optional<double> measured_seconds;   // of a whole execution, if autotuning has timed one
};

namespace detail {
struct PlanState;
}

/// An operation made ready for one device. Copies share it, and threads may run it at once.
///
/// Each kind of operation has its own function that queues it. On a GPU these neither allocate,
/// compile nor synchronize. An input whose factor is 0 is not read, may be null, and counts as 0.
/// Bad arguments throw Error before anything is written.
class EINLOOM_API Plan {
 public:
  /// A plan exists for every workspace limit, zero too, unless the preference names Tgett or Ttgt.
  Plan(const Context& context, const Contraction& contraction,
       const PlanPreference& preference = {}, std::size_t workspace_limit = kNoWorkspaceLimit);
  Plan(const Context& context, const Operation& operation, const PlanPreference& preference = {},
       std::size_t workspace_limit = kNoWorkspaceLimit);

  /// A Contraction. C may be D itself.
  void execute(Scalar alpha, const void* a, const void* b, Scalar beta, const void* c, void* d,
               Workspace workspace = {}, Stream stream = nullptr) const;

  /// A Reduction. C may be D itself.
  void reduce(Scalar alpha, const void* a, Scalar beta, const void* c, void* d,
              Workspace workspace = {}, Stream stream = nullptr) const;

  /// A Permutation, or an Elementwise of two or three inputs. These need no workspace, and an input
  /// with D's type and layout may be D itself.
  void permute(Scalar alpha, const void* a, void* d, Stream stream = nullptr) const;
  void elementwise(Scalar alpha, const void* a, Scalar gamma, const void* c, void* d,
                   Stream stream = nullptr) const;
  void elementwise(Scalar alpha, const void* a, Scalar beta, const void* b, Scalar gamma,
                   const void* c, void* d, Stream stream = nullptr) const;

  /// The exact bytes that running the plan needs.
  std::size_t required_workspace() const;
  std::uint64_t get(PlanAttribute attribute) const;

  Algorithm algorithm() const;

  /// The architecture planned for, as 10 * major + minor; 0 on the CPU.
  int gpu_arch() const;

  /// For people to read; the wording may change between releases.
  std::string kernel() const;
  std::string arithmetic() const;

  /// The facts above and the best candidates, as lines of text.
  std::string explain() const;

  /// By kernel rank. This repeats the planner's search, which takes up to milliseconds.
  std::vector<KernelCandidate> candidates() const;

  /// The candidate in use: the preference's, or under autotuning the fastest so far.
  int kernel_rank() const;

  /// Whether autotuning still needs executions, or waits for some to finish. It does not block.
  bool is_tuning() const;

 private:
  friend struct detail::Access;
  explicit Plan(std::shared_ptr<const detail::PlanState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::PlanState> state_;
};

/// A workspace limit for Plan. Min is 0, Default is what the fastest plan within 64 MiB needs, and
/// Max is what the fastest plan of all needs. If the preference names Tgett or Ttgt, all three are
/// Max.
EINLOOM_API std::size_t estimate_workspace(
    const Context& context, const Contraction& contraction, const PlanPreference& preference = {},
    WorkspacePreference amount = WorkspacePreference::Default);
EINLOOM_API std::size_t estimate_workspace(
    const Context& context, const Operation& operation, const PlanPreference& preference = {},
    WorkspacePreference amount = WorkspacePreference::Default);

}  // namespace einloom
