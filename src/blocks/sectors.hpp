// The independent matrices that a block-sparse tensor falls into.
#pragma once

#include "linalg/batch_layout.hpp"
#include "linalg/modes.hpp"
#include "sparse/view.hpp"

namespace einloom::detail::blocks {

// The rows of blocks, or the columns, in ascending order.
struct SectorLines {
  Labels labels;
  Sections sections;
  sparse::Numbers coordinates;
  sparse::Numbers of_block;
  sparse::Numbers sector;       // by line
  std::vector<int64_t> starts;  // by line, within its sector

  std::size_t count() const { return sector.size(); }

  // Appends a stride for each label, so that they count through the line from the last on.
  void add_strides(std::size_t line, int64_t pitch, std::vector<int64_t>& strides) const;
};

struct Sectors {
  SectorLines rows;
  SectorLines columns;
  std::vector<linalg::MatrixShape> shapes;

  // If it is Hermitian, each row is in one sector with the column of the same coordinate.
  Sectors(const sparse::View& view, const linalg::Modes& modes, bool is_hermitian);
};

}  // namespace einloom::detail::blocks
