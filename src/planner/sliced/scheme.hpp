// How a contraction is laid out as panels: roles, order, splits, and the slabs that fit the
// workspace. All of a scheme's kernels give the same bits.
#pragma once

#include "planner/common/tiling.hpp"
#include "planner/sliced/builtins.hpp"
#include "planner/sliced/recipe.hpp"

namespace einloom::detail::sliced {

// The rows or the columns. A slab is a range of the slowest mode.
struct SchemeSide {
  Tensor input;
  int64_t lines_per_index;  // of that mode
  int64_t indices;
  int64_t slab_indices;

  int64_t slabs() const { return ceil_div(indices, slab_indices); }
  int64_t slab_lines() const { return slab_indices * lines_per_index; }
};

// Blocks of the survey or the slice kernel: each row tile's depth is cut into this many parts.
struct Parts {
  int64_t count;
  int64_t chunks;
};

struct WorkspaceMap {
  int64_t findings;  // the verdicts lie before them
  std::array<int64_t, 2> logs;
  std::array<int64_t, 2> surveys;  // these are done with before the panels take their place
  std::array<int64_t, 2> panels;
  int64_t sums;  // residues, or the partial sums of splits
  int64_t bytes;
};

struct Scheme {
  Recipe recipe;
  std::array<SchemeSide, 2> sides;
  Tiling depth;
  bool is_complex;
  int64_t batches;
  int64_t splits;
  WorkspaceMap workspace;
  double predicted_seconds;

  // A complex column becomes two real ones, unless its residues do.
  bool has_twins() const { return is_complex && recipe.slicing != Slicing::Residues; }
  bool has_complex_residues() const { return is_complex && !has_twins(); }
  int64_t planes(int64_t moduli) const { return moduli * (has_complex_residues() ? 2 : 1); }
  int64_t usual_planes() const { return planes(recipe.usual_moduli); }

  // How the passes see the slices of a product.
  Slicing in_passes(Slicing slicing) const {
    return has_complex_residues() ? Slicing::ComplexResidues : slicing;
  }

  int64_t padded_length() const;  // in reals
  int64_t chunks() const { return ceil_div(padded_length(), kernels::kChunkDepth); }
  int64_t chunks_per_split() const { return ceil_div(chunks(), splits); }
  int64_t steps(Slicing slicing) const;
  int64_t steps_per_split(Slicing slicing) const;

  // A batch's lines start on a multiple of 8, where the swizzle does.
  int64_t step_bytes(int64_t lines) const {
    return batches * round_up(lines, 8) * kernels::kSwizzleLineBytes;
  }

  // The input's rows over all batches; a complex column counts once.
  int64_t surveyed_rows(int which) const;

  Parts parts(int64_t rows, const DeviceModel& device) const;
};

// The steps over which tensor cores keep a sum.
int64_t segment_steps(Slicing slicing, int64_t length);

struct Product {
  SlicedVariant variant;
  double predicted_seconds;  // of all its launches
};

// The kernels that can multiply the scheme's panels, the fastest first.
std::vector<Product> rank_products(const Problem& problem, const Scheme& scheme, Slicing slicing,
                                   const DeviceModel& device);

// The fastest that fits; nothing if none does, or if the problem is beyond the kernels' indices.
std::optional<Scheme> choose_scheme(const Problem& problem, const Recipe& recipe,
                                    const DeviceModel& device, std::size_t workspace_limit);

}  // namespace einloom::detail::sliced
