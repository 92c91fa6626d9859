#include "network/passes.hpp"

#include <algorithm>
#include <cmath>

#include "network/schedule.hpp"

namespace einloom::detail::network {
namespace {

// What has been applied so far, and the box of the present pass.
struct Position {
  Indices holders;  // by index, the small operands that are still to come
  std::vector<char> is_open;
  std::vector<char> is_in_box;
  std::vector<char> is_applied;
  double box = 1;
  double shared_run = 1;  // the part of the box that the pass before had too
  Indices pass = {};
};

class PassPlanner {
 public:
  PassPlanner(const Network& network, int large, const PassRules& rules)
      : network_(network),
        rules_(rules),
        large_(large),
        users_(network.indices.size()),
        was_in_box_(network.indices.size()) {
    for (int input = 0; input < std::ssize(network.inputs); ++input) {
      Indices& own = indices_.emplace_back();
      for (const int index : network.inputs[input]) {
        if (index != kNoIndex && extent(index) > 1 && !contains(own, index)) {
          own.push_back(index);
          if (input != large) {
            users_[index].push_back(input);
          }
        }
      }
    }
  }

  std::optional<Pairs> run(const Indices& layout) {
    const std::vector<char> none(users_.size());
    Position now{{}, none, none, std::vector<char>(indices_.size())};
    for (const Indices& users : users_) {
      now.holders.push_back(static_cast<int>(users.size()));
    }
    now.is_applied[large_] = 1;
    for (const int index : indices_[large_]) {
      now.is_open[index] = 1;
    }
    double run = 1;
    for (auto index = layout.rbegin(); index != layout.rend() && run < rules_.run_elements;
         ++index) {
      was_in_box_[*index] = 1;
      run *= extent(*index);
    }
    int state = large_;
    while (pairs_.size() + 1 < indices_.size()) {
      while (extend(now)) {
      }
      if (now.pass.empty()) {
        return std::nullopt;
      }
      for (const Cluster& cluster : clusters_of(now.pass)) {
        state = join(state, cluster.operand);
      }
      was_in_box_ = std::exchange(now.is_in_box, none);
      now.box = now.shared_run = 1;
      now.pass.clear();
    }
    return pairs_;
  }

 private:
  // Small operands that are multiplied before they are applied.
  struct Cluster {
    int operand;
    Indices indices;
    double terms;
  };

  double extent(int index) const { return static_cast<double>(network_.indices[index].extent); }

  int join(int left, int right) {
    pairs_.emplace_back(std::minmax(left, right));
    return static_cast<int>(indices_.size() + pairs_.size()) - 1;
  }

  bool stays(const Position& now, int index) const {
    return network_.indices[index].in_output || now.holders[index] > 1;
  }

  // By how much the box grows; 0 if the tensor itself would.
  double growth(const Position& now, int input) const {
    double change = 1;
    double factor = 1;
    for (const int index : indices_[input]) {
      const bool is_open = now.is_open[index] != 0;
      change *= is_open == stays(now, index) ? 1 : (is_open ? 1 / extent(index) : extent(index));
      factor *= is_open && now.is_in_box[index] == 0 ? extent(index) : 1;
    }
    return change > 1.001 ? 0 : factor;
  }

  void apply(Position& now, int input) const {
    for (const int index : indices_[input]) {
      const bool was_open = now.is_open[index] != 0;
      if (was_open && now.is_in_box[index] == 0) {
        now.box *= extent(index);
        now.shared_run *= was_in_box_[index] != 0 ? extent(index) : 1;
      }
      now.is_in_box[index] = now.is_open[index] = stays(now, index) ? 1 : 0;
      --now.holders[index];
    }
    now.is_applied[input] = 1;
    now.pass.push_back(input);
  }

  // The operand, and then all that need no larger box.
  void apply_with_followers(Position& now, int input) const {
    apply(now, input);
    for (std::size_t done = now.pass.size() - 1; done < now.pass.size(); ++done) {
      for (const int index : indices_[now.pass[done]]) {
        for (const int next : users_[index]) {
          if (now.is_applied[next] == 0 && growth(now, next) == 1) {
            apply(now, next);
          }
        }
      }
    }
  }

  double room_taken(const Position& now) const {
    return now.box * std::max(1.0, rules_.run_elements / now.shared_run);
  }

  // Adds the operand that brings the most with it for the room that it takes. False if none fits.
  bool extend(Position& now) const {
    std::optional<Position> best;
    double best_price = 0;
    for (int input = 0; input < std::ssize(indices_); ++input) {
      if (now.is_applied[input] != 0 || growth(now, input) == 0) {
        continue;
      }
      Position next = now;
      apply_with_followers(next, input);
      // Halvings of the room that is left, for each operand.
      const double price = std::logb(room_taken(next) / room_taken(now)) + 0.25;
      const double each = price / static_cast<double>(next.pass.size() - now.pass.size());
      if (room_taken(next) <= rules_.box_elements && (!best || each < best_price)) {
        best = std::move(next);
        best_price = each;
      }
    }
    now = best.value_or(now);
    return best.has_value();
  }

  // An operand joins the latest cluster that it cannot be moved ahead of, or any later one.
  std::vector<Cluster> clusters_of(const Indices& pass) {
    std::vector<Cluster> clusters;
    for (const int input : pass) {
      const Indices& own = indices_[input];
      const auto terms_with = [&](const Cluster& cluster) {
        double elements = 1;
        for (const int index : own) {
          elements *= contains(cluster.indices, index) ? 1 / extent(index) : extent(index);
        }
        return cluster.terms * std::sqrt(elements);
      };
      Cluster* host = nullptr;
      for (auto cluster = clusters.rbegin(); cluster != clusters.rend(); ++cluster) {
        const bool depends =
            std::ranges::any_of(own, [&](int index) { return contains(cluster->indices, index); });
        if (terms_with(*cluster) <= std::max(rules_.most_terms, cluster->terms) + 0.01 &&
            (host == nullptr || depends)) {
          host = &*cluster;
        }
        if (depends) {
          break;
        }
      }
      if (host == nullptr) {
        clusters.push_back({input, own, terms_with({input, {}, 1})});
        continue;
      }
      host->terms = terms_with(*host);
      host->operand = join(host->operand, input);
      host->indices.insert(host->indices.end(), own.begin(), own.end());
    }
    return clusters;
  }

  const Network& network_;
  const PassRules& rules_;
  int large_;
  std::vector<Indices> indices_;  // by input
  std::vector<Indices> users_;    // by index
  std::vector<char> was_in_box_;
  Pairs pairs_;
};

}  // namespace

std::optional<Pairs> pairs_in_passes(const Network& network, int large, const Indices& layout,
                                     const PassRules& rules) {
  return PassPlanner(network, large, rules).run(layout);
}

}  // namespace einloom::detail::network
