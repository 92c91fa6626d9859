#include <numeric>

#include "cuda/handles.hpp"
#include "support/runner.hpp"
#include "support/strategies.hpp"

namespace einloom::test {
namespace {

// Each update reads the one before, so this also checks the order of overlapping launches.
TEST(Launcher, ChainsUpdatesInACapturedGraph) {
  EINLOOM_SKIP_WITHOUT_GPU();
  for (const std::int64_t length : {40, 9000}) {
    TestCase tested = dense_case("ak,kb->ab", {{'a', 24}, {'b', 16}, {'k', length}}, DataType::F64);
    const Context context;
    const Plan plan(context, tested.operation());
    const Buffer a = upload(context, tested.a.storage);
    const Buffer b = upload(context, tested.b.storage);
    const Buffer d = upload(context, tested.d.storage);
    const Buffer workspace(context, plan.required_workspace());
    char* output = static_cast<char*>(d.data()) + tested.d.origin;
    const OwnedStream stream = new_stream();
    const OwnedGraph graph = capture(stream.get(), [&] {
      for (int i = 0; i < 8; ++i) {
        plan.execute(1, a.data(), b.data(), i == 0 ? 0 : 1, output, output,
                     {workspace.data(), workspace.size()}, stream.get());
      }
    });
    ASSERT_EQ(cudaGraphLaunch(graph.get(), stream.get()), cudaSuccess);
    context.synchronize(stream.get());
    TestTensor result = tested.d;
    d.copy_to_host(result.storage.data(), d.size());
    tested.alpha = 8;
    EXPECT_TRUE(matches_reference(tested, result));
  }
}

// More tiles than the GPU has blocks, so that blocks loop and small inputs stay resident.
TEST(Launcher, ManyTilesPerBlockMatchTheReference) {
  EINLOOM_SKIP_WITHOUT_GPU();
  for (const DataType type : {DataType::F16, DataType::F32, DataType::C128}) {
    for (const char* subscripts : {"akb,ck->cba", "abk,kc->abc"}) {
      TestCase tested =
          dense_case(subscripts, {{'a', 376}, {'b', 360}, {'c', 12}, {'k', 24}}, type);
      tested.beta = 0.5;
      tested.strategy = kTileInPlace;
      const Outcome builtin = run_on_gpu(tested, {});
      const Outcome jit = run_on_gpu(tested, PlanPreference().set_jit_mode(JitMode::Default));
      EXPECT_TRUE(matches_reference(tested, builtin.d)) << builtin.kernel;
      EXPECT_TRUE(jit.d.storage == builtin.d.storage) << jit.kernel;
    }
  }
}

// More than 2^30 elements, so that byte offsets pass 2^32.
TEST(Launcher, PermutesMoreThan4GiBExactly) {
  EINLOOM_SKIP_WITHOUT_GPU();
  constexpr std::size_t kRows = std::size_t{1025} * 1024;
  std::vector<std::uint32_t> words(kRows * 1024);
  std::iota(words.begin(), words.end(), 0);
  const Context context;
  Buffer input(context, words.size() * 4);
  const Buffer output(context, input.size());
  input.copy_from_host(words.data(), input.size());
  einsum(context, "abc->cab", {{input.data(), {DataType::F32, {1025, 1024, 1024}}}},
         {output.data(), {DataType::F32, {1024, 1025, 1024}}});
  output.copy_to_host(words.data(), output.size());
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    wrong += words[i] != i % kRows * 1024 + i / kRows ? 1 : 0;
  }
  EXPECT_EQ(wrong, 0);
}

// 2^32 + 2^18 terms through broadcast modes: the indices are wide, the memory is not.
TEST(Launcher, SumsMoreThan2To32Terms) {
  EINLOOM_SKIP_WITHOUT_GPU();
  const Operand a{{DataType::F16, {1 << 18, (1 << 14) + 1}, {1, 0}}, {'k', 'l'}};
  const Operand b{{DataType::F16, {(1 << 14) + 1}}, {'l'}};
  TestCase tested(a, b, {{DataType::F32, {}}, {}});
  for (std::int64_t k = 0; k < 1 << 18; ++k) {
    tested.a.set(k, k % 1024 == 5 ? 1 : 0);
  }
  tested.b.assign({1});
  for (const std::uint64_t strategy : {kTileInPlace, kStreamed}) {
    tested.strategy = strategy;
    EXPECT_EQ(run_on_gpu(tested, {}).d.get(0), Exact(256 * ((1 << 14) + 1)));
  }
}

}  // namespace
}  // namespace einloom::test
