// Networks whose order is searched together with their cuts, and runs that take long.
#include <unistd.h>

#include <fstream>

#include "support/every_backend.hpp"
#include "support/test_case.hpp"

namespace einloom::test {
namespace {

// A square lattice of positive tensors, so that each result is the sum of its terms' sizes. Two
// corners have an open mode.
struct Lattice {
  std::vector<Labels> terms;
  std::vector<TensorDescriptor> tensors;
  std::vector<std::vector<float>> values;

  Lattice(int side, std::int64_t bond, float scale = 1) : terms(side * std::size_t(side)) {
    terms.front().push_back(0);
    terms.back().push_back(1);
    std::int32_t label = 2;
    for (int site = 0; site < side * side; ++site) {
      for (const int other : {site % side == 0 ? -1 : site - 1, site - side}) {
        if (other >= 0) {
          terms[site].push_back(label);
          terms[other].push_back(label++);
        }
      }
    }
    Random random(side);
    std::uniform_real_distribution<float> positive(0.1F, 0.5F);
    for (const Labels& term : terms) {
      tensors.emplace_back(DataType::F32, Integers(term.size(), bond));
      for (float& value : values.emplace_back(tensors.back().element_count())) {
        value = scale * positive(random);
      }
    }
  }

  NetworkPlan plan(const Context& context, const NetworkOptions& options,
                   DataType type = DataType::F32) const {
    const std::int64_t bond = tensors[0].extents()[0];
    return {context, Expression(terms, Labels{1, 0}), tensors, {type, {bond, bond}}, options};
  }

  // The output and the workspace start as NaN.
  template <class T = float>
  std::pair<std::vector<T>, std::int64_t> run(const Context& context, const NetworkPlan& plan,
                                              const RunOptions& options = {}) const {
    std::vector<Buffer> buffers;
    const auto upload = [&](const auto& items) {
      const std::size_t bytes = items.size() * sizeof(items[0]);
      buffers.emplace_back(context, bytes).copy_from_host(items.data(), bytes);
      return buffers.back().data();
    };
    std::vector<const void*> inputs(values.size());
    std::ranges::transform(values, inputs.begin(), upload);
    const std::size_t bytes = plan.required_workspace();
    const Workspace workspace{upload(std::string(bytes, '\xFF')), bytes};
    std::vector<T> result(tensors[0].extents()[0] * tensors[0].extents()[0]);
    void* const output = upload(std::string(result.size() * sizeof(T), '\xFF'));
    const std::int64_t exponent = plan.run(inputs, output, workspace, nullptr, options);
    buffers.back().copy_to_host(result.data(), buffers.back().size());
    return {result, exponent};
  }

  std::vector<double> reference() const {
    const Context cpu(Backend::Cpu);
    return run<double>(cpu, plan(cpu, {.search = PathSearch::LeftToRight}, DataType::F64)).first;
  }
};

void expect_close(const std::vector<float>& found, const std::vector<double>& exact,
                  int shift = 0) {
  for (std::size_t i = 0; i < exact.size(); ++i) {
    EXPECT_NEAR(std::ldexp(double{found[i]}, shift), exact[i], 1e-5 * exact[i]);
  }
}

class LongRuns : public EveryBackend {
 protected:
  void TearDown() override { std::filesystem::remove(file); }

  const std::filesystem::path file =
      testing::TempDir() + "einloom-checkpoint-" + std::to_string(getpid());
};

TEST_P(LongRuns, AreRightUnderEveryLimit) {
  for (const auto& [side, bond] : {std::pair(4, 5), std::pair(6, 2), std::pair(3, 17)}) {
    const Lattice lattice(side, bond);
    const std::size_t whole = lattice.plan(context, {}).intermediate_bytes();
    for (const std::size_t limit : {whole / 2, whole / 4, whole / 7}) {
      const NetworkPlan plan = lattice.plan(context, {.memory_limit = limit});
      EXPECT_LE(plan.required_workspace(), limit);
      expect_close(lattice.run(context, plan).first, lattice.reference());
    }
  }
}

TEST_P(LongRuns, StripAnExponentBeyondTheTypesRange) {
  const std::vector<double> exact = Lattice(4, 3).reference();
  for (const int shift : {-40, 40}) {
    const Lattice lattice(4, 3, std::ldexp(1.0F, shift));
    for (const std::vector<SlicedMode>& cuts :
         {std::vector<SlicedMode>(), {{0, 2}, {7, 1}, {9, 2}}}) {
      const NetworkPlan plan =
          lattice.plan(context, {.sliced_modes = cuts, .strips_exponent = true});
      const auto [mantissa, exponent] = lattice.run(context, plan);
      expect_close(mantissa, exact, static_cast<int>(exponent) - 16 * shift);
      EXPECT_EQ(std::ilogb(std::ranges::max(mantissa)), -1);
    }
  }
}

TEST_P(LongRuns, GoOnFromACheckpointWithTheSameBits) {
  Lattice lattice(3, 3);
  NetworkOptions options{.sliced_modes = {{0, 2}}};
  for (std::int32_t label = 2; label < 10; ++label) {
    options.sliced_modes.push_back({label, 1});
  }
  const auto stop = [](std::uint64_t done, std::uint64_t) {
    if (done > 0) {
      throw std::domain_error("stopped");
    }
  };
  // A BF16 output has its sum elsewhere.
  const auto check = [&]<class Bits>(Bits, DataType type) {
    std::filesystem::remove(file);
    const NetworkPlan plan = lattice.plan(context, options, type);
    const RunOptions stopped{.progress = stop, .checkpoint = file, .checkpoint_seconds = 0};
    EXPECT_THROW(lattice.run<Bits>(context, plan, stopped), std::domain_error);
    ASSERT_TRUE(std::filesystem::exists(file));
    const auto expected = lattice.run<Bits>(context, plan);
    EXPECT_EQ(lattice.run<Bits>(context, plan, {.checkpoint = file}), expected);
    EXPECT_EQ(lattice.run<Bits>(context, plan, stopped), expected);
  };
  check(std::uint16_t{}, DataType::BF16);
  options.strips_exponent = true;
  check(std::uint32_t{}, DataType::F32);
}

TEST_P(LongRuns, LeaveAForeignOrDamagedCheckpointAlone) {
  Lattice lattice(3, 2);
  const NetworkPlan plan = lattice.plan(context, {.sliced_modes = {{3, 1}}});
  const auto expect_refusal = [&](const char* reason) {
    const auto written = std::filesystem::last_write_time(file);
    try {
      lattice.run(context, plan, {.checkpoint = file});
      ADD_FAILURE() << reason;
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find(reason), std::string::npos) << error.what();
    }
    EXPECT_EQ(std::filesystem::last_write_time(file), written);
  };
  lattice.run(context, plan, {.checkpoint = file});
  lattice.values[4].back() *= 2;
  expect_refusal("other inputs");
  std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
  expect_refusal("is damaged");
  std::ofstream(file) << "notes";
  expect_refusal("is no checkpoint");
}

EINLOOM_TEST_ON_EVERY_BACKEND(LongRuns);

TEST(SlicedPlanner, FindsAnOrderThatKnowsTheLimit) {
  const Lattice lattice(9, 4);
  const Context cpu(Backend::Cpu);
  const NetworkPlan whole = lattice.plan(cpu, {});
  const std::size_t limit = whole.intermediate_bytes() / 64;
  const NetworkPlan joint = lattice.plan(cpu, {.memory_limit = limit});
  EXPECT_LT(joint.flops(),
            lattice.plan(cpu, {.path = whole.path(), .memory_limit = limit}).flops());
  EXPECT_LT(joint.flops(), 20 * whole.flops());
  const NetworkPlan again = lattice.plan(
      cpu, {.path = joint.path(), .memory_limit = limit, .sliced_modes = joint.sliced_modes()});
  EXPECT_EQ(again.explain(), joint.explain());
}

TEST(SlicedPlanner, RepeatsAStepOnlyWhenItsOwnCutMoves) {
  const TensorDescriptor matrix(DataType::F64, {8, 8});
  const NetworkPlan plan(
      Context(Backend::Cpu), Expression("ab,bc,cd,de->ae"), std::vector(4, matrix), matrix,
      {.path = Path{{0, 1}, {0, 2}, {0, 1}}, .sliced_modes = {{'a', 1}, {'e', 1}}});
  EXPECT_EQ(plan.slice_count(), 64);
  EXPECT_EQ(plan.flops(), 3 * 2 * 8 * 8 * 8);
}

TEST(SlicedPlanner, ReportsTheCostOfARunThatItRefuses) {
  const Lattice lattice(14, 4);
  const Context cpu(Backend::Cpu);
  const NetworkPlan plan = lattice.plan(cpu, {.memory_limit = 4096, .effort = 0});
  EXPECT_EQ(plan.slice_count(), UINT64_MAX);
  EXPECT_GT(plan.flops(), 0x1p64);
  EXPECT_THROW(lattice.run(cpu, plan), Error);
}

TEST(SlicedPlanner, SlicesWhatExceedsTheDevice) {
  const Context cpu(Backend::Cpu);
  const NetworkPlan plan = Lattice(12, 16).plan(cpu, {.effort = 0.01, .fits_device = true});
  EXPECT_LT(plan.required_workspace(), cpu.available_bytes());
}

TEST(SlicedPlanner, StopsWhenTheProgressCallbackThrows) {
  const SearchProgress stop = [](double) { throw std::domain_error("stopped"); };
  EXPECT_THROW(
      Lattice(12, 2).plan(Context(Backend::Cpu),
                          {.search = PathSearch::Thorough, .effort = 1e4, .search_progress = stop}),
      std::domain_error);
}

}  // namespace
}  // namespace einloom::test
