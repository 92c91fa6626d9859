#include <omp.h>

#include "support/block_case.hpp"
#include "support/every_backend.hpp"
#include "support/seeds.hpp"

namespace einloom::test {
namespace {

using Layout = BlockData::Layout;

class BlockPlans : public EveryBackend {
 protected:
  BlockData random_data(const BlockPattern& pattern, Layout layout = Layout::Packed) {
    BlockData data(context, DataType::F64, pattern, layout, random);
    data.randomize(random);
    return data;
  }

  BlockData run(const BlockPlan& plan, const std::vector<const void*>& inputs) {
    BlockData d(context, DataType::F64, plan.result().pattern(), Layout::Packed, random);
    const Buffer workspace(context, plan.required_workspace());
    plan.execute(1, inputs, 0, nullptr, d.upload(), {workspace.data(), workspace.size()});
    d.download();
    return d;
  }

  Random random{1};
};

BlockPattern diagonal_of(const Integers& rows, const Integers& columns) {
  std::vector<std::vector<std::int32_t>> coordinates(rows.size());
  for (std::int32_t i = 0; i < std::ssize(rows); ++i) {
    coordinates[i] = {i, i};
  }
  return {{rows, columns}, coordinates};
}

BlockOperand packed(const BlockPattern& pattern, std::string_view letters) {
  return {BlockTensorDescriptor(DataType::F64, pattern), labels_of(letters)};
}

TEST_P(BlockPlans, MatchADenseLoop) {
  const bool is_gpu = GetParam() == Backend::Cuda;
  on_all_cores((is_gpu ? 2400 : 600) * test_percent() / 100, [&](std::uint64_t seed) {
    const auto engine =
        seed % 4 == 3 ? std::nullopt : std::optional(static_cast<RaggedEngine>(seed % 4));
    check_block_case(context, seed, seed % 23 == 0 ? 1e7 : seed % 3 == 0 ? 4e5 : 2e4, engine);
  });
}

TEST_P(BlockPlans, AddTensorsOfOtherPatternsAndOrders) {
  const Integers rows = {2, 0, 3, 70};
  const Integers columns = {5, 1, 9};
  BlockData a = random_data(random_pattern({rows, columns}, 0.5, random), Layout::Strided);
  BlockData b = random_data(random_pattern({columns, rows}, 0.5, random), Layout::Scattered);
  const BlockPlan plan = BlockPlan::addition(context, {a.tensor(), labels_of("ij")},
                                             {b.tensor(), labels_of("ji")}, {labels_of("ij")});
  BlockData d(context, DataType::F64, plan.result().pattern(), Layout::Packed, random);
  const Buffer workspace(context, plan.required_workspace());
  plan.add(2, a.upload(), -4, b.upload(), d.upload(), {workspace.data(), workspace.size()});
  d.download();
  const std::array<std::vector<Exact>, 3> dense = {a.dense(), b.dense(), d.dense()};
  for (std::size_t i = 0; i < dense[2].size(); ++i) {
    ASSERT_LE(std::abs(dense[2][i] - 2.0L * dense[0][i] + 4.0L * dense[1][i % 15 * 75 + i / 15]),
              0x1p-50);
  }
  EXPECT_TRUE(throws(kInvalid, "input 2 of an addition", [&] {
    BlockPlan::addition(context, {a.tensor(), labels_of("ij")}, {b.tensor(), labels_of("ki")},
                        {labels_of("ij")});
  }));
}

TEST_P(BlockPlans, CutADenseOperandLikeTheOthers) {
  BlockData a = random_data(diagonal_of({2, 3}, {4, 1}));
  BlockData x = random_data(BlockPattern::full({{6}, {5}}));
  const TensorDescriptor transposed(DataType::F64, {5, 6}, {1, 5});
  const BlockPlan plan(context, {{a.tensor(), labels_of("ik")}, {transposed, labels_of("kj")}},
                       {labels_of("ij")});
  EXPECT_EQ(plan.result().pattern(), BlockPattern::full({{2, 3}, {6}}));
  const std::array<std::vector<Exact>, 3> dense = {a.dense(), x.dense(),
                                                   run(plan, {a.upload(), x.upload()}).dense()};
  for (int i = 0; i < 30; ++i) {
    Exact sum = 0;
    for (int k = 0; k < 5; ++k) {
      sum += dense[0][i / 6 * 5 + k] * dense[1][i % 6 * 5 + k];
    }
    EXPECT_LE(std::abs(dense[2][i] - sum), 0x1p-49);
  }
}

// As dense tensors, the first two would be the cheaper pair.
TEST_P(BlockPlans, OrderOperandsByTheirRealBlocks) {
  const Integers many(40, 20);
  const std::vector<BlockOperand> inputs = {packed(BlockPattern::full({{400}, many}), "ab"),
                                            packed(diagonal_of(many, many), "bc"),
                                            packed(diagonal_of(many, many), "cd")};
  const BlockPlan plan(context, inputs, {labels_of("ad")});
  EXPECT_EQ(plan.path(), (Path{{1, 2}, {0, 1}}));
  EXPECT_EQ(plan.pair_count(), 80);
  EXPECT_EQ(plan.flops(), 2.0 * 40 * 20 * 20 * (20 + 400));
  const Path given = {{0, 1}, {0, 1}};
  EXPECT_EQ(BlockPlan(context, inputs, {labels_of("ad")}, {.path = given}).path(), given);
  EXPECT_TRUE(throws(Status::InsufficientWorkspace, "the memory limit is 1000", [&] {
    BlockPlan(context, inputs, {labels_of("ad")}, {.memory_limit = 1000});
  }));
}

TEST_P(BlockPlans, TakeALongChain) {
  const BlockPattern pattern = diagonal_of({1, 1}, {1, 1});
  BlockData matrix = random_data(pattern);
  matrix.host.assign({2, -0.5});
  for (const int count : {20, 70}) {
    std::vector<BlockOperand> inputs;
    inputs.reserve(count);
    for (int i = 0; i < count; ++i) {
      inputs.push_back({matrix.tensor(), {i, i + 1}});
    }
    const BlockData d = run(BlockPlan(context, inputs, {{0, count}}),
                            std::vector<const void*>(count, matrix.upload()));
    EXPECT_EQ(d.host.values(),
              (std::vector<Exact>{std::ldexp(1.0, count), std::ldexp(1.0, -count)}));
  }
}

TEST_P(BlockPlans, SumManyBlocksWithTheSameBitsEachTime) {
  const Integers sections(30'000, 2);
  BlockData a = random_data(diagonal_of(sections, sections));
  const void* pointer = a.upload();
  const BlockPlan plan(context, {{a.tensor(), labels_of("ij")}, {a.tensor(), labels_of("ij")}}, {});
  const Exact found = run(plan, {pointer, pointer}).host.get(0);
  Exact sum = 0;
  for (const Exact value : a.host.values()) {
    sum += value * value;
  }
  EXPECT_LE(std::abs(found / sum - 1.0L), 1e-13);
  EXPECT_EQ(run(plan, {pointer, pointer}).host.get(0), found);
}

TEST_P(BlockPlans, GiveTheSameBitsOnAnyNumberOfThreads) {
  const Integers sections = {300, 7, 450};
  BlockData a = random_data(BlockPattern::full({sections, sections}));
  const void* pointer = a.upload();
  const BlockPlan plan(context, {{a.tensor(), labels_of("ik")}, {a.tensor(), labels_of("kj")}},
                       {labels_of("ji")});
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const BlockData alone = run(plan, {pointer, pointer});
  omp_set_num_threads(3);
  EXPECT_TRUE(run(plan, {pointer, pointer}).host.storage == alone.host.storage);
  omp_set_num_threads(threads);
}

TEST_P(BlockPlans, RefuseBadMemoryBeforeWritingAny) {
  const BlockPattern pattern = diagonal_of({2, 3}, {2, 3});
  const Buffer memory(context, 1024);
  auto* start = static_cast<double*>(memory.data());
  const auto copy = [&](const BlockTensorDescriptor& result, const void* a, void* d) {
    const BlockPlan plan(context, {packed(pattern, "ij")}, {labels_of("ij"), result});
    const Buffer workspace(context, plan.required_workspace());
    plan.execute(1, {&a, 1}, 0, nullptr, d, {workspace.data(), workspace.size()});
  };
  const BlockTensorDescriptor plain(DataType::F64, pattern);
  EXPECT_TRUE(
      throws(kInvalid, "the pointer to input 1 is null", [&] { copy(plain, nullptr, start); }));
  EXPECT_TRUE(throws(kInvalid, "not aligned",
                     [&] { copy(plain, static_cast<char*>(memory.data()) + 1, start + 64); }));
  EXPECT_TRUE(throws(kInvalid, "block (0, 0) of the result overlaps block (1, 1) of input 1",
                     [&] { copy(plain, start, start + 12); }));
  EXPECT_TRUE(
      throws(kInvalid, "block (1, 1) of the result overlaps block (0, 0) of the result", [&] {
        copy({DataType::F64, pattern, {0, 3}}, start, start + 64);
      }));
  EXPECT_TRUE(throws(kInvalid, "block (1, 1) of the result overlaps itself", [&] {
    copy({DataType::F64, pattern, {0, 4}, {2, 1, 2, 1}}, start, start + 64);
  }));
  const auto scattered = BlockTensorDescriptor::scattered(DataType::F64, pattern);
  std::array<void*, 2> pointers = {start + 64, start + 66};
  EXPECT_TRUE(throws(kInvalid, "overlaps block (0, 0) of the result",
                     [&] { copy(scattered, start, pointers.data()); }));
  pointers[1] = nullptr;
  EXPECT_TRUE(throws(kInvalid, "the pointer to block (1, 1) of the result is null",
                     [&] { copy(scattered, start, pointers.data()); }));
  // Blocks that interleave share no element.
  EXPECT_NO_THROW(copy({DataType::F64, pattern, {0, 2}, {5, 1, 5, 1}}, start, start + 64));
  context.synchronize();
}

EINLOOM_TEST_ON_EVERY_BACKEND(BlockPlans);

TEST(BlockPatterns, FindBlocksInAnyOrder) {
  const BlockPattern pattern({{2, 3}, {4, 0, 1}}, {{1, 2}, {0, 0}, {1, 1}});
  EXPECT_EQ(pattern.offsets(), (Integers{0, 3, 11, 11}));
  EXPECT_EQ(pattern.find(std::array{0, 0}), 1);
  EXPECT_EQ(pattern.find(std::array{1, 2}), 0);
  EXPECT_EQ(pattern.find(std::array{1, 0}), std::nullopt);
  // Its coordinates do not fit in one 64-bit key.
  std::vector<std::vector<std::int32_t>> wide(3, std::vector<std::int32_t>(40, 99));
  wide[1][39] = wide[2][0] = 5;
  const BlockPattern of_many_modes(Sections(40, Integers(100, 1)), wide);
  for (std::size_t block = 0; block < wide.size(); ++block) {
    EXPECT_EQ(of_many_modes.find(wide[block]), block);
  }
}

TEST(BlockPatterns, NameWhatIsWrong) {
  const Sections sections = {{2, 3}, {4, 1}};
  EXPECT_TRUE(throws(kInvalid, "block (0, 2) names section 2 of mode 1, which has 2", [&] {
    BlockPattern(sections, {{0, 2}});
  }));
  EXPECT_TRUE(throws(kInvalid, "blocks 0 and 2 have the same coordinate (1, 0)", [&] {
    BlockPattern(sections, {{1, 0}, {0, 0}, {1, 0}});
  }));
  EXPECT_TRUE(throws(kInvalid, "section 1 of mode 0 has extent -3", [] {
    BlockPattern::full({{2, -3}});
  }));
  EXPECT_TRUE(throws(Status::NotSupported, "more than 2147483647 elements", [] {
    BlockPattern::full({{1 << 16}, {1 << 15}});
  }));
  const auto plan = [&](const BlockOperand& b) {
    BlockPlan(Context(Backend::Cpu), {packed(BlockPattern::full(sections), "ik"), b},
              {labels_of("i")});
  };
  EXPECT_TRUE(
      throws(kInvalid, "section 0 of mode 'k' has extent 4 in input 1 but 3 in input 2", [&] {
        plan(packed(BlockPattern::full({{3, 2}}), "k"));
      }));
  EXPECT_TRUE(throws(kInvalid, "mode 'k' has 2 sections in input 1 but 1 in input 2",
                     [&] { plan(packed(BlockPattern::full({{5}}), "k")); }));
  EXPECT_TRUE(throws(kInvalid, "mode 'k' has extent 5 in input 1 but 6 in input 2", [&] {
    plan({TensorDescriptor(DataType::F64, {6}), {'k'}});
  }));
  EXPECT_TRUE(throws(Status::NotSupported, "one type", [&] {
    plan({TensorDescriptor(DataType::F32, {5}), {'k'}});
  }));
}

}  // namespace
}  // namespace einloom::test
