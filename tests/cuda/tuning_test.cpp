// Autotuning, the JIT and threads on a real GPU. tests/host has their logic.
#include <chrono>
#include <semaphore>
#include <thread>

#include "cuda/gpu.hpp"
#include "cuda/handles.hpp"
#include "support/access.hpp"
#include "support/random_case.hpp"
#include "support/runner.hpp"
#include "support/strategies.hpp"
#include "support/surroundings.hpp"

namespace einloom::test {
namespace {

PlanPreference tuning(JitMode jit = JitMode::None) {
  return PlanPreference().set_autotune_mode(AutotuneMode::Incremental).set_jit_mode(jit);
}

// D += A B, again and again, from a D of zeros.
class Updates {
 public:
  Updates(const Context& context, std::int64_t length)
      : tested_(dense_case("kab,ck->acb", {{'a', 24}, {'b', 6}, {'c', 40}, {'k', length}},
                           DataType::F64)),
        a_(upload(context, tested_.a.storage)),
        b_(upload(context, tested_.b.storage)),
        d_(upload(context, zeros().storage)),
        workspace_(context,
                   estimate_workspace(context, operation(), {}, WorkspacePreference::Max)) {}

  Operation operation() const { return tested_.operation(); }

  void run(const Plan& plan, Stream stream, int times = 1) const {
    char* d = static_cast<char*>(d_.data()) + tested_.d.origin;
    for (int i = 0; i < times; ++i) {
      plan.execute(1, a_.data(), b_.data(), 1, d, d, {workspace_.data(), workspace_.size()},
                   stream);
    }
  }

  testing::AssertionResult ran(int times, Stream stream) {
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    TestTensor result = tested_.d;
    d_.copy_to_host(result.storage.data(), d_.size());
    tested_.alpha = times;
    return matches_reference(tested_, result);
  }

 private:
  TestTensor zeros() const {
    TestTensor d = tested_.d;
    d.assign({0});
    return d;
  }

  TestCase tested_;
  Buffer a_;
  Buffer b_;
  Buffer d_;
  Buffer workspace_;
};

class GpuTuning : public testing::Test {
 protected:
  void SetUp() override { EINLOOM_SKIP_WITHOUT_GPU(); }

  Context context;
};

TEST_F(GpuTuning, GivesTheSameBitsAtEveryStageWithAndWithoutJit) {
  const std::array flavours = {Flavour::Tiled, Flavour::LongSum, Flavour::Matrices, Flavour::Odd,
                               Flavour::Qubits};
  const std::array forms = {Form::Contraction, Form::Reduction, Form::Contraction, Form::Ternary};
  std::atomic<int> tuned = 0;
  on_threads(16, [&](int thread) {
    for (int seed = thread; seed < 64; seed += 16) {
      const TestCase tested = random_case(flavours[seed % 5], 2'000'000 + seed, forms[seed % 4]);
      const auto plan = [&](const PlanPreference& preference) {
        return Plan(context, tested.operation(), preference, tested.workspace_limit);
      };
      const Outcome first = run_plan(context, tested, plan({}));
      EXPECT_TRUE(matches_reference(tested, first.d));
      for (const JitMode jit : {JitMode::None, JitMode::Default}) {
        const bool has_choice = plan(tuning(jit)).is_tuning();
        for (int stage = 0; stage < 14; ++stage) {
          EXPECT_TRUE(run_plan(context, tested, plan(tuning(jit))).d.storage == first.d.storage)
              << "stage " << stage << " of " << tested.describe();
        }
        tuned += has_choice && !plan(tuning(jit)).is_tuning() ? 1 : 0;
      }
    }
  });
  EXPECT_GT(tuned, 64);
}

TEST_F(GpuTuning, NeitherWaitsForTheStreamNorRepeatsAnUpdate) {
  Updates updates(context, 3000);
  const Plan plan(context, updates.operation(), tuning());
  const OwnedStream stream = new_stream();
  struct Gate {
    std::binary_semaphore open{0};
    std::atomic<bool> was_forced = false;
  } gate;
  const auto hold_stream = [](void* data) {
    auto* held = static_cast<Gate*>(data);
    held->was_forced = !held->open.try_acquire_for(std::chrono::seconds(20));
  };
  ASSERT_EQ(cudaLaunchHostFunc(stream.get(), hold_stream, &gate), cudaSuccess);
  updates.run(plan, stream.get(), 16);
  EXPECT_TRUE(plan.is_tuning());
  gate.open.release();
  EXPECT_TRUE(updates.ran(16, stream.get()));
  EXPECT_FALSE(gate.was_forced);
  EXPECT_FALSE(plan.is_tuning());
}

TEST_F(GpuTuning, PausesDuringACaptureThatOutlivesItsPlan) {
  Updates updates(context, 500);
  const OwnedStream stream = new_stream();
  const OwnedStream other = new_stream();
  Updates beside(context, 500);
  const Plan begun(context, updates.operation(), tuning());
  updates.run(begun, stream.get(), 2);
  const OwnedGraph graph = capture(stream.get(), [&] {
    updates.run(begun, stream.get(), 2);
    EXPECT_TRUE(begun.is_tuning());
    beside.run(begun, other.get(), 3);
    const Plan fresh(Context(), updates.operation(), tuning(JitMode::Default));
    updates.run(fresh, stream.get());
  });
  for (int i = 0; i < 2; ++i) {
    ASSERT_EQ(cudaGraphLaunch(graph.get(), stream.get()), cudaSuccess);
  }
  updates.run(begun, stream.get(), 8);
  EXPECT_TRUE(updates.ran(16, stream.get()));
  EXPECT_TRUE(beside.ran(3, other.get()));
  EXPECT_FALSE(begun.is_tuning());
}

TEST_F(GpuTuning, ServesSixteenThreadsOnSixteenStreams) {
  context.resize_plan_cache(6);
  on_threads(16, [&](int thread) {
    Updates updates(context, 300 + 1000 * (thread % 4));
    const OwnedStream stream = new_stream();
    for (int i = 0; i < 32; ++i) {
      const JitMode jit = (thread + i) % 3 == 0 ? JitMode::Default : JitMode::None;
      updates.run(Plan(context, updates.operation(), tuning(jit)), stream.get());
    }
    EXPECT_TRUE(updates.ran(32, stream.get()));
  });
}

TEST_F(GpuTuning, EinsumKeepsItsBitsWhenTheJitTakesOver) {
  const TestCase tested =
      dense_case("akb,kc->cba", {{'a', 72}, {'b', 56}, {'c', 1000}, {'k', 1000}}, DataType::F64);
  const Buffer a = upload(context, tested.a.storage);
  const Buffer b = upload(context, tested.b.storage);
  const auto result_after = [&](int calls) {
    std::vector<unsigned char> bytes = tested.d.storage;
    const Buffer d = upload(context, bytes);
    for (int i = 0; i < calls; ++i) {
      einsum(context, "akb,kc->cba",
             {{a.data(), tested.a.operand.tensor}, {b.data(), tested.b.operand.tensor}},
             {static_cast<char*>(d.data()) + tested.d.origin, tested.d.operand.tensor});
    }
    d.copy_to_host(bytes.data(), bytes.size());
    return bytes;
  };
  LogRecord log;
  const std::vector<unsigned char> first = result_after(1);
  EXPECT_EQ(log.count("a kernel for sm_"), 0);
  on_threads(1, [&](int) { result_after(3000); });
  EXPECT_EQ(log.count("specialized kernels take over"), 1);
  EXPECT_TRUE(result_after(1) == first);
}

TEST_F(GpuTuning, AKernelOfOpenSizesGivesTheBuiltInBits) {
  const std::array flavours = {Flavour::Tiled, Flavour::LongSum, Flavour::Matrices, Flavour::Odd,
                               Flavour::Qubits};
  on_threads(16, [&](int thread) {
    for (int seed = thread; seed < 80; seed += 16) {
      const TestCase tested = random_case(flavours[seed % 5], 3'000'000 + seed, Form::Contraction);
      const auto task = task_of(tested);
      const detail::GpuRequest request{.device = detail::Access::gpu(context)->model(),
                                       .workspace_limit = tested.workspace_limit};
      const detail::GpuProgram builtin =
          write_program(*task, strategies_for(*task, request, kTileInPlace), request);
      const auto bits_of = [&](const detail::GpuProgram& program) {
        const Plan plan =
            detail::Access::plan(context, tested.operation(), program, request.device.arch);
        return run_plan(context, tested, plan).d.storage;
      };
      EXPECT_TRUE(bits_of(builtin.with_structure_kernel()) == bits_of(builtin))
          << tested.describe();
    }
  });
}

TEST_F(GpuTuning, UnloadsNoKernelThatIsQueuedOrCaptured) {
  const PlanPreference fleeting =
      PlanPreference().set_jit_mode(JitMode::Default).set_cache_mode(CacheMode::None);
  const auto load_others = [&](std::int64_t first) {
    on_threads(16, [&](int thread) {
      for (std::int64_t extent = first + thread; extent < first + 144; extent += 16) {
        const Operand vector{{DataType::F32, {extent}}, {0}};
        const Plan plan(context, Permutation(vector, vector), fleeting);
      }
    });
  };
  const OwnedStream stream = new_stream();
  const OwnedStream other = new_stream();
  Updates captured(context, 501);
  Updates queued(context, 502);
  const OwnedGraph graph = capture(stream.get(), [&] {
    captured.run(Plan(context, captured.operation(), fleeting), stream.get());
    load_others(2);
  });
  const auto stall = [](void*) { std::this_thread::sleep_for(std::chrono::seconds(3)); };
  {
    const Plan plan(context, queued.operation(), fleeting);
    ASSERT_EQ(cudaLaunchHostFunc(other.get(), stall, nullptr), cudaSuccess);
    queued.run(plan, other.get(), 5);
  }
  load_others(2);
  ASSERT_EQ(cudaGraphLaunch(graph.get(), stream.get()), cudaSuccess);
  EXPECT_TRUE(captured.ran(1, stream.get()));
  EXPECT_TRUE(queued.ran(5, other.get()));
}

TEST_F(GpuTuning, RefusesAPlanForALaterCard) {
  if (context.gpu_arch() >= 100) {
    GTEST_SKIP() << "needs a GPU before sm_100";
  }
  Updates updates(context, 10);
  const Plan plan(context, updates.operation(), tuning().set_gpu_arch(100));
  EXPECT_TRUE(throws(Status::ArchMismatch, "is for sm_100", [&] { updates.run(plan, nullptr); }));
  EXPECT_TRUE(updates.ran(0, nullptr));
}

}  // namespace
}  // namespace einloom::test
