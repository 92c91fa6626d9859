#include <numeric>

#include "problem/types.hpp"
#include "support/block_case.hpp"
#include "support/every_backend.hpp"

namespace einloom::test {
namespace {

class BlockFactorizations : public EveryBackend {
 protected:
  // Each sector is a row of blocks and two columns, or one block of a Hermitian matrix.
  BlockData make_matrix(DataType type, const Integers& rows, const Integers& columns,
                        bool is_hermitian) {
    std::vector<std::vector<std::int32_t>> coordinates(columns.size());
    for (std::int32_t column = 0; column < std::ssize(columns); ++column) {
      coordinates[column] = {column % static_cast<std::int32_t>(rows.size()), column};
    }
    BlockData data(context, type, {{rows, columns}, coordinates}, BlockData::Layout::Strided,
                   random);
    data.randomize(random);
    const std::vector<Exact> dense = data.dense();
    const std::int64_t size = std::accumulate(rows.begin(), rows.end(), std::int64_t{0});
    data.for_each([&](std::size_t /*block*/, std::int64_t index, std::int64_t offset) {
      if (is_hermitian) {
        data.host.set(offset, dense[index] + std::conj(dense[index % size * size + index / size]));
      }
    });
    return data;
  }

  std::vector<Exact> dense_factor(const BlockFactorization& factors, Factor factor) {
    const BlockTensorDescriptor tensor = factors.tensor(factor);
    BlockData data(context, tensor.type(), tensor.pattern(), BlockData::Layout::Packed, random);
    factors.copy_to(factor, data.upload());
    data.download();
    return data.dense();
  }

  // The share of the squares that the factors miss. The left one must be orthonormal.
  long double missed_weight(const BlockFactorization& factors, const BlockData& matrix,
                            double unit) {
    const std::vector<Exact> left = dense_factor(factors, Factor::Left);
    const std::vector<Exact> right = dense_factor(factors, Factor::Right);
    std::vector<Exact> rest = matrix.dense();
    const auto squares = [&] {
      return std::accumulate(rest.begin(), rest.end(), 0.0L,
                             [](long double sum, Exact x) { return sum + std::norm(x); });
    };
    const long double whole = squares();
    const std::size_t rank = factors.rank();
    const std::size_t columns = right.size() / rank;
    std::vector<Exact> gram(rank * rank);
    for (std::size_t at = 0; at < left.size(); ++at) {
      for (std::size_t j = 0; j < std::max(columns, rank) && left[at] != 0.0L; ++j) {
        if (j < columns) {
          rest[at / rank * columns + j] -= left[at] * right[at % rank * columns + j];
        }
        if (j < rank) {
          gram[at % rank * rank + j] += std::conj(left[at]) * left[at - at % rank + j];
        }
      }
    }
    long double worst = 0;
    for (std::size_t at = 0; at < gram.size(); ++at) {
      worst = std::max(worst, std::abs(gram[at] - (at % (rank + 1) == 0 ? 1.0L : 0.0L)));
    }
    EXPECT_LE(worst, 200 * unit);
    return squares() / whole;
  }

  Random random{2};
};

TEST_P(BlockFactorizations, RebuildSectorsOfAllSizes) {
  const Integers rows = {1, 5, 40, 17, 150, 135};
  const Integers columns = {3, 1, 30, 60, 70, 100, 2, 1, 4, 0, 70, 60};
  for (const DataType type : kBlockTypes) {
    for (const FactorMethod method : {FactorMethod::Qr, FactorMethod::Svd, FactorMethod::Eigh}) {
      SCOPED_TRACE(to_string(type) + " " + to_string(method));
      const bool is_eigh = method == FactorMethod::Eigh;
      BlockData matrix = make_matrix(type, rows, is_eigh ? rows : columns, is_eigh);
      BlockFactorization factors(context, method, "ab->ax,xb", matrix.upload(), matrix.tensor());
      if (method != FactorMethod::Qr) {
        factors = factors.truncated({.absorb = Absorb::Right});
      }
      const double unit = detail::is_double(type) ? 0x1p-53 : 0x1p-24;
      EXPECT_EQ(factors.tensor(Factor::Left).pattern().sections()[1],
                is_eigh ? rows : (Integers{1, 2, 34, 17, 140, 135}));
      EXPECT_LE(std::sqrt(missed_weight(factors, matrix, unit)), 200 * unit);
    }
  }
}

TEST_P(BlockFactorizations, TruncateAllSectorsByOneThreshold) {
  BlockData matrix = make_matrix(DataType::F64, {1, 30, 20}, {1, 25, 40}, false);
  const BlockFactorization all(context, FactorMethod::Svd, "ab->ax,xb", matrix.upload(),
                               matrix.tensor());
  const auto descending = [&](const BlockFactorization& factors) {
    std::vector<long double> values;
    for (const Exact value : dense_factor(factors, Factor::Values)) {
      values.push_back(value.real());
    }
    std::sort(values.rbegin(), values.rend());
    return values;
  };
  std::vector<long double> largest = descending(all);
  largest.resize(12);
  const BlockFactorization kept = all.truncated({.max_rank = 12, .absorb = Absorb::Right});
  EXPECT_EQ(descending(kept), largest);
  EXPECT_EQ(kept.tensor(Factor::Values).pattern().block_count(), 2);
  EXPECT_NEAR(missed_weight(kept, matrix, 0x1p-53), kept.discarded_weight(), 1e-13);
  EXPECT_EQ(all.truncated({.absolute_cutoff = static_cast<double>(largest.back())}).rank(), 12);
}

TEST_P(BlockFactorizations, TakeNoBlocksAndNameASectorThatIsNotFinite) {
  const BlockTensorDescriptor none(DataType::F64, {{{2, 3}, {4}}, {}});
  const BlockFactorization empty(context, FactorMethod::Svd, "ab->ax,xb", nullptr, none);
  EXPECT_EQ(empty.truncated({.max_rank = 2}).rank(), 0);
  EXPECT_EQ(dense_factor(empty, Factor::Left).size(), 0);
  BlockData matrix = make_matrix(DataType::F64, {2, 3}, {2, 3}, false);
  matrix.for_each([&](std::size_t block, std::int64_t /*index*/, std::int64_t offset) {
    matrix.host.set(offset, block == 1 ? kInfinity : 1);
  });
  EXPECT_TRUE(
      throws(Status::ExecutionFailed, "the sector of block (1, 1) has a NaN or an infinity", [&] {
        BlockFactorization(context, FactorMethod::Svd, "ab->ax,xb", matrix.upload(),
                           matrix.tensor());
      }));
}

EINLOOM_TEST_ON_EVERY_BACKEND(BlockFactorizations);

}  // namespace
}  // namespace einloom::test
