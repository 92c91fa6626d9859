// Tensor maps against the driver and the hardware.
#include "cuda/tensor_map.hpp"

#include <cuda_runtime_api.h>

#include "cuda/compiler.hpp"
#include "support/access.hpp"
#include "support/random_case.hpp"
#include "support/runner.hpp"

namespace einloom::test {
namespace {

using Bytes = std::vector<unsigned char>;
using Coordinates = std::array<int, 5>;
using Interleave = TensorMapInterleave;
using Swizzle = TensorMapSwizzle;
using Numbers = std::vector<std::uint64_t>;

constexpr std::size_t kSharedBytes = 32768;
constexpr unsigned char kUntouched = 0xEE;

// Loads one box, and returns all of shared memory and then whether exactly `bytes` have arrived.
constexpr const char* kSource = R"(
struct alignas(128) Map { char bytes[128]; };
struct Coordinates { int at[5]; };
#define LOAD(rank, list) asm volatile("cp.async.bulk.tensor." #rank "d.shared::cluster.global" \
    ".mbarrier::complete_tx::bytes [%0], [%1, {" list "}], [%2];" :: "r"(target), "l"(&map), \
    "r"(barrier), "r"(c.at[0]), "r"(c.at[1]), "r"(c.at[2]), "r"(c.at[3]), "r"(c.at[4]) : "memory")
extern "C" __global__ void load(const __grid_constant__ Map map, Coordinates c, int rank,
                                unsigned bytes, unsigned long long* result) {
  __shared__ __align__(1024) unsigned long long box[4096];
  __shared__ unsigned long long state;
  const unsigned target = __cvta_generic_to_shared(box);
  const unsigned barrier = __cvta_generic_to_shared(&state);
  for (auto& word : box) word = 0xEEEEEEEEEEEEEEEE;
  asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
               "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(barrier), "r"(bytes) : "memory");
  if (rank == 1) LOAD(1, "%3");
  if (rank == 2) LOAD(2, "%3, %4");
  if (rank == 3) LOAD(3, "%3, %4, %5");
  if (rank == 4) LOAD(4, "%3, %4, %5, %6");
  if (rank == 5) LOAD(5, "%3, %4, %5, %6, %7");
  unsigned done = 0;
  for (const long long start = clock64(); !done && clock64() - start < 20000000;)
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(barrier) : "memory");
  for (int i = 0; i < 4096; ++i) result[i] = box[i];
  result[4096] = done;
})";

class TensorMaps : public testing::Test {
 protected:
  void SetUp() override {
    if (context.gpu_arch() != 90) {
      GTEST_SKIP() << "needs an sm_90 GPU";
    }
    const std::string cubin = detail::cuda::compile(kSource, 90).cubin;
    CUmodule module = nullptr;
    ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
    ASSERT_EQ(detail::cuda::driver().load_module(&module, cubin.data()), CUDA_SUCCESS);
    ASSERT_EQ(detail::cuda::driver().function(&kernel_, module, "load"), CUDA_SUCCESS);
  }

  // Shared memory after the load, with the swizzle undone.
  Bytes load(const TensorMapBuilder& builder, const Buffer& tensor, Coordinates at) const {
    const auto& described = detail::Access::description(builder);
    TensorMap map = builder.encode(context, tensor.data());
    const Buffer result(context, kSharedBytes + 8);
    auto rank = static_cast<int>(described.rank);
    auto bytes = static_cast<unsigned>(builder.box_bytes());
    void* target = result.data();
    std::array<void*, 5> parameters = {&map, &at, &rank, &bytes, &target};
    const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, 0};
    EXPECT_EQ(detail::cuda::driver().launch(&config, kernel_, parameters.data(), nullptr),
              CUDA_SUCCESS);
    Bytes raw(result.size());
    result.copy_to_host(raw.data(), raw.size());
    EXPECT_EQ(raw[kSharedBytes], 1) << "box_bytes() is not what arrived";
    const std::size_t rows = std::size_t{1} << static_cast<int>(described.swizzle);
    Bytes plain(kSharedBytes);
    for (std::size_t i = 0; i < plain.size(); ++i) {
      plain[i] = raw[i ^ (i / 128 % rows * 16)];
    }
    return plain;
  }

  Context context;

 private:
  CUfunction kernel_ = nullptr;
};

TEST_F(TensorMaps, BuilderAndDriverAgreeOnRandomDescriptions) {
  Random random(1);
  const auto mostly = [&](const Numbers& usual, const Numbers& rare) {
    return pick(random, random() % 40 != 0 ? usual : rare);
  };
  constexpr std::uint64_t kOne = 1;
  std::array<int, 2> verdicts{};
  for (int trial = 0; trial < 20'000; ++trial) {
    const auto extent = [&] {
      return mostly({1, 2, 7, 128, 1000}, {0, kOne << 32, (kOne << 32) + 1});
    };
    const auto step = [&] { return mostly({1, 1, 1, 2, 3}, {0, 8, 9}); };
    TensorMapBuilder map(
        static_cast<TensorMapType>(random() % 14 == 0 ? random() % 16 : random() % 13), extent(),
        mostly({2, 4, 8, 16, 16, 24, 32, 64, 128}, {0, 1, 256, 257}), step());
    for (std::uint64_t more = random() % 5; more > 0; --more) {
      map.add_dimension(extent(),
                        mostly({32, 64, 3200, 1 << 25}, {0, 8, 48, kOne << 40, (kOne << 40) - 32}),
                        mostly({1, 2, 3, 8, 16, 1 + random() % 256}, {0, 256, 257}), step());
    }
    map.set_interleave(static_cast<Interleave>(pick(random, Numbers{0, 0, 1, 2})))
        .set_swizzle(static_cast<Swizzle>(mostly({0, 1, 1, 2, 3}, {4, 5, 6})))
        .set_l2_promotion(static_cast<TensorMapL2Promotion>(random() % 4))
        .set_fill(random() % 6 == 0 ? TensorMapFill::Nan : TensorMapFill::Zero);
    const auto* address = reinterpret_cast<const void*>(
        mostly({4096, 4096, 4112, 4128}, {0, 4097, 4104, kOne << 56, kOne << 57}));
    std::string complaint;
    try {
      map.check(address);
    } catch (const Error& error) {
      complaint = error.what();
    }
    // The driver's documentation has this rule, but the driver does not enforce it. It is checked
    // last.
    const bool accepted =
        complaint.empty() || complaint.find("needs the swizzle bytes32") != std::string::npos;
    TensorMap encoded{};
    ASSERT_EQ(detail::cuda::encode_unchecked(map, address, encoded) == CUDA_SUCCESS, accepted)
        << "trial " << trial << ": " << complaint;
    ++verdicts[complaint.empty() ? 1 : 0];
  }
  EXPECT_GT(std::min(verdicts[0], verdicts[1]), 3000);
}

// The layout that docs/tensor_maps.md describes.
Bytes expected_box(const TensorMapBuilder& builder, std::size_t element_bytes, const Bytes& tensor,
                   const Coordinates& at) {
  const auto& map = detail::Access::description(builder);
  const bool interleaved = map.interleave != Interleave::None;
  const std::size_t unit =
      interleaved ? 16 * static_cast<std::size_t>(map.interleave) : element_bytes;
  std::vector<std::optional<std::size_t>> sources = {0};
  for (std::size_t i = 0; i < map.rank; ++i) {
    const TensorMapDimension& dimension = map.dimensions[i];
    const std::int64_t box = interleaved && i + 2 == map.rank ? 1 : dimension.box;
    std::vector<std::optional<std::size_t>> extended;
    for (std::int64_t index = at[i]; index < at[i] + box;
         index += i == 0 && !interleaved ? 1 : dimension.step) {
      const bool inside = index >= 0 && index < static_cast<std::int64_t>(dimension.extent);
      for (const auto& source : sources) {
        extended.push_back(
            inside && source
                ? std::optional(*source + index * (i == 0 ? unit : dimension.stride_bytes))
                : std::nullopt);
      }
    }
    sources = std::move(extended);
  }
  const std::size_t line = map.dimensions[0].box;
  const std::size_t pitch = interleaved || map.swizzle == Swizzle::None
                                ? line * unit
                                : std::size_t{16} << static_cast<int>(map.swizzle);
  Bytes box(kSharedBytes, kUntouched);
  for (std::size_t i = 0; i < sources.size() * unit; ++i) {
    const std::optional<std::size_t>& source = sources[i / unit];
    box.at(i / (line * unit) * pitch + i % (line * unit)) =
        source ? tensor.at(*source + i % unit) : 0;
  }
  return box;
}

TEST_F(TensorMaps, RandomBoxesArriveAsDocumented) {
  Random random(2);
  const std::vector<std::pair<TensorMapType, std::uint32_t>> types = {{TensorMapType::U8, 1},
                                                                      {TensorMapType::F16, 2},
                                                                      {TensorMapType::BF16, 2},
                                                                      {TensorMapType::F32, 4},
                                                                      {TensorMapType::U64, 8}};
  for (int trial = 0; trial < 600; ++trial) {
    const auto interleave = static_cast<Interleave>(trial % 3);
    const auto swizzle =
        interleave == Interleave::Bytes32 ? Swizzle::Bytes32 : static_cast<Swizzle>(random() % 4);
    const auto [type, bytes] = pick(random, types);
    const int vector = static_cast<int>(16 / bytes);
    const bool plain = interleave == Interleave::None;
    const std::uint64_t extent = 1 + random() % 40;
    TensorMapBuilder map(type, extent, vector * (1 + random() % 2), 1 + random() % 2);
    Coordinates at = {(static_cast<int>(random() % 4) - 1) * (plain ? vector : 3)};
    std::uint64_t stride = 32 * (extent + random() % 2);
    for (std::size_t i = 1, rank = plain ? 1 + random() % 5 : 3 + random() % 3; i < rank; ++i) {
      const std::uint64_t count = 1 + random() % 4;
      map.add_dimension(count, stride, 1 + random() % 3, 1 + random() % 2);
      at[i] = static_cast<int>(random() % (count + 1)) - (random() % 8 == 0 ? 1 : 0);
      stride *= count;
    }
    map.set_interleave(interleave).set_swizzle(swizzle);
    Bytes tensor(stride);
    std::generate(tensor.begin(), tensor.end(), [&] { return 1 + random() % 200; });
    ASSERT_TRUE(load(map, upload(context, tensor), at) == expected_box(map, bytes, tensor, at))
        << "trial " << trial;
  }
}

TEST_F(TensorMaps, LoadTilesOfChannelBlockedTensors) {
  const Integers extents = {3, 21, 6, 11};  // N, C, H, W
  const Operand plain{{DataType::F16, extents}, labels_of("nchw")};
  for (const auto& [interleave, block] :
       {std::pair(Interleave::None, 8), {Interleave::Bytes16, 8}, {Interleave::Bytes32, 16}}) {
    const TensorDescriptor blocked =
        TensorDescriptor::channel_blocked(DataType::F16, extents, {1, block});
    TestCase tested = unary_case(Form::Permutation, plain, {blocked, plain.labels});
    Random random(3);
    tested.a.randomize(random);
    const TestTensor d = run_plan(context, tested, Plan(context, tested.operation())).d;
    const Buffer tensor = upload(
        context, {d.storage.begin() + static_cast<std::ptrdiff_t>(d.origin), d.storage.end()});

    // A tile of 8 x 3 pixels of one channel block, in two images. Without an interleave, a block's
    // channels are a dimension of their own.
    const auto stride = [&](std::size_t mode) { return 2 * blocked.strides()[mode]; };
    const bool interleaved = interleave != Interleave::None;
    TensorMapBuilder map =
        interleaved
            ? TensorMapBuilder(TensorMapType::F16, 11, 8)
            : TensorMapBuilder(TensorMapType::F16, block, block).add_dimension(11, stride(3), 8);
    map.add_dimension(6, stride(2), 3)
        .add_dimension(detail::ceil_div(21, block), stride(1), 1)
        .add_dimension(3, stride(0), 2);
    map.set_interleave(interleave).set_swizzle(block == 16 ? Swizzle::Bytes32 : Swizzle::None);
    for (int first_channel = 0; first_channel < 21; first_channel += block) {
      const int index = first_channel / block;
      const Bytes tile = load(
          map, tensor, interleaved ? Coordinates{5, 4, index, 1} : Coordinates{0, 5, 4, index, 1});
      for (int i = 0; i < block * 8 * 3 * 2; ++i) {
        const int c = first_channel + i % block;
        const int w = 5 + i / block % 8;
        const int h = 4 + i / block / 8 % 3;
        const int n = 1 + i / block / 24;
        const Exact expected =
            c < 21 && h < 6 && w < 11 ? tested.a.get(((n * 21 + c) * 6 + h) * 11 + w) : 0;
        ASSERT_EQ(static_cast<float>(reinterpret_cast<const Float16*>(tile.data())[i]),
                  expected.real())
            << interleave << " element " << i;
      }
    }
  }
}

}  // namespace
}  // namespace einloom::test
