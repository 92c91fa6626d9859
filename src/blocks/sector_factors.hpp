// The factors of all sectors, and their ways into and out of the solvers' layout.
#pragma once

#include "blocks/sectors.hpp"
#include "linalg/ragged_batch.hpp"

namespace einloom::detail::blocks {

struct SectorFactors {
  using Ranks = std::span<const int64_t>;  // the values that each sector keeps

  linalg::Work work;
  FactorMethod method;
  linalg::Modes modes;
  sparse::View view;
  Sectors sectors;
  linalg::RaggedBatch batch;
  std::vector<double> values;  // one sector's after another

  // Computes them.
  SectorFactors(const Context& context, FactorMethod how, std::string_view subscripts,
                const void* data, const BlockTensorDescriptor& tensor,
                const FactorOptions& options);

  BlockTensorDescriptor tensor(Factor factor, Ranks ranks) const;
  void copy_to(Factor factor, Ranks ranks, Absorb absorb, void* output) const;

 private:
  void pack(const void* data, const BlockTensorDescriptor& tensor) const;

  // Where the solvers have left the factor, from `origin()` on. The bond is its last mode.
  BlockOperand source_of(Factor factor, Ranks ranks) const;
  const void* origin() const;

  std::vector<double> kept_values(Ranks ranks) const;
  void run(const std::vector<BlockOperand>& inputs, std::span<const void* const> pointers,
           const BlockResult& result, void* output) const;
};

}  // namespace einloom::detail::blocks
