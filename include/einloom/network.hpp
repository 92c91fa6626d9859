// Whole einsum expressions, as a sequence of planned steps. docs/networks.md has the details.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "einloom/expression.hpp"
#include "einloom/plan.hpp"

namespace einloom {

/// A contraction order as NumPy, opt_einsum and cotengra write it. Each entry takes the operands at
/// those positions out of the list, and appends their result.
using Path = std::vector<std::vector<int>>;

/// Called on the caller's thread about ten times a second in a long search, with the share that is
/// done, and then with 1. To stop the search, throw.
using SearchProgress = std::function<void(double done)>;

/// An order of pairs. It depends on its arguments alone, and not on the number of threads.
EINLOOM_API Path find_path(const Expression& expression,
                           const std::vector<TensorDescriptor>& inputs,
                           PathSearch search = PathSearch::Auto, double effort = 1,
                           const SearchProgress& progress = {});

struct SlicedMode {
  std::int32_t label;  // of the expanded expression
  std::int64_t chunk;  // its extent in one slice; the last may have less
};

/// An input that is 0 in every call, except at these positions in row-major order.
struct SparseConstant {
  std::size_t input;
  std::vector<std::int64_t> nonzeros;
};

struct NetworkOptions {
  /// For every step. With several steps, only those that take long are compiled.
  PlanPreference preference = {};

  /// Under JitMode::Default, start on built-in kernels and compile as einsum() does. Executing may
  /// then allocate on the host.
  bool compiles_in_background = false;

  PathSearch search = PathSearch::Auto;
  std::optional<Path> path = std::nullopt;  // in place of a search

  /// The most that required_workspace() may be.
  std::size_t memory_limit = kNoWorkspaceLimit;

  /// The slices to make at least, if the extents allow, so that a Share of them is worth having.
  std::uint64_t min_slices = 1;

  /// By input, whether to read its conjugate. Empty for none.
  std::vector<bool> conjugate = {};

  /// Cuts to make in any case, as those that come with a path. The memory limit may add more.
  std::vector<SlicedMode> sliced_modes = {};

  /// Whether several steps may run as one group.
  bool fuses = true;

  /// Multiplies the time that Auto and Thorough may take. At most 10^6.
  double effort = 1;
  SearchProgress search_progress = {};

  /// Without a memory limit, slice a network whose intermediates exceed the device's memory.
  bool fits_device = false;

  /// For a result beyond its type's range. It is the output times 2 to the power that run()
  /// returns.
  bool strips_exponent = false;

  /// On a GPU, such an input may cost only its non-zeros, and the rest of it is then not read.
  std::vector<SparseConstant> constants = {};
};

/// One of `count` parts of the slices. The outputs of all parts add up to the result.
struct Share {
  std::uint64_t index = 0;
  std::uint64_t count = 1;
};

/// Called on the caller's thread about ten times a second in a long run, and then at its end. To
/// stop the run, throw; the output is then partly written.
using Progress = std::function<void(std::uint64_t slices_done, std::uint64_t slices)>;

struct RunOptions {
  Progress progress = {};
  Share share = {};

  /// A file in which a sliced run saves its state. If it exists, the run goes on from there, and
  /// ends with the same bits. It is kept at the end.
  std::filesystem::path checkpoint = {};
  double checkpoint_seconds = 5;  // the least time between two saves
};

struct NetworkStep {
  std::string subscripts;
  Plan plan;
  bool is_group = false;
};

namespace detail {
struct NetworkState;
}

/// An expression made ready for one device and one layout of its tensors. Copies share it, and
/// threads may run it at once, each with its own workspace.
class EINLOOM_API NetworkPlan {
 public:
  /// The types may differ; all work is done in a precision that holds them all, the output's too.
  NetworkPlan(const Context& context, const Expression& expression,
              const std::vector<TensorDescriptor>& inputs, const TensorDescriptor& output,
              const NetworkOptions& options = {});

  /// Queues the work as Plan::execute() does. Only to report progress over many slices does it wait
  /// for the GPU, and never while the stream is being captured.
  void execute(std::span<const void* const> inputs, void* output, Workspace workspace = {},
               Stream stream = nullptr, const Progress& progress = {}, Share share = {}) const;

  /// As execute(). With a checkpoint or a stripped exponent it waits for the GPU, and allocates a
  /// few MB. Returns that exponent, or 0.
  std::int64_t run(std::span<const void* const> inputs, void* output, Workspace workspace,
                   Stream stream, const RunOptions& options) const;

  /// output = alpha * result + beta * output. What has the factor 0 is not read.
  void update(Scalar alpha, std::span<const void* const> inputs, Scalar beta, void* output,
              Workspace workspace = {}, Stream stream = nullptr,
              const Progress& progress = {}) const;

  std::size_t required_workspace() const;

  /// The part that intermediate results need. The rest only saves time: with this as the memory
  /// limit, a plan of the same path and sliced modes has no more slices.
  std::size_t intermediate_bytes() const;

  const Path& path() const;
  std::vector<SlicedMode> sliced_modes() const;  // the first changes fastest
  std::uint64_t slice_count() const;             // UINT64_MAX stands for any more

  /// A rough figure for all slices. A run of over 100 years is refused.
  double predicted_seconds() const;

  /// Over all slices. A multiplication and an addition count one each, complex ones too.
  double flops() const;

  /// The steps of one slice, with fused ones as one, and all of the above as lines of text. Both
  /// are for people to read.
  std::vector<NetworkStep> steps() const;
  std::string explain() const;

  /// The tree as an SVG picture, with the time, the memory and the kernel of its 48 longest steps.
  std::string picture() const;

 private:
  std::shared_ptr<const detail::NetworkState> state_;
};

/// A plan and its workspace. If the device has no room for that, the plan does with less, and
/// slices the work if it must.
EINLOOM_API std::pair<NetworkPlan, Buffer> plan_with_workspace(
    const Context& context, const Expression& expression,
    const std::vector<TensorDescriptor>& inputs, const TensorDescriptor& output,
    NetworkOptions options = {});

}  // namespace einloom
