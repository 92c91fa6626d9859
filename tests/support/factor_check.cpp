#include "support/factor_check.hpp"

namespace einloom::test {
namespace {

enum Kind { kRandom, kZero, kOnes, kLowRank, kRepeated, kGraded, kColumns, kTiny, kHuge, kKinds };

struct Dense {
  std::int64_t rows;
  std::int64_t columns;
  std::vector<Exact> entries = std::vector<Exact>(rows * columns);

  Exact& operator()(std::int64_t row, std::int64_t column) {
    return entries[row * columns + column];
  }
  Exact operator()(std::int64_t row, std::int64_t column) const {
    return entries[row * columns + column];
  }

  template <class Visit>
  void for_each(Visit visit) {
    for (std::int64_t i = 0; i < rows * columns; ++i) {
      visit(i / columns, i % columns, entries[i]);
    }
  }

  Dense adjoint() const {
    Dense result{columns, rows};
    result.for_each([&](auto row, auto column, Exact& x) { x = std::conj((*this)(column, row)); });
    return result;
  }

  // Over as many terms as both have.
  Dense operator*(const Dense& right) const {
    Dense result{rows, right.columns};
    result.for_each([&](auto row, auto column, Exact& sum) {
      for (std::int64_t k = 0; k < std::min(columns, right.rows); ++k) {
        sum += (*this)(row, k) * right(k, column);
      }
    });
    return result;
  }

  long double norm() const {
    long double squares = 0;
    for (const Exact& entry : entries) {
      squares += std::norm(entry);
    }
    return std::sqrt(squares);
  }
};

Dense random_dense(std::int64_t rows, std::int64_t columns, bool is_complex, Random& random) {
  std::normal_distribution<double> normal;
  Dense result{rows, columns};
  result.for_each([&](auto, auto, Exact& x) {
    x = {normal(random), is_complex ? normal(random) : 0};
  });
  return result;
}

// Mixes the rows by three random reflections.
Dense mixed(Dense matrix, bool is_complex, Random random) {
  for (int i = 0; i < 3; ++i) {
    const Dense vector = random_dense(matrix.rows, 1, is_complex, random);
    const Dense dots = vector.adjoint() * matrix;
    const long double factor = 2 / std::pow(vector.norm(), 2);
    matrix.for_each(
        [&](auto row, auto column, Exact& x) { x -= factor * vector(row, 0) * dots(0, column); });
  }
  return matrix;
}

Dense matrix_of(Kind kind, const FactorCase& tested, Random& random) {
  const bool is_complex = detail::is_complex(tested.type);
  const bool is_hermitian = tested.method == FactorMethod::Eigh;
  const long double extreme = detail::is_double(tested.type) ? 1e290L : 1e30L;
  Dense matrix = random_dense(tested.rows, tested.columns, is_complex, random);
  const auto rank = static_cast<long double>(std::min(tested.rows, tested.columns));
  matrix.for_each([&](auto row, auto column, Exact& x) {
    const long double grade = std::pow(1e-20L, static_cast<long double>(column) / rank);
    const long double on_diagonal = row == column ? 1 : 0;
    const std::array<Exact, kKinds> by_kind = {x,
                                               0,
                                               1,
                                               column < 2 ? on_diagonal * (column + 1) : 0,
                                               on_diagonal * (column % 2 == 0 ? 1 : -2),
                                               on_diagonal * grade,
                                               x * grade,
                                               x / extreme,
                                               x * extreme};
    x = by_kind[kind];
  });
  if (kind == kLowRank || kind == kRepeated || kind == kGraded) {
    const Random left(random());
    matrix =
        mixed(mixed(matrix, is_complex, left).adjoint(), is_complex, is_hermitian ? left : random)
            .adjoint();
  }
  if (is_hermitian) {
    const Dense turned = matrix.adjoint();
    matrix.for_each([&](auto row, auto column, Exact& x) { x += turned(row, column); });
  }
  return matrix;
}

// One matrix for each kind, from a tensor with the kind first.
std::vector<Dense> matrices_in(const TestTensor& tensor) {
  const Integers& extents = tensor.operand.tensor.extents();
  const std::vector<Exact> values = tensor.values();
  std::vector<Dense> all(kKinds, {extents[1], extents.size() > 2 ? extents[2] : 1});
  auto next = values.begin();
  for (Dense& matrix : all) {
    matrix.for_each([&](auto, auto, Exact& x) { x = *next++; });
  }
  return all;
}

std::vector<Dense> fetch(const detail::linalg::Factors& factors, Factor factor) {
  const std::int64_t rank = std::min<std::int64_t>(
      factors.batch.rank(), factor == Factor::Values ? INT64_MAX : factors.options.max_rank);
  const detail::linalg::Placed source = factors.source_of(factor, rank);
  const auto extents = factors.extents_of(factor, rank);
  const Labels labels = factors.labels_of(factor);
  Integers shape;
  for (const std::int32_t label : labels) {
    shape.push_back(extents.at(label));
  }
  TestTensor tensor({{source.operand.tensor.type(), shape}, labels});
  Buffer buffer(factors.work.context(), tensor.storage.size());
  buffer.copy_from_host(tensor.storage.data(), buffer.size());
  factors.work.permute(source, {buffer.data(), tensor.operand});
  buffer.copy_to_host(tensor.storage.data(), buffer.size());
  return matrices_in(tensor);
}

void expect_orthonormal(const Dense& columns, long double bound) {
  (columns.adjoint() * columns).for_each([&](auto row, auto column, Exact& x) {
    if (!testing::Test::HasFailure()) {
      EXPECT_LE(std::abs(x - (row == column ? 1.0L : 0.0L)), bound) << row << ", " << column;
    }
  });
}

void expect_positive_leads(const Dense& vectors, std::int64_t count) {
  for (std::int64_t column = 0; column < count; ++column) {
    long double most = 0;
    for (std::int64_t row = 0; row < vectors.rows; ++row) {
      most = std::max(most, std::abs(vectors(row, column)));
    }
    std::int64_t row = 0;
    while (std::abs(vectors(row, column)) < 0.99L * most) {
      ++row;
    }
    EXPECT_TRUE(vectors(row, column).real() > 0 && vectors(row, column).imag() == 0) << column;
  }
}

}  // namespace

void check_factors(const Context& context, const FactorCase& tested, std::uint64_t seed,
                   detail::linalg::Device* device) {
  SCOPED_TRACE(testing::Message() << tested.method << ' ' << tested.type << ' ' << tested.rows
                                  << 'x' << tested.columns << (tested.full ? " full" : ""));
  Random random(seed);
  std::vector<Exact> values;
  for (int kind = 0; kind < kKinds; ++kind) {
    const Dense matrix = matrix_of(static_cast<Kind>(kind), tested, random);
    values.insert(values.end(), matrix.entries.begin(), matrix.entries.end());
  }
  TestTensor input({{tested.type, {kKinds, tested.rows, tested.columns}}, {}});
  input.assign(values);
  Buffer buffer(context, input.storage.size());
  buffer.copy_from_host(input.storage.data(), buffer.size());
  const Allocator poisoned = [&](std::size_t bytes) {
    const auto memory = std::make_shared<Buffer>(context, bytes);
    memory->copy_from_host(std::vector<unsigned char>(bytes, 0xFF).data(), bytes);
    return std::shared_ptr<void>(memory, memory->data());
  };
  detail::linalg::Factors factors(
      context, tested.method, {"kmn->kmx,kxn", input.operand.tensor}, false, tested.type,
      {.full = tested.full, .max_rank = tested.max_rank, .allocate = poisoned});
  factors.least_size_of_part = 129;
  factors.compute(
      {buffer.data(), input.operand.tensor}, [] {}, device);

  const bool is_qr = tested.method == FactorMethod::Qr;
  const std::int64_t rank = std::min<std::int64_t>(factors.batch.rank(), tested.max_rank);
  const std::vector<Dense> inputs = matrices_in(input);
  const std::vector<Dense> lefts = fetch(factors, Factor::Left);
  const std::vector<Dense> rights = fetch(factors, Factor::Right);
  const std::vector<Dense> spectra = is_qr ? lefts : fetch(factors, Factor::Values);
  const long double bound = (detail::is_double(tested.type) ? 0x1p-52L : 0x1p-23L) *
                            (16 + static_cast<long double>(std::max(tested.rows, tested.columns)));
  for (int kind = 0; kind < kKinds && !testing::Test::HasFailure(); ++kind) {
    SCOPED_TRACE("kind " + std::to_string(kind));
    Dense right = rights[kind];
    expect_orthonormal(lefts[kind], bound);
    if (!is_qr) {
      expect_orthonormal(right.adjoint(), bound);
      expect_positive_leads(lefts[kind], rank);
      for (std::int64_t i = 1; i < rank; ++i) {
        const long double step = (spectra[kind](i, 0) - spectra[kind](i - 1, 0)).real();
        EXPECT_TRUE(tested.method == FactorMethod::Svd ? step <= 0 : step >= 0) << i;
      }
    }
    right.for_each([&](auto row, auto column, Exact& x) {
      EXPECT_TRUE(!is_qr || row < column ||
                  (row == column ? x.imag() == 0 && x.real() >= 0 : x == 0.0L));
      x *= is_qr ? 1 : (row < rank ? spectra[kind](row, 0) : 0);
    });
    Dense residual = lefts[kind] * right;
    residual.for_each([&](auto row, auto column, Exact& x) { x -= inputs[kind](row, column); });
    long double dropped = 0;
    for (std::int64_t i = rank; i < factors.batch.rank(); ++i) {
      dropped += std::norm(spectra[kind](i, 0));
    }
    EXPECT_LE(std::abs(residual.norm() - std::sqrt(dropped)), bound * inputs[kind].norm());
    if (rank < factors.batch.rank()) {
      EXPECT_LE((lefts[kind].adjoint() * residual).norm(), bound * inputs[kind].norm());
      EXPECT_LE((residual * rights[kind].adjoint()).norm(), bound * inputs[kind].norm());
    }
  }
}

}  // namespace einloom::test
