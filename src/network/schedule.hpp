// The steps that evaluate a network, and the values that pass between them.
#pragma once

#include <algorithm>
#include <optional>

#include "network/path.hpp"
#include "problem/group.hpp"

namespace einloom::detail::network {

struct Value {
  // Each once, and only those that matter: none of extent 1. In memory, the first is outermost.
  Indices indices;
  DataType type;
  std::size_t offset = 0;  // of an intermediate, in the workspace

  // An intermediate that is an integer input in a floating type. It has no memory along the indices
  // that the input is broadcast along.
  bool is_converted = false;
  Indices broadcast = {};

  std::shared_ptr<const Nonzeros> nonzeros = nullptr;  // of an input that is a sparse constant
};

struct Step {
  int a;
  std::optional<int> b;  // without it, the step converts or sums `a`
  int d;
  bool is_inner = false;  // it is fused with the next step, and `d` takes no memory
  // It runs again when this cut, or a later one, moves to another chunk.
  int follows = 0;
  bool ends_group = false;  // which may be this step alone, if it has a sparse constant
};

// Of a step that follows no cut.
constexpr int kOnce = std::numeric_limits<int>::max();

// An index that is cut into chunks. A *portion*, which users call a slice, has one chunk of each
// cut.
struct Cut {
  int index;
  int64_t chunk;
  int64_t count;
};

struct StepRules {
  // An input may sum the modes that it alone has in a step of its own.
  bool sums_early;
  // All steps work in FP32 at least, on converted copies of narrower inputs.
  bool widens;
  // A step may sum integers into a floating type.
  bool sums_integers;
};

struct Schedule {
  const Network* network;
  std::vector<Value> values;  // the inputs, the output, and then the intermediates
  std::vector<Step> steps;
  std::vector<int64_t> chunks;   // by index, its extent in a portion
  std::vector<bool> is_blocked;  // by index: a channel block forbids cutting or dropping it

  // The portions of a sum are added up in this value. Unless that is the output, one more step
  // converts it when they are all in.
  int sum;
  bool has_portions = false;
  // The cut indices in their order. While it is empty, that is ascending.
  Indices order_of_cuts;
  // By index, the longest chunk that the caller allows.
  std::vector<int64_t> longest_chunks;

  Schedule(const Network& of, const Pairs& pairs, const std::vector<TensorDescriptor>& inputs,
           const TensorDescriptor& output_tensor, StepRules rules);

  int output() const { return static_cast<int>(network->inputs.size()); }
  bool is_intermediate(int value) const { return value > output(); }

  // Those of summed indices first: they change fastest.
  std::vector<Cut> cuts() const;

  // The step and the inner ones before it. Empty if it is inner itself.
  std::span<const Step> group_ending_at(std::size_t step) const;

  Indices indices_of(const Step& step) const;
  double volume(const Indices& indices) const;  // in one portion
  double bytes(int value) const;
  double flops(const Step& step) const;

  // Over all portions, in units of a step on whole chunks.
  double runs(const Step& step, const std::vector<Cut>& all_cuts) const;

  // Sets `has_portions`, and gives a 16-bit output a wider sum if portions are to be added to it.
  void adopt_chunks();

  // Makes each portion's result an intermediate, which one more step adds to the output.
  void add_portions_separately();

 private:
  int add_value(Indices indices, DataType type);
  int add_conversion(int input, const TensorDescriptor& tensor, DataType type);
  void sum_in(DataType type);
};

inline bool contains(const Indices& indices, int index) {
  return std::find(indices.begin(), indices.end(), index) != indices.end();
}

}  // namespace einloom::detail::network
