// Attributes, cache files, statuses and the log.
#include <array>
#include <fstream>

#include "compat/client.hpp"
#include "support/surroundings.hpp"

namespace einloom::test {
namespace {

class MatrixClient : public Client {
 protected:
  void SetUp() override {
    Client::SetUp();
    a.emplace(handle, std::vector{kI, kK}, CUDA_R_32F);
    b.emplace(handle, std::vector{kK, kJ}, CUDA_R_32F);
    c.emplace(handle, std::vector{kI, kJ}, CUDA_R_32F);
    ASSERT_OK(create(*a, CUTENSOR_COMPUTE_DESC_32F));
  }

  cutensorStatus_t create(const Tensor& first, cutensorComputeDescriptor_t compute) {
    return cutensorCreateContraction(handle, fresh_operation(), INPUT(first, IDENTITY),
                                     INPUT(*b, IDENTITY), INPUT(*c, IDENTITY), OUTPUT(*c), compute);
  }

  static testing::AssertionResult fails(cutensorStatus_t found, cutensorStatus_t expected,
                                        const char* text) {
    if (found == expected && last_message.find(text) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << cutensorGetErrorString(found) << ", " << last_message;
  }

  std::optional<Tensor> a;
  std::optional<Tensor> b;
  std::optional<Tensor> c;
};

TEST_F(MatrixClient, KeepsAndUsesAllSevenPreferences) {
  cutensorPlanPreference_t preference = nullptr;
  ASSERT_OK(cutensorCreatePlanPreference(handle, &preference, CUTENSOR_ALGO_DEFAULT,
                                         CUTENSOR_JIT_MODE_NONE));
  const std::array<std::int32_t, 7> values = {1, 0, 2, CUTENSOR_ALGO_TTGT, 1, 0, 80};
  for (int i = 0; i < 7; ++i) {
    const auto attribute = static_cast<cutensorPlanPreferenceAttribute_t>(i);
    std::int32_t kept = -9;
    ASSERT_OK(cutensorPlanPreferenceSetAttribute(handle, preference, attribute, &values[i], 4));
    ASSERT_OK(cutensorPlanPreferenceGetAttribute(handle, preference, attribute, &kept, 4));
    EXPECT_EQ(kept, values[i]);
  }
  cutensorLoggerSetMask(8);
  make_plan(CUTENSOR_WORKSPACE_MIN, preference);
  for (const char* fact : {"algorithm: ttgt", "arch: 80", "kernel_rank: 1"}) {
    EXPECT_NE(last_message.find(fact), std::string::npos) << last_message;
  }
  cutensorLoggerSetLevel(1);
  const std::int32_t numbered = 9999;
  ASSERT_OK(cutensorPlanPreferenceSetAttribute(handle, preference, CUTENSOR_PLAN_PREFERENCE_ALGO,
                                               &numbered, 4));
  cutensorPlan_t none = nullptr;
  EXPECT_TRUE(fails(cutensorCreatePlan(handle, &none, operation, preference, 0),
                    CUTENSOR_STATUS_NOT_SUPPORTED, "rank"));
  ASSERT_OK(cutensorDestroyPlanPreference(preference));
}

TEST_F(MatrixClient, CountsFlopsAndBytes) {
  float count = 0;
  ASSERT_OK(cutensorOperationDescriptorGetAttribute(
      handle, operation, CUTENSOR_OPERATION_DESCRIPTOR_FLOPS, &count, 4));
  EXPECT_EQ(count, 2 * 5 * 7 * 33);
  ASSERT_OK(cutensorOperationDescriptorGetAttribute(
      handle, operation, CUTENSOR_OPERATION_DESCRIPTOR_MOVED_BYTES, &count, 4));
  EXPECT_EQ(count, 4 * (5 * 33 + 33 * 7 + 2 * 5 * 7));
}

TEST_F(MatrixClient, WritesAndReadsBothCaches) {
  const ScratchFolder folder;
  const std::string path = folder / "cache";
  std::uint32_t count = 9;
  const auto read_plans = [&] {
    return cutensorHandleReadPlanCacheFromFile(handle, path.c_str(), &count);
  };
  const auto read_kernels = [&] { return cutensorReadKernelCacheFromFile(handle, path.c_str()); };
  EXPECT_EQ(read_plans(), CUTENSOR_STATUS_IO_ERROR);
  EXPECT_EQ(read_kernels(), CUTENSOR_STATUS_IO_ERROR);
  std::ofstream(path).close();
  ASSERT_OK(read_kernels());
  make_plan();
  ASSERT_OK(cutensorHandleWritePlanCacheToFile(handle, path.c_str()));
  EXPECT_EQ(read_kernels(), CUTENSOR_STATUS_INVALID_VALUE);
  ASSERT_OK(cutensorHandleResizePlanCache(handle, 0));
  EXPECT_EQ(read_plans(), CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE);
  ASSERT_OK(cutensorHandleResizePlanCache(handle, count));
  ASSERT_OK(read_plans());
  EXPECT_EQ(count, 1);
  ASSERT_OK(cutensorWriteKernelCacheToFile(handle, path.c_str()));
  ASSERT_OK(read_kernels());
  EXPECT_EQ(read_plans(), CUTENSOR_STATUS_INVALID_VALUE);
}

TEST_F(MatrixClient, GetsAStatusAndTheCauseForBadArguments) {
  constexpr cutensorStatus_t kInvalid = CUTENSOR_STATUS_INVALID_VALUE;
  constexpr cutensorStatus_t kUnsupported = CUTENSOR_STATUS_NOT_SUPPORTED;
  make_plan();
  const auto contract = [&](cutensorHandle_t with, const void* factor, const void* first) {
    return cutensorContract(with, plan, factor, first, b->data(), &beta, c->data(), c->data(),
                            nullptr, 0, nullptr);
  };
  EXPECT_TRUE(fails(contract(nullptr, &alpha, a->data()), CUTENSOR_STATUS_NOT_INITIALIZED,
                    "cutensorContract: the handle"));
  EXPECT_TRUE(fails(contract(handle, nullptr, a->data()), kInvalid, "a factor is null"));
  EXPECT_TRUE(fails(contract(handle, &alpha, nullptr), kInvalid, "pointer to A is null"));
  EXPECT_TRUE(fails(cutensorPermute(handle, plan, &alpha, a->data(), c->data(), nullptr), kInvalid,
                    "another kind"));
  EXPECT_TRUE(
      fails(cutensorPlanGetAttribute(handle, plan, CUTENSOR_PLAN_REQUIRED_WORKSPACE, &alpha, 4),
            kInvalid, "8 bytes, not 4"));
  EXPECT_TRUE(fails(cutensorCreate(nullptr), kInvalid, "is null"));
  EXPECT_TRUE(fails(create(*a, nullptr), kInvalid, "compute descriptor"));
  EXPECT_TRUE(fails(create(*a, CUTENSOR_COMPUTE_DESC_64F), kUnsupported, "FP64"));
  EXPECT_TRUE(fails(create({handle, {kI, kK}, CUDA_R_16F}, CUTENSOR_COMPUTE_DESC_32F), kUnsupported,
                    "A of type f16"));
  EXPECT_TRUE(fails(create({handle, {kK}, CUDA_R_32F}, CUTENSOR_COMPUTE_DESC_32F), kInvalid,
                    "is in no input"));
  cutensorTensorDescriptor_t tensor = nullptr;
  const auto describe = [&](std::int64_t extent, cudaDataType_t type) {
    return cutensorCreateTensorDescriptor(handle, &tensor, 1, &extent, nullptr, type, 4);
  };
  EXPECT_TRUE(fails(describe(0, CUDA_R_32F), kInvalid, "at least 1"));
  EXPECT_TRUE(fails(describe(1, CUDA_R_8I), kUnsupported, "DataType"));
}

TEST_F(Client, LogsToAFile) {
  const ScratchFolder folder;
  ASSERT_OK(cutensorLoggerOpenFile((folder / "log").c_str()));
  cutensorCreate(nullptr);
  ASSERT_OK(cutensorLoggerSetFile(nullptr));
  std::string line;
  std::getline(std::ifstream(folder / "log"), line);
  EXPECT_EQ(line, "[einloom][Error][cutensorCreate] the place for the handle is null");
  EXPECT_EQ(cutensorGetVersion(), CUTENSOR_VERSION);
}

}  // namespace
}  // namespace einloom::test
