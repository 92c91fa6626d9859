// The GPU's factorizations, with their kernels on the host and LAPACK in place of cuSOLVER.
#include "emulation/host_ptx.hpp"
#include "linalg/lapack.hpp"
#include "linalg/ragged_batch.hpp"
#include "problem/with_element.hpp"
#include "support/factor_check.hpp"
#include "support/seeds.hpp"
#include "support/surroundings.hpp"
// The host PTX layer comes first.
#include "kernels/matrix/matrix_kernels.cuh"

namespace einloom::test {
namespace {

using namespace detail::linalg;
using kernels::MatrixKernel;

template <class T>
T conjugate(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value;
  } else {
    return std::conj(value);
  }
}

class HostDevice final : public Device {
 public:
  HostDevice(DataType type, int shared_bytes)
      : type_(type), lapack_(type), shared_bytes_(shared_bytes) {}

  int sm_count() const override { return 3; }
  int shared_bytes_per_block() const override { return shared_bytes_; }

  void launch(const MatrixLaunch& launch) override {
    ASSERT_LE(launch.shared_bytes, shared_bytes_);
    detail::with_element<kernels::Complex>(type_, [&]<class T>(T /*element*/) {
      constexpr std::array kKernels = {kernels::run_matrix_kernel<MatrixKernel::Columns, T>,
                                       kernels::run_matrix_kernel<MatrixKernel::Householder, T>,
                                       kernels::run_matrix_kernel<MatrixKernel::Jacobi, T>,
                                       kernels::run_matrix_kernel<MatrixKernel::Ragged, T>};
      const unsigned blocks = launch.kernel == MatrixKernel::Columns ? 2 : launch.blocks;
      for (unsigned block = 0; block < blocks; ++block) {
        emulation::run_block({block, blocks, launch.threads, launch.shared_bytes},
                             [&] { kKernels[static_cast<int>(launch.kernel)](launch.arguments); });
      }
    });
  }

  void qr(int64_t rows, int64_t columns, void* a, int64_t q_columns, void* q) override {
    EXPECT_EQ(0, lapack_.qr(static_cast<int>(rows), static_cast<int>(columns), a,
                            static_cast<int>(q_columns), q));
  }

  void cholesky(int64_t size, void* a, int* info) override {
    detail::with_element<std::complex>(type_, [&]<class T>(T /*element*/) {
      const auto l = [&](int64_t i, int64_t j) -> T& { return static_cast<T*>(a)[j * size + i]; };
      *info = 0;
      for (int64_t i = 0; i < size && *info == 0; ++i) {
        for (int64_t j = 0; j <= i; ++j) {
          for (int64_t k = 0; k < j; ++k) {
            l(i, j) -= l(i, k) * conjugate(l(j, k));
          }
          *info = i == j && !(std::real(l(i, j)) > 0) ? 1 : 0;
          l(i, j) = i == j ? T(std::sqrt(std::real(l(i, j)))) : l(i, j) / l(j, j);
        }
      }
    });
  }

  void divide_by_triangle(int64_t rows, int64_t columns, void* a, const void* l) override {
    detail::with_element<std::complex>(type_, [&]<class T>(T /*element*/) {
      T* x = static_cast<T*>(a);
      for (int64_t j = 0; j < columns; ++j) {
        const T* line = static_cast<const T*>(l) + j;
        for (int64_t row = 0; row < rows; ++row) {
          for (int64_t k = 0; k < j; ++k) {
            x[j * rows + row] -= x[k * rows + row] * conjugate(line[k * columns]);
          }
          x[j * rows + row] /= line[j * columns];
        }
      }
    });
  }

  void eigh(int64_t size, int64_t count, void* a, void* values, bool vectors, int* info) override {
    const int64_t bytes = detail::element_bytes(type_);
    const int64_t real_bytes = detail::is_double(type_) ? 8 : 4;
    for (int64_t i = 0; i < count; ++i) {
      info[i] =
          lapack_.eigh(static_cast<int>(size), static_cast<char*>(a) + i * size * size * bytes,
                       static_cast<char*>(values) + i * size * real_bytes, vectors);
    }
    if (spoiled_calls-- > 0) {
      std::memset(a, 0, size * bytes);
    }
  }

  // Enough to make it take the batch in groups.
  std::size_t eigh_workspace(int64_t /*size*/, int64_t count, bool /*vectors*/) override {
    return count << 28;
  }

  int spoiled_calls = 0;  // of eigh(), which then loses a vector and reports success

 private:
  DataType type_;
  Lapack lapack_;
  int shared_bytes_;
};

void emulate_factors(const FactorCase& tested, std::uint64_t seed, int shared_bytes) {
  HostDevice device(tested.type, shared_bytes);
  check_factors(Context(Backend::Cpu), tested, seed, &device);
}

constexpr std::array kFactorTypes = {DataType::F64, DataType::C128, DataType::F32, DataType::C64};

TEST(MatrixKernels, FactorizeHardMatricesInSharedAndGlobalMemory) {
  LogRecord log(LogLevel::Warning);
  on_all_cores(144, [](std::uint64_t seed) {
    Random random(seed);
    const auto side = [&] { return static_cast<std::int64_t>(1 + random() % (4 << random() % 4)); };
    FactorCase tested{static_cast<FactorMethod>(seed % 3), kFactorTypes[seed / 3 % 4], side(),
                      side(), seed % 5 == 0};
    const bool is_eigh = tested.method == FactorMethod::Eigh;
    tested.columns = is_eigh ? tested.rows : tested.columns;
    emulate_factors(tested, seed, is_eigh || seed % 2 == 0 ? 48 << 10 : 4 << 10);
  });
  EXPECT_EQ(log.count("did not converge"), 0);
}

TEST(MatrixKernels, TakeMoreRowsThanRegistersAndMoreColumnsThanGroups) {
  emulate_factors({FactorMethod::Svd, DataType::C64, 5, 300}, 1, 8 << 10);
  emulate_factors({FactorMethod::Qr, DataType::F64, 130, 19}, 2, 8 << 10);
}

TEST(MatrixKernels, LeaveLargeMatricesToTheGramCascadeAndTheLibrary) {
  on_all_cores(4, [](std::uint64_t seed) {
    const FactorCase cases[] = {{FactorMethod::Svd, DataType::F64, 129, 129},
                                {FactorMethod::Svd, DataType::C64, 129, 135, true},
                                {FactorMethod::Eigh, DataType::C128, 33, 33},
                                {FactorMethod::Qr, DataType::F32, 9, 131}};
    emulate_factors(cases[seed], seed, 48 << 10);
  });
}

TEST(MatrixKernels, FindTheLeadingPartOfAnSvd) {
  LogRecord log(LogLevel::Info);
  on_all_cores(4, [](std::uint64_t seed) {
    const FactorCase tested{
        FactorMethod::Svd,  kFactorTypes[seed], seed % 2 == 0 ? 150 : 130, 140, false,
        seed == 1 ? 60 : 12};
    emulate_factors(tested, seed, 48 << 10);
  });
  EXPECT_GT(log.count("the leading part"), 20);
}

// The conventions make factors unique, so the CPU's are a reference.
TEST(MatrixKernels, FactorizeARaggedBatchAsTheCpuDoes) {
  on_all_cores(12, [](std::uint64_t seed) {
    const auto method = static_cast<FactorMethod>(seed % 3);
    const DataType type = kFactorTypes[seed / 3];
    std::vector<MatrixShape> shapes = {{1, 1},   {7, 3},   {4, 19}, {34, 9},
                                       {20, 20}, {2, 130}, {130, 1}};
    for (MatrixShape& shape : shapes) {
      shape.rows = method == FactorMethod::Eigh ? (shape.columns %= 96) : shape.rows;
    }
    Work work(Context(Backend::Cpu), type, {});
    const auto array_of = [](const MatrixArray& array, DataType element) {
      TestTensor copy({{element, {array.rows * array.columns}}, {0}});
      std::copy_n(reinterpret_cast<const unsigned char*>(array.address),
                  array.rows * array.columns * size_of(element),
                  copy.storage.begin() + copy.origin);
      return copy;
    };
    const auto factors_on = [&](Device* device) {
      RaggedBatch batch(work, method, shapes);
      const auto pack = [&] {
        Random random(seed);
        for (const MatrixBatch& matrix : batch.matrices()) {
          TestTensor values = array_of(matrix.a, type);
          values.randomize(random);
          std::memcpy(work.address(matrix.a, 0), &values.storage[values.origin],
                      matrix.a.rows * matrix.a.columns * size_of(type));
        }
      };
      batch.compute(
          pack, [](std::size_t matrix) { return std::to_string(matrix); }, device);
      const std::vector<double> values = batch.read_values();
      std::vector<Exact> all(values.begin(), values.end());
      for (const MatrixBatch& matrix : batch.matrices()) {
        for (const MatrixArray& array :
             {matrix.u, method == FactorMethod::Eigh ? matrix.u : matrix.v}) {
          const std::vector<Exact> entries = array_of(array, type).values();
          all.insert(all.end(), entries.begin(), entries.end());
        }
      }
      return all;
    };
    HostDevice device(type, seed % 2 == 0 || method == FactorMethod::Eigh ? 48 << 10 : 4 << 10);
    device.spoiled_calls = 1;
    const std::vector<Exact> found = factors_on(&device);
    const std::vector<Exact> expected = factors_on(nullptr);
    for (std::size_t i = 0; i < found.size(); ++i) {
      ASSERT_LE(std::abs(found[i] - expected[i]), detail::is_double(type) ? 1e-11 : 2e-3) << i;
    }
  });
}

TEST(MatrixKernels, NoticeWrongVectorsAndTryAgainWithNoise) {
  const FactorCase eigh{FactorMethod::Eigh, DataType::C128, 17, 17};
  for (const FactorCase& tested : {eigh, {FactorMethod::Svd, DataType::F32, 129, 129}}) {
    LogRecord log(LogLevel::Warning);
    HostDevice device(tested.type, 48 << 10);
    device.spoiled_calls = 1;
    check_factors(Context(Backend::Cpu), tested, 3, &device);
    EXPECT_EQ(log.count("second attempt"), 1);
  }
  HostDevice device(eigh.type, 48 << 10);
  device.spoiled_calls = 100;
  EXPECT_TRUE(throws(Status::ExecutionFailed, "the eigh of batch entry 0 did not converge",
                     [&] { check_factors(Context(Backend::Cpu), eigh, 3, &device); }));
}

}  // namespace
}  // namespace einloom::test
