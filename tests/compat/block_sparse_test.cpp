#include <list>

#include "compat/client.hpp"

namespace einloom::test {
namespace {

// A matrix whose column-major blocks each have an allocation of their own.
struct BlockMatrix {
  using Extents = std::vector<std::int64_t>;

  Extents rows;
  Extents columns;
  std::vector<std::int32_t> coordinates;
  cudaDataType_t type;
  std::list<Buffer> memory;
  std::vector<void*> pointers;
  cutensorBlockSparseTensorDescriptor_t descriptor = nullptr;

  BlockMatrix(cutensorHandle_t handle, Extents down, Extents across,
              std::vector<std::int32_t> blocks, cudaDataType_t element)
      : rows(std::move(down)),
        columns(std::move(across)),
        coordinates(std::move(blocks)),
        type(element) {
    static std::mt19937 random;
    std::uniform_real_distribution<double> uniform(-1, 1);
    for (std::size_t at = 0; at < coordinates.size(); at += 2) {
      std::vector<char> host(rows[coordinates[at]] * columns[coordinates[at + 1]] * bytes());
      for (std::size_t i = 0; i < host.size(); i += bytes()) {
        exchange(type, &host[i], Number(uniform(random), uniform(random)));
      }
      memory.emplace_back(Context(), host.size()).copy_from_host(host.data(), host.size());
      pointers.push_back(memory.back().data());
    }
    Extents extents = rows;
    extents.insert(extents.end(), columns.begin(), columns.end());
    const std::array counts = {static_cast<std::uint32_t>(rows.size()),
                               static_cast<std::uint32_t>(columns.size())};
    EXPECT_EQ(cutensorCreateBlockSparseTensorDescriptor(handle, &descriptor, 2, pointers.size(),
                                                        counts.data(), extents.data(),
                                                        coordinates.data(), nullptr, type),
              CUTENSOR_STATUS_SUCCESS);
  }

  BlockMatrix(const BlockMatrix&) = delete;
  ~BlockMatrix() { cutensorDestroyBlockSparseTensorDescriptor(descriptor); }

  std::size_t bytes() const { return size_of(static_cast<DataType>(type)); }

  // By row and column, each as a section and an index within it.
  using Index = std::pair<std::int32_t, std::int64_t>;
  std::map<std::pair<Index, Index>, Number> entries() const {
    std::map<std::pair<Index, Index>, Number> all;
    auto coordinate = coordinates.begin();
    for (const Buffer& block : memory) {
      std::vector<char> host(block.size());
      block.copy_to_host(host.data(), host.size());
      const std::int64_t height = rows[coordinate[0]];
      for (std::size_t i = 0; i * bytes() < host.size(); ++i) {
        all[{{coordinate[0], i % height}, {coordinate[1], i / height}}] =
            exchange(type, &host[i * bytes()]);
      }
      coordinate += 2;
    }
    return all;
  }
};

constexpr std::array kIk = {kI, kK};
constexpr std::array kKj = {kK, kJ};
constexpr std::array kIj = {kI, kJ};

cutensorStatus_t create_product(cutensorHandle_t handle, cutensorOperationDescriptor_t* operation,
                                const BlockMatrix& a, const BlockMatrix& b, const BlockMatrix& d,
                                cutensorComputeDescriptor_t compute) {
  return cutensorCreateBlockSparseContraction(
      handle, operation, a.descriptor, kIk.data(), CUTENSOR_OP_IDENTITY, b.descriptor, kKj.data(),
      CUTENSOR_OP_IDENTITY, d.descriptor, kIj.data(), CUTENSOR_OP_IDENTITY, d.descriptor,
      kIj.data(), compute);
}

TEST_F(Client, ContractsTheBlocksThatTheResultHas) {
  for (const cudaDataType_t type : {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F}) {
    const bool is_double = type == CUDA_R_64F || type == CUDA_C_64F;
    const BlockMatrix a(handle, {4, 19, 2}, {3, 21}, {1, 1, 0, 0, 1, 0}, type);
    const BlockMatrix b(handle, {3, 21}, {17, 5}, {0, 0, 1, 0, 1, 1}, type);
    const BlockMatrix c(handle, {4, 19, 2}, {17, 5}, {1, 0, 2, 1, 0, 0}, type);
    const BlockMatrix d(handle, {4, 19, 2}, {17, 5}, {1, 0, 2, 1, 0, 0}, type);
    ASSERT_OK(create_product(handle, fresh_operation(), a, b, d,
                             is_double ? CUTENSOR_COMPUTE_DESC_64F : CUTENSOR_COMPUTE_DESC_32F));
    std::int32_t flag = 1;
    constexpr auto kReproducible = CUTENSOR_OPERATION_DESCRIPTOR_BLOCKSPARSE_REPRODUCIBLE;
    ASSERT_OK(cutensorOperationDescriptorSetAttribute(handle, operation, kReproducible, &flag, 4));
    ASSERT_OK(
        cutensorOperationDescriptorGetAttribute(handle, operation, kReproducible, &(flag = 0), 4));
    EXPECT_EQ(flag, 1);
    make_plan();
    EXPECT_EQ(scalar_type, type);
    ASSERT_OK(cutensorBlockSparseContract(
        handle, plan, &alpha, a.pointers.data(), b.pointers.data(), &beta, c.pointers.data(),
        d.pointers.data(), workspace.data(), workspace.size(), nullptr));
    auto expected = c.entries();
    for (auto& [index, value] : expected) {
      value *= -0.25;
    }
    const auto of_b = b.entries();
    for (const auto& [left, x] : a.entries()) {
      for (const auto& [right, y] : of_b) {
        if (const auto sum = expected.find({left.first, right.second});
            left.second == right.first && sum != expected.end()) {
          sum->second += 1.5 * x * y;
        }
      }
    }
    for (const auto& [index, value] : d.entries()) {
      ASSERT_LE(std::abs(value - expected.at(index)), is_double ? 1e-13 : 2e-5);
    }
  }
}

TEST_F(Client, RefusesBlocksThatDoNotFit) {
  const BlockMatrix a(handle, {4, 2}, {4, 2}, {0, 0}, CUDA_R_64F);
  const BlockMatrix b(handle, {3, 3}, {4, 2}, {0, 0}, CUDA_R_64F);
  EXPECT_EQ(create_product(handle, fresh_operation(), a, b, a, CUTENSOR_COMPUTE_DESC_64F),
            CUTENSOR_STATUS_INVALID_VALUE);
  EXPECT_NE(last_message.find("section 0 of mode 'k' has extent 4 in input 1 but 3"),
            std::string::npos)
      << last_message;
  EXPECT_EQ(create_product(handle, fresh_operation(), a, a, a, CUTENSOR_COMPUTE_DESC_32F),
            CUTENSOR_STATUS_NOT_SUPPORTED);
  ASSERT_OK(create_product(handle, fresh_operation(), a, a, a, CUTENSOR_COMPUTE_DESC_64F));
  make_plan();
  EXPECT_EQ(cutensorContract(handle, plan, &alpha, nullptr, nullptr, &beta, nullptr, nullptr,
                             nullptr, 0, nullptr),
            CUTENSOR_STATUS_INVALID_VALUE);
}

}  // namespace
}  // namespace einloom::test
