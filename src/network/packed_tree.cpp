#include "network/packed_tree.hpp"

#include <bit>
#include <cmath>
#include <numeric>

namespace einloom::detail::network {
namespace {

constexpr int kLogUnit = 256;
constexpr std::array kPrimes = {2, 3, 5, 7, 11, 13};
constexpr std::array kLogarithms = {256, 406, 594, 719, 886, 947};

// Sums of costs stay finite below this.
constexpr int kMostLogarithm = 400 * kLogUnit;

// Square roots round alike everywhere.
const std::array<double, kLogUnit> kFractionalPowers = [] {
  double step = 2;
  for (int parts = 1; parts < kLogUnit; parts *= 2) {
    step = std::sqrt(step);
  }
  std::array<double, kLogUnit> powers{1};
  for (int i = 1; i < kLogUnit; ++i) {
    powers[i] = powers[i - 1] * step;
  }
  return powers;
}();

double power_of_two(int logarithm) {
  const auto bounded = static_cast<std::uint64_t>(std::min(logarithm, kMostLogarithm));
  return kFractionalPowers[bounded % kLogUnit] *
         std::bit_cast<double>((1023 + bounded / kLogUnit) << 52);
}

// As positions in kPrimes.
Indices smooth_factors(int64_t extent) {
  constexpr int64_t kLongestExact = 1 << 20;
  Indices factors;
  for (; extent > kLongestExact; extent = (extent + 1) / 2) {
    factors.push_back(0);
  }
  for (const std::size_t halvings = factors.size();; ++extent) {
    factors.resize(halvings);
    int64_t rest = extent;
    for (int i = 0; i < std::ssize(kPrimes); ++i) {
      for (; rest % kPrimes[i] == 0; rest /= kPrimes[i]) {
        factors.push_back(i);
      }
    }
    if (rest == 1) {
      return factors;
    }
  }
}

}  // namespace

ExtentFactors::ExtentFactors(const Tree& parts) : bits_(parts.network().indices.size()) {
  std::array<int, kPrimes.size()> next{};
  for (const int part : parts.free_nodes()) {
    for (const Leg& leg : parts[part].legs) {
      if (!bits_[leg.index].empty()) {
        continue;
      }
      for (const int prime : smooth_factors(static_cast<int64_t>(parts.extent(leg.index)))) {
        if (next[prime] % 64 == 0) {
          next[prime] = 64 * words();
          primes_.push_back(kPrimes[prime]);
          logarithms_.push_back(kLogarithms[prime]);
        }
        bits_[leg.index].push_back(next[prime]++);
      }
    }
  }
}

PackedTree::PackedTree(const ExtentFactors& factors, const Tree& parts, const Tree& whole)
    : factors_(&factors),
      objective_(whole.objective()),
      words_(factors.words()),
      leaves_(parts.free_nodes()),
      whole_(words_, ~Word{0}) {
  Indices numbers(whole.node_count());
  Indices members = leaves_;
  const Indices upward = whole.bottom_up();
  std::ranges::copy_if(upward, std::back_inserter(members),
                       [&](int node) { return node >= parts.node_count(); });
  nodes_.resize(members.size());
  legs_.resize(members.size() * words_);
  for (int node = 0; node < node_count(); ++node) {
    const Tree::Node& given = whole[members[node]];
    numbers[members[node]] = node;
    for (const Leg& leg : given.legs) {
      for (const int bit : factors.bits_of(leg.index)) {
        legs_[node * words_ + bit / 64] |= Word{1} << bit % 64;
      }
    }
    if (node >= leaf_count()) {
      nodes_[node].left = numbers[given.left];
      nodes_[node].right = numbers[given.right];
      nodes_[nodes_[node].left].parent = nodes_[nodes_[node].right].parent = node;
    }
  }
  measure();
}

double PackedTree::elements(int first, int second) const {
  int logarithm = 0;
  for (std::size_t i = 0; i < words_; ++i) {
    logarithm +=
        factors_->logarithms()[i] * std::popcount((legs(first)[i] | legs(second)[i]) & whole_[i]);
  }
  return power_of_two(logarithm);
}

double PackedTree::traffic_of(double elements) const {
  return objective_.per_element / 2 * std::max(elements - Objective::kCachedElements, 0.0);
}

// The fourth power of the excess.
double PackedTree::penalty(double live) const {
  if (live <= wall_) {
    return 1;
  }
  const double excess = std::min(live / wall_, 0x1p64);
  return excess * excess * (excess * excess);
}

void PackedTree::measure() {
  for (int node = 0; node < node_count(); ++node) {
    const double size = elements(node, node);
    nodes_[node].memory = node < leaf_count() || node == root() ? 0 : size;
    nodes_[node].traffic = traffic_of(size);
  }
  for (int node = leaf_count(); node < node_count(); ++node) {
    Node& own = nodes_[node];
    const Node& left = nodes_[own.left];
    const Node& right = nodes_[own.right];
    own.cost = 2 * elements(own.left, own.right) + left.traffic + right.traffic + own.traffic;
    own.live = left.memory + right.memory + own.memory;
  }
}

// ((kept, moved), uncle) may turn into ((kept, uncle), moved), where only the inner result changes.
void PackedTree::sweep(double coldness, Draws& draws) {
  const int* const logarithms = factors_->logarithms().data();
  const Word* const whole = whole_.data();
  const std::size_t words = words_;
  for (int node = leaf_count(); node < root(); ++node) {
    Node& inner = nodes_[node];
    Node& outer = nodes_[inner.parent];
    const int kept = (draws.bits() >> 63) == 0 ? inner.left : inner.right;
    const int moved = inner.left + inner.right - kept;
    const int uncle = outer.left + outer.right - node;
    const Word* const of_kept = &legs_[kept * words];
    const Word* const of_moved = &legs_[moved * words];
    const Word* const of_uncle = &legs_[uncle * words];
    const Word* const of_outer = &legs_[inner.parent * words];
    int inner_terms = 0;
    int inner_size = 0;
    int outer_terms = 0;
    for (std::size_t i = 0; i < words; ++i) {
      const Word joined = (of_kept[i] | of_uncle[i]) & whole[i];
      const Word needed = (of_moved[i] | of_outer[i]) & whole[i];
      inner_terms += logarithms[i] * std::popcount(joined);
      inner_size += logarithms[i] * std::popcount(joined & needed);
      outer_terms += logarithms[i] * std::popcount(needed);
    }
    const double size = power_of_two(inner_size);
    const double traffic = traffic_of(size);
    const double inner_cost =
        2 * power_of_two(inner_terms) + nodes_[kept].traffic + nodes_[uncle].traffic + traffic;
    const double outer_cost =
        2 * power_of_two(outer_terms) + traffic + nodes_[moved].traffic + outer.traffic;
    const double inner_live = nodes_[kept].memory + nodes_[uncle].memory + size;
    const double outer_live = size + nodes_[moved].memory + outer.memory;
    const double before = inner.cost * penalty(inner.live) + outer.cost * penalty(outer.live);
    const double after = inner_cost * penalty(inner_live) + outer_cost * penalty(outer_live);
    if (!draws.accepts(coldness, rough_log2(after / before))) {
      continue;
    }
    for (std::size_t i = 0; i < words; ++i) {
      legs_[node * words + i] = (of_kept[i] | of_uncle[i]) & (of_moved[i] | of_outer[i]);
    }
    inner = {kept, uncle, inner.parent, size, traffic, inner_cost, inner_live};
    outer.left = node;
    outer.right = moved;
    outer.cost = outer_cost;
    outer.live = outer_live;
    nodes_[uncle].parent = node;
    nodes_[moved].parent = inner.parent;
  }
}

void PackedTree::toggle_cut(int bit) {
  if (std::erase(cuts_, bit) == 0) {
    cuts_.push_back(bit);
  }
  whole_[bit / 64] ^= Word{1} << bit % 64;
  measure();
}

double PackedTree::slices() const {
  return power_of_two(std::accumulate(cuts_.begin(), cuts_.end(), 0, [&](int sum, int bit) {
    return sum + factors_->logarithms()[bit / 64];
  }));
}

double PackedTree::cost_of_slice() const {
  return std::accumulate(nodes_.begin() + leaf_count(), nodes_.end(), 0.0,
                         [](double sum, const Node& node) { return sum + node.cost; });
}

double PackedTree::most_live() const { return std::ranges::max(nodes_, {}, &Node::live).live; }

Indices PackedTree::bottom_up() const {
  Indices order = {root()};
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (const int child : {nodes_[order[i]].left, nodes_[order[i]].right}) {
      if (child >= leaf_count()) {
        order.push_back(child);
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

double PackedTree::peak() const {
  std::vector<double> peaks(nodes_.size());
  for (const int node : bottom_up()) {
    const auto [left, right] = std::pair(nodes_[node].left, nodes_[node].right);
    peaks[node] = std::max(nodes_[node].live,
                           std::min(std::max(peaks[left], nodes_[left].memory + peaks[right]),
                                    std::max(peaks[right], nodes_[right].memory + peaks[left])));
  }
  return peaks.back();
}

std::vector<double> PackedTree::pieces() const {
  std::vector<double> found(factors_->index_count(), 1);
  for (int index = 0; index < factors_->index_count(); ++index) {
    for (const int bit : factors_->bits_of(index)) {
      found[index] *= (whole_[bit / 64] >> bit % 64 & 1) == 0 ? factors_->prime_of(bit) : 1;
    }
  }
  return found;
}

void PackedTree::unpack_into(Tree& parts) const {
  Indices numbers = leaves_;
  numbers.resize(nodes_.size());
  for (const int node : bottom_up()) {
    numbers[node] = parts.join(numbers[nodes_[node].left], numbers[nodes_[node].right]);
  }
}

}  // namespace einloom::detail::network
