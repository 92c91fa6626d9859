#include "blocks/sector_factors.hpp"

#include <algorithm>
#include <cmath>

#include "problem/problem.hpp"
#include "sparse/names.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace einloom::detail::blocks {
namespace {

using linalg::MatrixArray;
using linalg::MatrixBatch;

linalg::Modes checked_modes(std::string_view subscripts, const BlockTensorDescriptor& tensor) {
  linalg::Modes modes(subscripts,
                      {tensor.type(), std::vector<int64_t>(tensor.pattern().rank(), 1)});
  if (!modes.batch.empty()) {
    fail(Status::NotSupported, "mode ", label_text(modes.batch[0]),
         " is in both factors, but a block-sparse factorization has no batch modes");
  }
  return modes;
}

Labels joined(Labels labels, const Labels& more) {
  labels.insert(labels.end(), more.begin(), more.end());
  return labels;
}

std::vector<int64_t> bond_sections(SectorFactors::Ranks ranks) {
  std::vector<int64_t> sections(ranks.begin(), ranks.end());
  std::erase(sections, 0);
  return sections;
}

}  // namespace

SectorFactors::SectorFactors(const Context& context, FactorMethod how, std::string_view subscripts,
                             const void* data, const BlockTensorDescriptor& tensor,
                             const FactorOptions& options)
    : work(context, tensor.type(), options),
      method(from_integer<FactorMethod>(static_cast<int64_t>(how))),
      modes(checked_modes(subscripts, tensor)),
      view(tensor, modes.input),
      sectors(view, modes, how == FactorMethod::Eigh),
      batch(work, how, sectors.shapes) {
  batch.compute(
      [&] { pack(data, tensor); },
      [&](std::size_t sector) {
        std::int32_t block = 0;
        while (sectors.rows.sector[sectors.rows.of_block[block]] != static_cast<int>(sector)) {
          ++block;
        }
        return concat("the sector of block ",
                      sparse::coordinate_text(
                          std::span(view.coordinates).subspan(block * view.rank(), view.rank())));
      });
  values = batch.read_values();
}

void SectorFactors::run(const std::vector<BlockOperand>& inputs,
                        std::span<const void* const> pointers, const BlockResult& result,
                        void* output) const {
  const BlockPlan plan(work.context(), inputs, result, {.math_mode = MathMode::Default});
  const std::shared_ptr<void> workspace = work.allocate(plan.required_workspace());
  plan.execute(1, pointers, 0, nullptr, output, {workspace.get(), plan.required_workspace()},
               work.stream());
}

// An SVD takes the conjugate transpose of a wide sector.
void SectorFactors::pack(const void* data, const BlockTensorDescriptor& tensor) const {
  const SectorLines& rows = sectors.rows;
  const SectorLines& columns = sectors.columns;
  const Labels labels = joined(rows.labels, columns.labels);
  const std::vector<int> own_modes = view.keys(labels).modes;
  const kernels::i64 start = batch.matrices()[0].a.address;
  for (const bool conjugates : {false, true}) {
    sparse::Numbers coordinates;
    std::vector<int64_t> offsets;
    std::vector<int64_t> strides;
    for (std::int32_t block = 0; block < view.count(); ++block) {
      const std::int32_t row = rows.of_block[block];
      const std::int32_t column = columns.of_block[block];
      const MatrixBatch& matrix = batch.matrices()[rows.sector[row]];
      if (conjugates != (matrix.is_transposed && is_complex(work.type()))) {
        continue;
      }
      const int64_t down = matrix.is_transposed ? matrix.a.rows : 1;
      const int64_t across = matrix.is_transposed ? 1 : matrix.a.rows;
      for (const int mode : own_modes) {
        coordinates.push_back(view.section(block, mode));
      }
      offsets.push_back((matrix.a.address - start) / element_bytes(work.type()) +
                        rows.starts[row] * down + columns.starts[column] * across);
      rows.add_strides(row, down, strides);
      columns.add_strides(column, across, strides);
    }
    if (const std::size_t count = offsets.size(); count != 0) {
      const BlockTensorDescriptor target(
          work.type(),
          BlockPattern::from_flat(view.sections_of(labels), count, std::move(coordinates)),
          std::move(offsets), std::move(strides));
      run({{tensor, modes.input, conjugates ? Operator::Conjugate : Operator::Identity}},
          {&data, 1}, {labels, Access::as_disjoint(target)}, reinterpret_cast<void*>(start));
    }
  }
}

const void* SectorFactors::origin() const {
  return batch.matrices().empty() ? nullptr
                                  : reinterpret_cast<const void*>(batch.matrices()[0].u.address);
}

BlockOperand SectorFactors::source_of(Factor factor, Ranks ranks) const {
  const bool is_left = factor == Factor::Left;
  const bool is_r = !is_left && method == FactorMethod::Qr;
  const SectorLines& lines = is_left ? sectors.rows : sectors.columns;
  sparse::Numbers section_of;
  for (std::int32_t next = 0; const int64_t rank : ranks) {
    section_of.push_back(rank != 0 ? next++ : sparse::kAbsent);
  }
  sparse::Numbers coordinates;
  std::vector<int64_t> offsets;
  std::vector<int64_t> strides;
  for (std::size_t line = 0; line < lines.count(); ++line) {
    const std::int32_t sector = lines.sector[line];
    if (section_of[sector] == sparse::kAbsent) {
      continue;
    }
    const MatrixBatch& matrix = batch.matrices()[sector];
    const bool is_v = is_r || (method == FactorMethod::Svd && is_left == matrix.is_transposed);
    const MatrixArray& array = is_v ? matrix.v : matrix.u;
    const auto first = lines.coordinates.begin() + line * lines.labels.size();
    coordinates.insert(coordinates.end(), first, first + lines.labels.size());
    coordinates.push_back(section_of[sector]);
    const int64_t pitch = is_r ? array.rows : 1;
    offsets.push_back((array.address - reinterpret_cast<std::intptr_t>(origin())) /
                          element_bytes(work.type()) +
                      lines.starts[line] * pitch);
    lines.add_strides(line, pitch, strides);
    strides.push_back(is_r ? 1 : array.rows);
  }
  Sections sections = lines.sections;
  sections.push_back(bond_sections(ranks));
  BlockPattern pattern =
      BlockPattern::from_flat(std::move(sections), offsets.size(), std::move(coordinates));
  return {BlockTensorDescriptor(work.type(), std::move(pattern), std::move(offsets),
                                std::move(strides)),
          joined(lines.labels, {modes.bond}),
          is_left || is_r ? Operator::Identity : Operator::Conjugate};
}

BlockTensorDescriptor SectorFactors::tensor(Factor factor, Ranks ranks) const {
  if (from_integer<Factor>(static_cast<int64_t>(factor)) == Factor::Values) {
    if (method == FactorMethod::Qr) {
      reject("a QR has no values");
    }
    return {work.real_type(), BlockPattern::full({bond_sections(ranks)})};
  }
  const BlockOperand source = source_of(factor, ranks);
  const sparse::View placed(std::get<BlockTensorDescriptor>(source.tensor), source.labels);
  const Labels& labels = factor == Factor::Left ? modes.left : modes.right;
  return {work.type(), ascending_pattern(placed.sections_of(labels), placed.keys(labels)).first};
}

std::vector<double> SectorFactors::kept_values(Ranks ranks) const {
  std::vector<double> kept;
  auto next = values.begin();
  for (std::size_t sector = 0; sector < ranks.size(); ++sector) {
    kept.insert(kept.end(), next, next + ranks[sector]);
    next += batch.matrices()[sector].rank();
  }
  return kept;
}

void SectorFactors::copy_to(Factor factor, Ranks ranks, Absorb absorb, void* output) const {
  if (factor != Factor::Left && factor != Factor::Right) {
    if (tensor(factor, ranks).pattern().element_count() != 0 && output == nullptr) {
      reject("the pointer to the values is null");
    }
    return work.write_reals(output, kept_values(ranks));
  }
  const BlockResult result{factor == Factor::Left ? modes.left : modes.right};
  if (absorb != Absorb::Both && absorb != (factor == Factor::Left ? Absorb::Left : Absorb::Right)) {
    return run({source_of(factor, ranks)}, std::array{origin()}, result, output);
  }
  // In the factors' own type, as a plan has only one.
  std::vector<double> weights;
  for (const double value : kept_values(ranks)) {
    weights.push_back(absorb == Absorb::Both ? std::sqrt(value) : value);
    weights.resize(weights.size() + (is_complex(work.type()) ? 1 : 0));
  }
  const std::shared_ptr<void> memory =
      work.allocate(weights.size() * element_bytes(work.real_type()));
  work.write_reals(memory.get(), weights);
  const BlockTensorDescriptor bond(work.type(), BlockPattern::full({bond_sections(ranks)}));
  run({source_of(factor, ranks), {bond, {modes.bond}}},
      std::array<const void*, 2>{origin(), memory.get()}, result, output);
}

}  // namespace einloom::detail::blocks
