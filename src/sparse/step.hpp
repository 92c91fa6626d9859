// One pass over block-sparse tensors, with all of its pairs of blocks found.
#pragma once

#include <optional>

#include "sparse/view.hpp"

namespace einloom::detail::sparse {

// Blocks that together are one product of full matrices. Each of the rows, columns and depths of
// that product is a *band*, which is as thick as its blocks. Without a B, a group is one block of D
// and the blocks of A that add up to it. With no depths, it is a block of D that gets no term.
struct Group {
  int32_t rows;
  int32_t columns;
  int32_t depths;
  std::size_t a;  // where the blocks of each tensor start among the step's cells
  std::size_t b;
  std::size_t d;
  int32_t d_pitch = columns;  // between rows of blocks; it is more in a part of a group
};

// D = alpha * A * B + beta * C, or the same without a B. Each block of D is in one group.
struct Step {
  BlockTensorDescriptor result;
  SharedView a;
  SharedView b;
  SharedView d;
  std::vector<Group> groups = {};
  Numbers cells = {};

  DataType type() const { return result.type(); }

  int32_t a_of(const Group& group, std::size_t row, std::size_t depth) const {
    return cells[group.a + row * group.depths + depth];
  }
  int32_t b_of(const Group& group, std::size_t column, std::size_t depth) const {
    return cells[group.b + column * group.depths + depth];
  }
  int32_t d_of(const Group& group, std::size_t row, std::size_t column) const {
    return cells[group.d + row * group.d_pitch + column];
  }
};

// The result is packed, with the blocks that get a term, unless it is given.
struct Target {
  DataType type;
  Labels labels;
  std::optional<BlockTensorDescriptor> tensor = std::nullopt;
};

// Over the labels that the target lacks.
Step sum_of(SharedView a, const Target& target);

// Each label of an input must also be in the other one or in the target.
Step product_of(SharedView a, SharedView b, const Target& target);

struct ProductSize {
  double pairs = 0;
  double multiply_adds = 0;
};

// Of a product with all the blocks that get a term. It takes time only for the inputs' blocks.
ProductSize size_of_product(const View& a, const View& b);

ProductSize size_of(const Step& step);

// What one execution of a step is given. The pointers are those that the user gave.
struct StepCall {
  const void* a;
  const void* b;
  const void* c;
  void* d;
  Scalar alpha;
  Scalar beta;
};

}  // namespace einloom::detail::sparse
