// Networks whose steps run in groups.
#include <numeric>

#include "cpu/blockwise.hpp"
#include "plan/plan_state.hpp"
#include "problem/group.hpp"
#include "support/access.hpp"
#include "support/chain_case.hpp"
#include "support/every_backend.hpp"
#include "support/seeds.hpp"

namespace einloom::test {
namespace {

NetworkPlan plan_of_chain(const Context& context, const ChainCase& tested,
                          NetworkOptions options = {}) {
  std::vector<Labels> terms;
  std::vector<TensorDescriptor> tensors;
  for (const Operand& operand : tested.operands()) {
    terms.push_back(operand.labels);
    tensors.push_back(operand.tensor);
    options.conjugate.push_back(operand.op == Operator::Conjugate);
  }
  return {context, Expression(terms, tested.output.operand.labels), tensors,
          tested.output.operand.tensor, options};
}

TestTensor result_of_chain(const Context& context, const ChainCase& tested,
                           const NetworkPlan& plan) {
  return run_chain(context, tested, plan.required_workspace(),
                   [&](auto inputs, void* output, Workspace workspace) {
                     plan.update(tested.alpha, inputs, tested.beta, output, workspace);
                   });
}

bool is_fused(const NetworkPlan& plan) {
  return plan.explain().find("fused with") != std::string::npos;
}

struct Circuit {
  std::vector<Labels> terms;
  Labels output;
  std::vector<TensorDescriptor> tensors;

  // Each layer has a gate on every other pair of neighbours, or on random pairs.
  Circuit(int qubits, int depth, bool on_neighbours, DataType type) : output(qubits) {
    std::iota(output.begin(), output.end(), 0);
    terms.push_back(output);
    tensors.emplace_back(type, Integers(qubits, 2));
    Labels order = output;
    Random random(1);
    std::int32_t next = qubits;
    for (int layer = 0; layer < depth; ++layer) {
      if (!on_neighbours) {
        std::shuffle(order.begin(), order.end(), random);
      }
      for (int i = on_neighbours ? layer % 2 : 0; i + 1 < qubits; i += 2, next += 2) {
        terms.push_back({next, next + 1, std::exchange(output[order[i]], next),
                         std::exchange(output[order[i + 1]], next + 1)});
        tensors.emplace_back(type, Integers(4, 2));
      }
    }
  }
};

class Fusion : public EveryBackend {};

ChainCase element_operator(std::int64_t elements, DataType type) {
  return dense_chain("eijk,ai,bj,ck,eabc,al,bm,cn->elmn",
                     {{'e', elements},
                      {'i', 4},
                      {'j', 4},
                      {'k', 4},
                      {'a', 5},
                      {'b', 5},
                      {'c', 5},
                      {'l', 4},
                      {'m', 4},
                      {'n', 4}},
                     type);
}

TEST_P(Fusion, KeepsIntermediatesOutOfMemory) {
  for (ChainCase tested :
       {element_operator(9001, DataType::F64),
        dense_chain("gi,ij,gj->g", {{'g', 100'003}, {'i', 12}, {'j', 21}}, DataType::F32),
        dense_chain("zab,zbc,zdc->zad", {{'z', 70'001}, {'a', 3}, {'b', 3}, {'c', 4}, {'d', 3}},
                    DataType::C64),
        dense_chain("gi,g,gj->ij", {{'g', 100'003}, {'i', 10}, {'j', 11}}, DataType::C128)}) {
    tested.inputs[1].operand.op = Operator::Conjugate;
    const NetworkPlan plan = plan_of_chain(context, tested);
    EXPECT_TRUE(is_fused(plan)) << plan.explain();
    EXPECT_LT(plan.required_workspace(), 1 << 20) << plan.explain();
    EXPECT_TRUE(matches_reference(tested, result_of_chain(context, tested, plan)))
        << plan.explain();

    Random random(2);
    tested.output.randomize(random);
    tested.alpha = 0.5;
    tested.beta = -2;
    const TestTensor updated = result_of_chain(context, tested, plan);
    EXPECT_TRUE(matches_reference(tested, updated)) << plan.explain();

    const NetworkPlan tight =
        plan_of_chain(context, tested,
                      {.preference = PlanPreference().set_jit_mode(JitMode::Default),
                       .memory_limit = plan.intermediate_bytes()});
    EXPECT_EQ(tight.slice_count(), 1);
    EXPECT_EQ(result_of_chain(context, tested, tight).storage, updated.storage) << tight.explain();
  }
}

TEST_P(Fusion, WorksWithinSlices) {
  const ChainCase tested = element_operator(12'000, DataType::F64);
  for (const SlicedMode sliced :
       {SlicedMode{'e', 6000}, SlicedMode{'e', 7000}, SlicedMode{'a', 1}}) {
    const NetworkPlan plan = plan_of_chain(context, tested, {.sliced_modes = {sliced}});
    EXPECT_TRUE(is_fused(plan) || sliced.chunk != 6000) << plan.explain();
    EXPECT_TRUE(matches_reference(tested, result_of_chain(context, tested, plan)))
        << plan.explain();
  }
}

TEST_P(Fusion, ReportsTheRoomThatItsCutsWereChosenFor) {
  const ChainCase tested = element_operator(24'000, DataType::F64);
  NetworkOptions options{.memory_limit = 20 << 20, .min_slices = 2};
  const NetworkPlan fused = plan_of_chain(context, tested, options);
  options.preference.set_math_mode(MathMode::Pedantic);
  EXPECT_TRUE(is_fused(fused)) << fused.explain();
  EXPECT_GE(fused.intermediate_bytes(),
            plan_of_chain(context, tested, options).intermediate_bytes());
}

TEST_P(Fusion, LeavesPedanticAlone) {
  EXPECT_FALSE(
      is_fused(plan_of_chain(context, element_operator(9001, DataType::F64),
                             {.preference = PlanPreference().set_math_mode(MathMode::Pedantic)})));
}

TEST_P(Fusion, AppliesACircuitInPasses) {
  const Circuit circuit(19, 3, false, DataType::C64);
  Random random(3);
  const auto count = static_cast<int>(circuit.terms.size());
  ChainCase tested{{}, TestTensor({circuit.tensors[0], circuit.output}, 0, 64), {}};
  for (int i = 0; i < count; ++i) {
    tested.inputs.emplace_back(Operand{circuit.tensors[i], circuit.terms[i]}).randomize(random);
    if (i > 0) {
      tested.steps.push_back({i == 1 ? 0 : count + i - 2, i});
    }
  }
  const NetworkPlan plan = plan_of_chain(context, tested);
  EXPECT_TRUE(matches_reference(tested, result_of_chain(context, tested, plan))) << plan.explain();
}

TEST_P(Fusion, MatchesLongDoubleStepsOnRandomChains) {
  std::atomic<int> fused = 0;
  on_all_cores(60 * test_percent() / 100, [&](std::uint64_t seed) {
    Random random(seed);
    const ChainCase tested =
        random_chain(random, seed % 2 == 0 ? DataType::C128 : DataType::F64, 3'000'000);
    const NetworkPlan plan = plan_of_chain(context, tested);
    fused += is_fused(plan) ? 1 : 0;
    EXPECT_TRUE(matches_reference(tested, result_of_chain(context, tested, plan)))
        << plan.explain();
  });
  EXPECT_TRUE(test_percent() < 100 || fused > 0);
}

EINLOOM_TEST_ON_EVERY_BACKEND(Fusion);

TEST(FusionOnTheCpu, GroupsMatchLongDoubleSteps) {
  using namespace detail;
  const Context context(Backend::Cpu);
  std::atomic<int> with_cut_sums = 0;
  on_all_cores(200, [&](std::uint64_t seed) {
    Random random(seed);
    const ChainCase tested =
        random_chain(random, seed % 4 == 0 ? DataType::F32 : DataType::C128, 400'000);
    const Group group(tested.operands(), tested.steps, tested.output.operand);
    if (!cpu::forecast(group)) {
      return;
    }
    const Plan plan(context, Access::network_group(group));
    with_cut_sums += plan.kernel().ends_with('k') ? 1 : 0;
    const TestTensor result =
        run_chain(context, tested, 0, [&](auto inputs, void* output, Workspace) {
          Access::state(plan).run(Form::Group, {tested.alpha,
                                                0,
                                                tested.beta,
                                                {inputs[0], inputs[1], output, output},
                                                {},
                                                nullptr,
                                                {},
                                                inputs.subspan(2)});
        });
    EXPECT_TRUE(matches_reference(tested, result)) << plan.kernel();
  });
  EXPECT_GT(with_cut_sums, 0);
}

TEST(FusionPlanner, CutsWhatIsTooLargeToPlanWhole) {
  const TensorDescriptor vector(DataType::F64, {1 << 22});
  const NetworkPlan plan(Context(Backend::Cpu), Expression("a,b,c,a,b,c->"), std::vector(6, vector),
                         {DataType::F64, {}},
                         {.preference = PlanPreference().set_gpu_arch(90),
                          .search = PathSearch::LeftToRight,
                          .memory_limit = std::size_t{1} << 45});
  EXPECT_GT(plan.slice_count(), 1);
}

TEST(FusionPlanner, CutsALastStepThatIsTooLargeToPlanWhole) {
  const TensorDescriptor vector(DataType::F64, {1 << 22});
  const NetworkPlan plan(Context(Backend::Cpu), Expression("a,b,c,a,b,c->"), std::vector(6, vector),
                         {DataType::F64, {}},
                         {.preference = PlanPreference().set_gpu_arch(90),
                          .path = Path{{0, 1}, {0, 4}, {0, 1}, {0, 2}, {0, 1}},
                          .memory_limit = std::size_t{1} << 45});
  EXPECT_GT(plan.slice_count(), 1);
}

TEST(FusionPlanner, PassesOverAStateOnceForEightGates) {
  for (const bool on_neighbours : {true, false}) {
    const Circuit circuit(30, 20, on_neighbours, DataType::C64);
    const NetworkPlan plan(Context(Backend::Cpu), Expression(circuit.terms, circuit.output),
                           circuit.tensors, circuit.tensors[0],
                           {.preference = PlanPreference().set_gpu_arch(90)});
    const auto passes = std::ranges::count_if(plan.steps(), [](const NetworkStep& step) {
      const detail::Footprint& written =
          detail::Access::state(step.plan).request.task->tensors[detail::kD].footprint;
      return written.end >= std::int64_t{1} << 30;
    });
    EXPECT_LE(8 * passes, circuit.terms.size() - 1) << on_neighbours;
  }
}

}  // namespace
}  // namespace einloom::test
