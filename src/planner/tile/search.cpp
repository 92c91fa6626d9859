#include "planner/tile/search.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <set>
#include <utility>

#include "planner/tile/cost_model.hpp"
#include "planner/tile/sides.hpp"
#include "planner/tile/sketch.hpp"
#include "support/fail.hpp"

namespace einloom::detail::tile {
namespace {

constexpr std::size_t kMaxCandidates = 256;
constexpr int64_t kShortestSplit = 256;
// A shape that sketches as this much slower than the best candidate so far is not worked out.
constexpr double kSketchMargin = 1.05;

struct Breadth {
  std::size_t variants;
  std::size_t tilings_per_side;
  std::size_t candidates_per_variant;
};

constexpr std::array<Breadth, 3> kBreadths = {{{4, 3, 1}, {128, 4, 2}, {SIZE_MAX, 8, 4}}};
constexpr Breadth kNarrowest = {1, 1, 1};

// The fastest few states of one candidate that is offered again and again.
class Shortlist {
 public:
  Shortlist(const Scope& scope, std::size_t room) : scope_(scope), room_(room) {}

  // The candidate has its variant, tilings, splits and accesses to the inputs.
  void complete(Candidate& candidate) {
    if (const std::pair sides(candidate.rows.get(), candidate.columns.get());
        std::exchange(sides_, sides) != sides) {
      candidate.output = output_access(scope_, candidate);
    }
    candidate.work_items = candidate.rows->tiles() * candidate.columns->tiles() *
                           total_extent(scope_.problem.batch) * candidate.splits;
    // A built-in kernel may leave room for fewer blocks than it was compiled for.
    candidate.blocks_per_sm = static_cast<int>(candidate.variant.shape.blocks_per_sm);
    while (!offer_residencies(candidate) && !scope_.jit && candidate.blocks_per_sm > 1) {
      --candidate.blocks_per_sm;
    }
  }

  std::vector<Candidate>& found() { return found_; }

 private:
  // False if nothing fits in shared memory.
  bool offer_residencies(Candidate& candidate) {
    bool fits = false;
    for (const std::optional<int> resident : {std::optional<int>(), {0}, {1}}) {
      candidate.resident = resident;
      fits = (size_grid(scope_, candidate) && offer_stagings(candidate)) || fits;
    }
    return fits;
  }

  // Tries a staging buffer of its own. If that leaves few stages it tries one that overlays them,
  // and with store warps a second one.
  bool offer_stagings(Candidate& candidate) {
    const bool fits = offer(candidate, 1, false);
    if (candidate.variant.shape.store_warps != 0) {
      offer(candidate, kMaxStagingBuffers, false);
      return fits;
    }
    if (fits && (candidate.shared.stages >= 4 || candidate.splits > 1)) {
      return true;
    }
    return offer(candidate, 1, true) || fits;
  }

  bool offer(Candidate& candidate, int staging_buffers, bool overlays_stages) {
    candidate.staging_buffers = staging_buffers;
    candidate.overlays_stages = overlays_stages;
    if (!fit_shared_memory(scope_.device, candidate)) {
      return false;
    }
    candidate.predicted_seconds = predict_seconds(scope_, candidate);
    keep(candidate);
    return true;
  }

  void keep(const Candidate& candidate) {
    const auto faster = std::count_if(found_.begin(), found_.end(), [&](const Candidate& other) {
      return other.predicted_seconds <= candidate.predicted_seconds;
    });
    if (static_cast<std::size_t>(faster) < room_) {
      found_.resize(std::min(found_.size(), room_ - 1));
      found_.insert(found_.begin() + faster, candidate);
    }
  }

  const Scope& scope_;
  std::size_t room_;
  std::pair<const Tiling*, const Tiling*> sides_;  // of the last candidate
  std::vector<Candidate> found_;
};

void choose_input_access(const Scope& scope, int which, Candidate& candidate) {
  const TileShape& shape = candidate.variant.shape;
  candidate.inputs[which] =
      input_access(scope, candidate.variant.engine, candidate.input(which), candidate.side(which),
                   static_cast<int>(which == 0 ? shape.rows() : shape.columns()), *candidate.depth);
}

// Candidates that differ only in their warps or buffers time alike, and would crowd the others out
// of the few ranks that autotuning tries.
std::vector<Candidate> without_near_twins(std::vector<Candidate> ranked) {
  std::set<std::array<int, 8>> seen;
  std::erase_if(ranked, [&](const Candidate& candidate) {
    return !seen.insert({candidate.row_input, candidate.rows->inner.box, candidate.rows->outer.box,
                         candidate.columns->inner.box, candidate.columns->outer.box,
                         static_cast<int>(candidate.variant.engine), candidate.blocks_per_sm,
                         candidate.overlays_stages ? 1 : 0})
                .second;
  });
  return ranked;
}

struct Option {
  TileVariant variant;
  Tensor row_input;
  double predicted_seconds;
};

template <class Function>
void for_each_variant(const Scope& scope, bool jit, Function function) {
  for (const Tensor row_input : {kA, kB}) {
    for (const TileVariant& variant : tile_variants(scope.problem, scope.device, row_input, jit)) {
      function(variant, row_input);
    }
  }
}

class Search {
 public:
  Search(const Scope& scope, const SummationOrder& order, Effort effort, const Breadth& breadth)
      : scope_(scope),
        order_(order),
        effort_(effort),
        breadth_(breadth),
        sides_{{{scope.problem, kA}, {scope.problem, kB}}} {}

  // The variant's few fastest combinations of tilings.
  std::vector<Candidate> candidates(const TileVariant& variant, Tensor row_input) {
    // The largest Hopper tiles have no registers left for a depth over two axes.
    if (variant.engine == Engine::Wgmma && order_.fixes_depth() &&
        variant.shape.fragments_m * variant.shape.fragments_n > 32) {
      return {};
    }
    Candidate candidate{};
    candidate.variant = variant;
    candidate.row_input = row_input;
    candidate.splits = order_.splits;
    candidate.adds_atomically = order_.adds_atomically;
    const Choices choices = {
        &depths(variant.engine, row_input),
        &tilings(variant.engine, row_input, variant.shape.rows()),
        &tilings(variant.engine, other_input(row_input), variant.shape.columns())};
    Shortlist shortlist(scope_, breadth_.candidates_per_variant);
    if (effort_ == Effort::Quick) {
      descend(choices, candidate, shortlist);
    } else {
      try_all(choices, candidate, shortlist);
    }
    return std::move(shortlist.found());
  }

 private:
  using Tilings = std::vector<SharedTiling>;
  using Choices = std::array<const Tilings*, 3>;  // of the depth, the rows and the columns

  void set_depth(const SharedTiling& depth, Candidate& candidate) const {
    candidate.depth = depth;
    candidate.steps_per_split =
        order_.splits > 1 ? order_.split_length / depth->positions() : depth->tiles();
  }

  void try_all(const Choices& choices, Candidate& candidate, Shortlist& shortlist) const {
    for (const SharedTiling& depth : *choices[0]) {
      set_depth(depth, candidate);
      for (const SharedTiling& rows : *choices[1]) {
        candidate.rows = rows;
        choose_input_access(scope_, 0, candidate);
        for (const SharedTiling& columns : *choices[2]) {
          candidate.columns = columns;
          choose_input_access(scope_, 1, candidate);
          shortlist.complete(candidate);
        }
      }
    }
  }

  // Varies one tiling at a time, and keeps the best of each.
  void descend(const Choices& choices, Candidate& candidate, Shortlist& shortlist) const {
    std::array<std::size_t, 3> best = {};
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t varied = 0; varied < best.size(); ++varied) {
      std::array<std::size_t, 3> trial = best;
      for (trial[varied] = varied == 0 ? 0 : 1; trial[varied] < choices[varied]->size();
           ++trial[varied]) {
        set_depth((*choices[0])[trial[0]], candidate);
        candidate.rows = (*choices[1])[trial[1]];
        candidate.columns = (*choices[2])[trial[2]];
        choose_input_access(scope_, 0, candidate);
        choose_input_access(scope_, 1, candidate);
        shortlist.complete(candidate);
        if (!shortlist.found().empty() && shortlist.found()[0].predicted_seconds < least) {
          least = shortlist.found()[0].predicted_seconds;
          best = trial;
        }
      }
    }
  }

  template <class Make>
  const Tilings& remembered(Engine engine, Tensor tensor, unsigned size, Make make) {
    const auto known = std::find_if(known_.begin(), known_.end(), [&](const Known& entry) {
      return entry.engine == engine && entry.tensor == tensor && entry.size == size;
    });
    return (known != known_.end() ? *known
                                  : known_.emplace_back(Known{engine, tensor, size, make()}))
        .tilings;
  }

  const Tilings& tilings(Engine engine, Tensor input, unsigned capacity) {
    return remembered(engine, input, capacity, [&] {
      Tilings all = sides_[input].tilings(static_cast<int>(capacity), breadth_.tilings_per_side);
      const Tilings cut =
          sides_[input].cut_tilings(static_cast<int>(capacity), engine == Engine::Wgmma);
      all.insert(all.end(), cut.begin(), cut.end());
      return all;
    });
  }

  // The row input is never the narrower one, so the depths do not depend on which it is.
  const Tilings& depths(Engine engine, Tensor row_input) {
    int unit = 4;
    if (engine == Engine::Wgmma) {
      unit = kernels::kSwizzleWidth;
    } else if (engine == Engine::HalfMma) {
      unit = 16;
    }
    return remembered(engine, kD, unit, [&] {
      return depth_tilings(order_, scope_.problem.bytes_per_element(row_input), unit);
    });
  }

  // The tilings of an input's side by capacity, or under D those of the depth by unit.
  struct Known {
    Engine engine;
    Tensor tensor;
    unsigned size;
    Tilings tilings;
  };

  const Scope& scope_;
  const SummationOrder& order_;
  Effort effort_;
  Breadth breadth_;
  std::array<FreeSide, 2> sides_;
  std::deque<Known> known_;
};

std::vector<Candidate> search_variants(const Scope& scope, const SummationOrder& order,
                                       Effort effort, const Breadth& breadth) {
  // The kernels count a split's steps in 32 bits, and the shallowest step takes 4 positions.
  if (order.length() / order.splits >= int64_t{1} << 33) {
    fail(Status::NotSupported, "the sum has ", order.length(),
         " terms; from 2^33 on, a GPU plan needs the workspace to split it");
  }
  const Sketch sketch(scope);
  std::vector<Option> options;
  options.reserve(32);
  for_each_variant(scope, scope.jit, [&](const TileVariant& variant, Tensor row_input) {
    if (variant.shape.store_warps != 0 && order.splits > 1) {
      return;
    }
    options.push_back(
        {variant, row_input, sketch.seconds(variant, row_input, order.length(), order.splits)});
  });
  Search search(scope, order, effort, breadth);
  std::vector<Candidate> all;
  std::size_t variants = 0;
  double least = std::numeric_limits<double>::infinity();
  for (const Option& option : fastest_first(std::move(options))) {
    if (variants == breadth.variants ||
        (effort == Effort::Quick && option.predicted_seconds > kSketchMargin * least)) {
      break;
    }
    std::vector<Candidate> found = search.candidates(option.variant, option.row_input);
    variants += found.empty() ? 0 : 1;
    for (Candidate& candidate : found) {
      least = std::min(least, candidate.predicted_seconds);
      all.push_back(std::move(candidate));
    }
  }
  if (all.empty()) {
    fail(Status::NotSupported, "no kernel fits in ", scope.device.shared_bytes_per_sm,
         " bytes of shared memory");
  }
  all = fastest_first(std::move(all), kMaxCandidates);
  return effort == Effort::Thorough ? without_near_twins(std::move(all)) : all;
}

}  // namespace

// Each built-in shape proposes the split counts that fill the device in whole waves. JIT kernels
// come in those shapes too, so one order suits both.
SummationOrder choose_summation_order(const Scope& scope, std::size_t workspace_limit) {
  const Problem& problem = scope.problem;
  SummationOrder unsplit = unsplit_order(problem);
  constexpr int64_t kOutputsThatFillAnSm = int64_t{2} * 128 * 128;
  if (problem.formula.is_chained || unsplit.length() < 2 * kShortestSplit ||
      problem.output_count() > kOutputsThatFillAnSm * scope.device.sm_count) {
    return unsplit;
  }
  const std::size_t affordable =
      workspace_limit / (workspace_bytes(problem, scope.arithmetic, 2) / 2);
  const auto most_splits =
      static_cast<int64_t>(std::min<std::size_t>(unsplit.length() / kShortestSplit, affordable));
  if (most_splits < 2) {
    return unsplit;
  }
  const Scope specialized = scope.with_jit(true);
  const Sketch sketch(specialized);
  int64_t best_splits = 1;
  double least = std::numeric_limits<double>::infinity();
  for_each_variant(scope, false, [&](const TileVariant& variant, Tensor row_input) {
    const TileShape& shape = variant.shape;
    if (shape.store_warps != 0) {
      return;
    }
    const int64_t tiles =
        ceil_div(total_extent(problem.free_modes(row_input)), shape.rows()) *
        ceil_div(total_extent(problem.free_modes(other_input(row_input))), shape.columns()) *
        total_extent(problem.batch);
    int64_t tried = 0;
    for (const int waves : {0, 1, 2}) {
      const int64_t splits = std::clamp<int64_t>(
          int64_t{waves} * scope.device.sm_count * shape.blocks_per_sm / tiles, 1, most_splits);
      if (std::exchange(tried, splits) == splits) {
        continue;
      }
      const double seconds = sketch.seconds(variant, row_input, unsplit.length(), splits);
      if (seconds < least) {
        least = seconds;
        best_splits = splits;
      }
    }
  });
  return unsplit.split(best_splits);
}

std::vector<SummationOrder> other_orders(const SummationOrder& order, int64_t most_buffered,
                                         bool atomics) {
  std::vector<SummationOrder> orders;
  const int64_t most = std::max<int64_t>(order.length() / kShortestSplit, 1);
  const auto add = [&](int64_t count, bool atomic) {
    SummationOrder other = order.split(std::clamp<int64_t>(count, 1, most));
    other.adds_atomically = atomic && other.splits > 1;
    const auto is_same = [&](const SummationOrder& known) {
      return known.splits == other.splits && known.adds_atomically == other.adds_atomically;
    };
    if ((atomic ? atomics : other.splits <= most_buffered) && !is_same(order) &&
        std::none_of(orders.begin(), orders.end(), is_same)) {
      orders.push_back(std::move(other));
    }
  };
  for (const int64_t count : {order.splits, 2 * order.splits, order.splits / 2}) {
    add(count, true);
    add(count, false);
  }
  return orders;
}

std::size_t workspace_bytes(const Problem& problem, const Arithmetic& arithmetic, int64_t splits) {
  return splits > 1 ? splits * problem.output_count() * element_bytes(arithmetic.sum_type) : 0;
}

std::vector<Candidate> rank_candidates(const Scope& scope, const SummationOrder& order,
                                       Effort effort) {
  return search_variants(scope, order, effort, kBreadths[static_cast<int>(effort)]);
}

Candidate likely_candidate(const Scope& scope, const SummationOrder& order) {
  return search_variants(scope, order, Effort::Quick, kNarrowest)[0];
}

std::optional<Candidate> realigned(const Scope& scope, Candidate candidate) {
  choose_input_access(scope, 0, candidate);
  choose_input_access(scope, 1, candidate);
  Shortlist shortlist(scope, 1);
  shortlist.complete(candidate);
  return shortlist.found().empty() ? std::nullopt : std::optional(shortlist.found()[0]);
}

}  // namespace einloom::detail::tile
