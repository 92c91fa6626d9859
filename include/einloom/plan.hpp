#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "einloom/context.hpp"
#include "einloom/contraction.hpp"
#include "einloom/plan_preference.hpp"

namespace einloom {

/// Alpha or beta. A real number converts to it; a real output takes no imaginary part.
using Scalar = std::complex<double>;

/// Scratch memory on the plan's device, aligned to 16 bytes. Concurrent executions each need their
/// own.
struct Workspace {
  void* data = nullptr;
  std::size_t size = 0;
};

inline constexpr std::size_t kNoWorkspaceLimit = SIZE_MAX;

namespace detail {
struct PlanState;
}

/// A contraction made ready for one device. Copies share it, and threads may execute it at once.
class EINLOOM_API Plan {
 public:
  /// A plan exists for every workspace limit, zero too.
  Plan(const Context& context, const Contraction& contraction,
       const PlanPreference& preference = {}, std::size_t workspace_limit = kNoWorkspaceLimit);

  /// Queues D = alpha * op(A) op(B) + beta * op(C). On a GPU this neither allocates, compiles nor
  /// synchronizes. With beta 0, `c` is not read and may be null; with alpha 0 the same holds for
  /// `a` and `b`. C may be D itself. Bad arguments throw Error before anything is written.
  void execute(Scalar alpha, const void* a, const void* b, Scalar beta, const void* c, void* d,
               Workspace workspace = {}, Stream stream = nullptr) const;

  /// The exact bytes that execute() needs.
  std::size_t required_workspace() const;
  std::uint64_t get(PlanAttribute attribute) const;

  Algorithm algorithm() const;

  /// The architecture planned for, as 10 * major + minor; 0 on the CPU.
  int gpu_arch() const;

  /// For people to read; the wording may change between releases.
  std::string kernel() const;
  std::string arithmetic() const;

 private:
  std::shared_ptr<const detail::PlanState> state_;
};

/// A workspace limit for Plan. Min is 0, Default is what the fastest plan within 64 MiB needs, and
/// Max is what the fastest plan of all needs.
EINLOOM_API std::size_t estimate_workspace(
    const Context& context, const Contraction& contraction, const PlanPreference& preference = {},
    WorkspacePreference amount = WorkspacePreference::Default);

}  // namespace einloom
