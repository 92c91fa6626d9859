// A tree whose legs are bits, so that a rotation is judged in a few dozen instructions.
#pragma once

#include <bit>
#include <limits>

#include "network/tree.hpp"

namespace einloom::detail::network {

// Linear between powers of two. Unlike std::log2, it is the same in every C library.
inline double rough_log2(double value) {
  return static_cast<double>(std::bit_cast<std::int64_t>(value)) * 0x1p-52 - 1023;
}

// Random numbers, in less time than the standard's generators take.
class Draws {
 public:
  explicit Draws(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() { return state_ = state_ * 6364136223846793005U + 1442695040888963407U; }
  double uniform() { return static_cast<double>(static_cast<int64_t>(bits() >> 11) + 1) * 0x1p-53; }

  // Metropolis's rule, for a loss in bits.
  bool accepts(double coldness, double loss) { return coldness * loss < -rough_log2(uniform()); }

 private:
  std::uint64_t state_;
};

// Each index as the prime factors of its extent, a bit for each. Cutting one divides the chunk by
// it. An extent with a large prime factor counts as the next one without.
class ExtentFactors {
 public:
  using Word = std::uint64_t;

  // Of the legs of the nodes that have no parent.
  explicit ExtentFactors(const Tree& parts);

  int words() const { return static_cast<int>(primes_.size()); }
  const Indices& bits_of(int index) const { return bits_[index]; }
  int index_count() const { return static_cast<int>(bits_.size()); }
  int prime_of(int bit) const { return primes_[bit / 64]; }
  const Indices& logarithms() const { return logarithms_; }  // by word, in 1/256 of a bit

 private:
  std::vector<Indices> bits_;
  Indices primes_;  // by word
  Indices logarithms_;
};

class PackedTree {
 public:
  using Word = ExtentFactors::Word;

  struct Node {
    int left = -1;
    int right = -1;
    int parent = -1;
    double memory = 0;   // its elements, if it is an intermediate
    double traffic = 0;  // the cost of writing it, or of reading it
    double cost = 0;
    double live = 0;  // the memory during its step
  };

  // The nodes of `parts` that have no parent are the leaves. `whole` completes it.
  PackedTree(const ExtentFactors& factors, const Tree& parts, const Tree& whole);

  const Node& operator[](int node) const { return nodes_[node]; }
  int leaf_count() const { return (node_count() + 1) / 2; }
  int node_count() const { return static_cast<int>(nodes_.size()); }
  int root() const { return node_count() - 1; }
  const ExtentFactors& factors() const { return *factors_; }
  std::span<const Word> legs(int node) const { return {&legs_[node * words_], words_}; }

  // A sweep avoids steps that need more elements than this.
  void set_wall(double elements) { wall_ = elements; }

  // Offers each node one rotation. That is judged by the ratio of the two steps' costs, so cheap
  // steps improve too: they become part of the costly ones' neighbourhood.
  void sweep(double coldness, Draws& draws);

  const Indices& cuts() const { return cuts_; }
  void toggle_cut(int bit);
  double slices() const;

  double cost_of_slice() const;
  double most_live() const;

  // With the results that wait for a later step, in the best order of the steps.
  double peak() const;

  void unpack_into(Tree& parts) const;

  // By index, the product of its factors that are cut.
  std::vector<double> pieces() const;

  template <class Visit>
  void for_each_uncut(int first, int second, Visit visit) const {
    for (std::size_t i = 0; i < words_; ++i) {
      for (Word rest = (legs(first)[i] | legs(second)[i]) & whole_[i]; rest != 0;
           rest &= rest - 1) {
        visit(static_cast<int>(64 * i) + std::countr_zero(rest));
      }
    }
  }

 private:
  double elements(int first, int second) const;
  double traffic_of(double elements) const;
  double penalty(double live) const;
  void measure();
  Indices bottom_up() const;

  const ExtentFactors* factors_;
  Objective objective_;
  std::size_t words_;
  std::vector<Node> nodes_;
  Indices leaves_;  // their nodes in the parts
  std::vector<Word> legs_;
  std::vector<Word> whole_;  // the bits that are not cut
  Indices cuts_;
  double wall_ = std::numeric_limits<double>::infinity();
};

}  // namespace einloom::detail::network
