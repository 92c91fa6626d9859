// What a family writes for one pass.
#pragma once

#include <ranges>
#include <string>
#include <vector>

#include "launch/program.hpp"
#include "planner/common/kernel_key.hpp"
#include "planner/common/request.hpp"
#include "problem/task.hpp"
#include "support/fail.hpp"

namespace einloom::detail {

struct ListedKernel {
  KernelCandidate description;
  KernelKey key;
};

void check_kernel_rank(int kernel_rank, std::size_t candidates);

struct Draft {
  std::vector<GpuStep> steps;
  std::string kernel;  // for people; empty if the pass is not worth a mention
  double predicted_seconds = 0;
  std::vector<ListedKernel> candidates;  // by rank, if the request lists them

  GpuStep& add_step(const Piece& pass, std::vector<Launch> launches);

  // Takes the candidate of the request's rank, and counts its time. `search` ranks candidates with
  // a given effort, and `list` makes a ListedKernel of one. A quick search finds only the first
  // rank, so the later ones are those of a thorough search that are no faster.
  template <class Search, class List>
  std::ranges::range_value_t<std::invoke_result_t<Search, Effort>> choose(const GpuRequest& request,
                                                                          Search search,
                                                                          List list) {
    auto ranked = search(request.effort());
    if (ranked.empty()) {
      fail(Status::NotSupported,
           "the operation is too large for a GPU: it needs 2^31 boxes or more");
    }
    if (request.effort() == Effort::Quick &&
        (request.kernel_rank != 0 || request.lists_candidates)) {
      ranked.resize(1);
      const KernelKey first = list(ranked[0]).key;
      for (auto& other : search(Effort::Thorough)) {
        if (other.predicted_seconds >= ranked[0].predicted_seconds && list(other).key != first) {
          ranked.push_back(std::move(other));
        }
      }
    }
    check_kernel_rank(request.kernel_rank, ranked.size());
    if (request.lists_candidates) {
      std::transform(ranked.begin(), ranked.end(), std::back_inserter(candidates), list);
    }
    predicted_seconds += ranked[request.kernel_rank].predicted_seconds;
    return std::move(ranked[request.kernel_rank]);
  }
};

// Of kernels that use no tensor cores.
std::string plain_arithmetic(const Problem& problem);

}  // namespace einloom::detail
