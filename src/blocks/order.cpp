#include "blocks/order.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <queue>
#include <unordered_set>

#include "network/path.hpp"
#include "problem/types.hpp"
#include "support/interruption.hpp"

namespace einloom::detail::blocks {
namespace {

// In multiply-adds: what a GPU does in the time that it moves an element, or starts on a pair.
constexpr double kCostOfElement = 64;
constexpr double kCostOfPair = 30'000;

// A search counts the blocks and pairs that it handles, and never reads a clock, so that its result
// repeats. It may handle more if the contraction is long.
constexpr double kLeastEffort = 50'000;
constexpr double kEffortPerInputBlock = 200;
constexpr double kEffortPerCost = 1e-6;
constexpr double kEffortOfVisit = 30;

// An input, or a step's result. Parts come after those that they are made of.
struct Part {
  sparse::SharedView view;
  std::vector<int> holders;  // by mode, how many of the inputs within it have the label
  std::optional<OrderedStep> made_by = std::nullopt;
};

class Parts {
 public:
  explicit Parts(const Statement& statement) : statement_(statement) {
    for (const sparse::SharedView& view : statement.views) {
      parts_.push_back({view, std::vector<int>(view->rank(), 1)});
      for (const std::int32_t label : view->labels) {
        ++all_holders_[label];
      }
    }
    for (const std::int32_t label : statement.target.labels) {
      ++all_holders_[label];
    }
  }

  const sparse::View& view(int part) const { return *parts_[part].view; }

  // Sums the modes that no other tensor has.
  int reduced(int input) {
    const Labels kept = kept_labels(input, kNoValue);
    return kept.size() == view(input).rank() ? input : add(input, kNoValue, false);
  }

  int add(int a, int b, bool is_last) {
    const sparse::Target target =
        is_last ? statement_.target : sparse::Target{statement_.target.type, kept_labels(a, b)};
    sparse::Step step = b == kNoValue ? sum_of(parts_[a].view, target)
                                      : product_of(parts_[a].view, parts_[b].view, target);
    Part part{step.d, {}};
    for (const std::int32_t label : target.labels) {
      part.holders.push_back(holders(a, label) + holders(b, label));
    }
    part.made_by = OrderedStep{std::move(step), a, b};
    parts_.push_back(std::move(part));
    return static_cast<int>(parts_.size()) - 1;
  }

  // The steps that the last part needs.
  Order finish() && {
    std::vector<int> values(parts_.size(), kNoValue);
    values.back() = 0;
    for (std::size_t part = parts_.size(); part-- > 0;) {
      if (const auto& step = parts_[part].made_by; step && values[part] != kNoValue) {
        values[step->a] = values[step->b == kNoValue ? step->a : step->b] = 0;
      }
    }
    Order order;
    std::vector<int> list(statement_.views.size());
    std::iota(list.begin(), list.end(), 0);
    std::copy(list.begin(), list.end(), values.begin());
    for (std::size_t part = list.size(); part < parts_.size(); ++part) {
      if (values[part] == kNoValue) {
        continue;
      }
      values[part] = static_cast<int>(statement_.views.size() + order.steps.size());
      OrderedStep& step = order.steps.emplace_back(std::move(*parts_[part].made_by));
      const auto position = [&](int value) {
        return static_cast<int>(std::find(list.begin(), list.end(), value) - list.begin());
      };
      step.a = values[step.a];
      if (step.b == kNoValue) {
        list[position(step.a)] = values[part];
        continue;
      }
      step.b = values[step.b];
      order.path.push_back({std::min(position(step.a), position(step.b)),
                            std::max(position(step.a), position(step.b))});
      std::erase_if(list, [&](int value) { return value == step.a || value == step.b; });
      list.push_back(values[part]);
    }
    if (order.path.empty()) {
      order.path = {{0}};
    }
    return order;
  }

 private:
  int holders(int part, std::int32_t label) const {
    const int mode = part == kNoValue ? sparse::kAbsent : view(part).mode_of(label);
    return mode == sparse::kAbsent ? 0 : parts_[part].holders[mode];
  }

  // The larger operand's modes come last, so that its long runs stay contiguous.
  Labels kept_labels(int a, int b) const {
    const bool is_larger = b != kNoValue && view(b).element_count > view(a).element_count;
    const int larger = is_larger ? b : a;
    const int smaller = is_larger ? a : b;
    Labels labels = smaller == kNoValue ? Labels{} : view(smaller).labels;
    std::erase_if(labels, [&](std::int32_t label) { return view(larger).has(label); });
    labels.insert(labels.end(), view(larger).labels.begin(), view(larger).labels.end());
    std::erase_if(labels, [&](std::int32_t label) {
      return holders(a, label) + holders(b, label) == all_holders_.at(label);
    });
    return labels;
  }

  const Statement& statement_;
  std::map<std::int32_t, int> all_holders_;  // the result counts too
  std::vector<Part> parts_;
};

// Dijkstra's method over sets of inputs: the cheapest set that is not built yet is built next, so
// no pattern is ever made that costs more than the whole.
class Search {
 public:
  Search(Parts& parts, const Statement& statement, std::size_t memory_limit)
      : parts_(parts),
        all_(~std::uint64_t{0} >> (64 - statement.views.size())),
        most_elements_(static_cast<double>(memory_limit) / element_bytes(statement.target.type)) {}

  // False if it has given up.
  bool run(const std::vector<int>& leaves) {
    for (const int leaf : leaves) {
      allowed_ += kEffortPerInputBlock * parts_.view(leaf).count();
    }
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      settle({std::uint64_t{1} << i, leaves[i], 0});
    }
    for (; !offers_.empty(); poll_watch()) {
      const Offer offer = offers_.top();
      offers_.pop();
      const std::uint64_t inputs = built_[offer.a].inputs | built_[offer.b].inputs;
      if (!seen_.insert(inputs).second) {
        continue;
      }
      effort_ += offer.pairs;
      if (inputs != all_ && effort_ > allowed_ + kEffortPerCost * offer.cost) {
        return false;
      }
      const int part = parts_.add(built_[offer.a].part, built_[offer.b].part, inputs == all_);
      if (inputs == all_) {
        return true;
      }
      if (parts_.view(part).element_count <= most_elements_) {
        settle({inputs, part, offer.cost + kCostOfElement * parts_.view(part).element_count});
      }
    }
    return false;
  }

 private:
  struct Built {
    std::uint64_t inputs;
    int part;
    double cost;
  };

  struct Offer {
    double cost;  // without writing the result, whose size is not known yet
    double pairs;
    std::size_t a;
    std::size_t b;

    bool operator<(const Offer& other) const {
      return std::tuple(cost, a, b) > std::tuple(other.cost, other.a, other.b);
    }
  };

  void settle(const Built& fresh) {
    const sparse::View& own = parts_.view(fresh.part);
    for (std::size_t i = 0; i < built_.size(); ++i) {
      const Built& known = built_[i];
      const sparse::View& other = parts_.view(known.part);
      const std::uint64_t both = known.inputs | fresh.inputs;
      effort_ += 0.1;
      if ((known.inputs & fresh.inputs) != 0 || seen_.contains(both) ||
          !(both == all_ || own.rank() == 0 || other.rank() == 0 ||
            std::any_of(own.labels.begin(), own.labels.end(),
                        [&](std::int32_t label) { return other.has(label); }))) {
        continue;
      }
      effort_ += kEffortOfVisit + (own.count() + other.count()) / 4.0;
      const sparse::ProductSize size = size_of_product(other, own);
      offers_.push({known.cost + fresh.cost + size.multiply_adds + kCostOfPair * size.pairs +
                        kCostOfElement * (own.element_count + other.element_count),
                    size.pairs, i, built_.size()});
    }
    built_.push_back(fresh);
  }

  Parts& parts_;
  std::uint64_t all_;
  double most_elements_;
  double effort_ = 0;
  double allowed_ = kLeastEffort;
  std::vector<Built> built_;
  std::unordered_set<std::uint64_t> seen_;
  std::priority_queue<Offer> offers_;
};

// As if each mode had only the elements that an average block meets.
network::Pairs dense_order(const Statement& statement, const std::optional<Path>& path) {
  std::vector<Labels> labels;
  std::vector<TensorDescriptor> tensors;
  for (const sparse::SharedView& view : statement.views) {
    std::vector<int64_t> extents;
    for (const std::vector<int64_t>& own : view->sections) {
      const double squares = std::inner_product(own.begin(), own.end(), own.begin(), 1.0);
      extents.push_back(static_cast<int64_t>(std::sqrt(squares)));
    }
    labels.push_back(view->labels);
    tensors.emplace_back(DataType::F16, extents, std::vector<int64_t>(extents.size()));
  }
  const network::Network dense(Expression(labels, statement.target.labels), tensors);
  return pairs_of(dense, path ? *path : search_order(dense, {}).path);
}

}  // namespace

Order find_order(const Statement& statement, const BlockOptions& options) {
  Parts parts(statement);
  const std::size_t count = statement.views.size();
  std::vector<int> values;
  for (std::size_t input = 0; input < count; ++input) {
    values.push_back(count == 1 ? parts.add(0, kNoValue, true)
                                : parts.reduced(static_cast<int>(input)));
  }
  if (count <= 2 && !options.path) {
    if (count == 2) {
      parts.add(values[0], values[1], true);
    }
  } else if (options.path || count > 64 ||
             !Search(parts, statement, options.memory_limit).run(values)) {
    for (const auto& [a, b] : dense_order(statement, options.path)) {
      values.push_back(parts.add(values[a], values[b], values.size() == 2 * count - 2));
    }
  }
  return std::move(parts).finish();
}

}  // namespace einloom::detail::blocks
