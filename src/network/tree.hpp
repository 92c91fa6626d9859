// A contraction order as a binary tree over the inputs, with the cost of each node.
#pragma once

#include "einloom/network.hpp"
#include "network/network.hpp"
#include "support/small_vector.hpp"

namespace einloom::detail::network {

struct Leg {
  int index;
  int holders;  // among the node's inputs
};

// What a search minimizes.
struct Objective {
  // Multiplications and additions that take as long as writing and reading one element of a result
  // that is too large for the cache.
  double per_element = 0;
  static constexpr double kCachedElements = 1 << 20;

  // `summed` is the number of terms in each of the result's `size` elements.
  double cost(double size, double summed) const {
    return size * summed * (summed > 1.5 ? 2 : 1) +
           (size > kCachedElements ? per_element * (size - kCachedElements) : 0);
  }
};

// The first nodes are the inputs, without the modes that they alone have. Modes of extent 1 and 0
// are left out.
class Tree {
 public:
  struct Node {
    int left = -1;
    int right = -1;
    int parent = -1;
    double size = 1;
    double summed = 1;
    double cost = 0;
    SmallVector<Leg, 12> legs;  // by ascending index
  };

  Tree(const Network& network, Objective objective);

  const Node& operator[](int node) const { return nodes_[node]; }
  int node_count() const { return static_cast<int>(nodes_.size()); }
  int input_count() const { return static_cast<int>(network_->inputs.size()); }
  const Network& network() const { return *network_; }
  const Objective& objective() const { return objective_; }
  double cost() const;

  // Whether something outside these holders has the index too.
  bool is_open(const Leg& leg) const {
    const Index& index = network_->indices[leg.index];
    return index.in_output || leg.holders < index.holders;
  }
  double extent(int index) const { return static_cast<double>(network_->indices[index].extent); }

  // The size of the result of two nodes, and the terms in each of its elements.
  std::pair<double, double> measure(int left, int right) const;

  // Makes `node`, or a new node, the parent of two others, and returns it.
  int join(int left, int right, int node = -1);

  // Those that have no parent.
  Indices free_nodes() const;

  // Of a whole tree: the nodes that are no inputs, each after its children.
  Indices bottom_up() const;

  // Of a whole tree: the most elements of intermediates that exist at once.
  double peak() const { return peaks()[free_nodes()[0]]; }

  // Of a whole tree, in an order that keeps few large results at a time.
  Path path() const;

 private:
  double kept(int node) const {
    return node < input_count() || nodes_[node].parent < 0 ? 0 : nodes_[node].size;
  }
  std::vector<double> peaks() const;  // by node

  template <class Visit>
  void for_each_leg(int left, int right, Visit visit) const;

  const Network* network_;
  Objective objective_;
  std::vector<Node> nodes_;
};

// Turns pairs of operands, which are numbered as they come into being, into a path.
Path path_of(int inputs, const std::vector<std::pair<int, int>>& pairs);

}  // namespace einloom::detail::network
