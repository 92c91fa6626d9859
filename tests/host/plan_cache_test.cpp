#include "host/fake_gpu.hpp"
#include "support/files.hpp"
#include "support/surroundings.hpp"

namespace einloom::test {
namespace {

using detail::read_file;
using detail::replace_file;

template <class... Arguments>
bool hits(const Context& context, const Arguments&... arguments) {
  const std::uint64_t before = context.plan_cache_info().hits;
  const Plan plan(context, arguments...);
  return context.plan_cache_info().hits > before;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(PlanCache, DropsTheLeastRecentlyUsed) {
  const Context context(Backend::Cpu);
  context.resize_plan_cache(2);
  std::string found;
  for (const int extent : {2, 3, 2, 4, 2, 3}) {
    found += hits(context, square_product(extent)) ? 'y' : 'n';
  }
  EXPECT_EQ(found, "nnynyn");
  context.resize_plan_cache(1);
  EXPECT_EQ(context.plan_cache_info().plans, 1);
  EXPECT_TRUE(hits(context, square_product(3)));
  context.resize_plan_cache(0);
  EXPECT_FALSE(hits(context, square_product(3)));
  EXPECT_EQ(context.plan_cache_info().plans, 0);
}

TEST(PlanCache, TellsApartWhateverChangesAResult) {
  const Context context(Backend::Cpu);
  const Operand a = dense("ab", {4, 4}, DataType::C128);
  const Operand b = dense("bc", {4, 4}, DataType::C128);
  const Operand d = dense("ac", {4, 4}, DataType::C128);
  const Operand turned = dense("ba", {4, 4}, DataType::C128);
  const Operand strided = {{DataType::C128, {4, 4}, {8, 1}}, a.labels};
  Operand conjugated = a;
  conjugated.op = Operator::Conjugate;
  const auto operations = [&] {
    return std::vector<Operation>{Contraction(a, b, d),
                                  Contraction(turned, b, d),
                                  Contraction(strided, b, d),
                                  Contraction(conjugated, b, d),
                                  Contraction(dense("ab", {4, 4}, DataType::F64), b, d),
                                  Contraction(a, b, dense("ca", {4, 4}, DataType::C128), d),
                                  Permutation(a, turned),
                                  Permutation(a, a),
                                  Elementwise(a, Operator::Add, a, a),
                                  Elementwise(a, Operator::Multiply, a, a)};
  };
  for (const bool is_known : {false, true}) {
    for (const Operation& operation : operations()) {
      EXPECT_EQ(hits(context, operation), is_known);
      EXPECT_EQ(hits(context, operation, PlanPreference(), std::size_t{0}), is_known);
      EXPECT_EQ(hits(context, operation, PlanPreference().set_gpu_arch(80)), is_known);
      EXPECT_FALSE(hits(context, operation, PlanPreference().set_cache_mode(CacheMode::None)));
    }
  }
}

class PlanCacheFile : public testing::Test {
 protected:
  void SetUp() override {
    const Context context = gpu.context();
    const Plan plan(context, square_product(512), tuning());
    favour(gpu, plan, 2);
    execute(plan, 12);
    const Plan untuned(context, square_product(256));
    context.save_plan_cache(file);
  }

  Context loaded() const {
    Context context = gpu.context();
    context.load_plan_cache(file);
    return context;
  }

  FakeGpu gpu;
  ScratchFolder folder;
  std::filesystem::path file = folder / "plans.json";
};

TEST_F(PlanCacheFile, SparesTheTuning) {
  const Context context = gpu.context();
  EXPECT_TRUE(Plan(context, square_product(512), tuning()).is_tuning());
  context.load_plan_cache(file);
  const Plan plan(context, square_product(512), tuning());
  EXPECT_FALSE(plan.is_tuning());
  EXPECT_EQ(plan.kernel_rank(), 2);
  EXPECT_EQ(context.plan_cache_info().loaded_entries, 2);
  context.save_plan_cache(folder / "again.json");
  EXPECT_EQ(read_file(folder / "again.json"), read_file(file));
}

TEST_F(PlanCacheFile, KeepsButDoesNotUseAnotherDevicesEntries) {
  gpu.card = "Other";
  const Context other = loaded();
  EXPECT_EQ(other.plan_cache_info().foreign_entries, 2);
  EXPECT_TRUE(Plan(other, square_product(512), tuning()).is_tuning());
  other.save_plan_cache(file);
  gpu.card = "Fake";
  EXPECT_EQ(loaded().plan_cache_info().foreign_entries, 1);
  EXPECT_EQ(Plan(loaded(), square_product(512), tuning()).kernel_rank(), 2);
}

TEST_F(PlanCacheFile, FindsAKernelByKeyAndTunesAgainIfItIsGone) {
  replace_file(file, replaced(read_file(file), R"("rank":2)", R"("rank":5000)"));
  EXPECT_EQ(Plan(loaded(), square_product(512), tuning()).kernel_rank(), 2);
  replace_file(file, replaced(read_file(file), R"("warps_m":)", R"("warps_m":9)"));
  EXPECT_TRUE(Plan(loaded(), square_product(512), tuning()).is_tuning());
}

TEST_F(PlanCacheFile, ThatIsFaultyAddsNothing) {
  const std::string sound = read_file(file);
  const Context context = gpu.context();
  const auto refuses = [&](const std::string& text, Status status, std::string_view message) {
    replace_file(file, text);
    return throws(status, message, [&] { context.load_plan_cache(file); });
  };
  EXPECT_TRUE(refuses("", Status::IoError, "is damaged"));
  EXPECT_TRUE(refuses("[]", Status::IoError, "is no plan cache"));
  EXPECT_TRUE(refuses(std::string(100'000, '[') + std::string(100'000, ']'), Status::IoError,
                      "nests too deeply"));
  EXPECT_TRUE(refuses(sound.substr(0, sound.size() - 20), Status::IoError, "is damaged"));
  EXPECT_TRUE(refuses(replaced(sound, "\n]}", ",{}]}"), Status::IoError, "entry 3"));
  EXPECT_TRUE(refuses(replaced(sound, R"("version": 1)", R"("version": 2)"), Status::NotSupported,
                      "format version 2"));
  EXPECT_TRUE(
      throws(Status::IoError, "absent", [&] { context.load_plan_cache(folder / "absent"); }));
  EXPECT_TRUE(throws(Status::IoError, "absent",
                     [&] { context.save_plan_cache(folder / "absent/plans.json"); }));
  EXPECT_EQ(context.plan_cache_info().loaded_entries, 0);
}

TEST_F(PlanCacheFile, MayComeFromAnEditor) {
  const std::string edited =
      replaced(read_file(file), R"({"device")", "{\"note\": 7,\r\n\"device\"");
  replace_file(file, "\xEF\xBB\xBF" + edited);
  loaded().save_plan_cache(file);
  EXPECT_NE(read_file(file).find(R"("note":7)"), std::string::npos);
}

// The fixture is as released, and must never be changed.
TEST_F(PlanCacheFile, OfVersionOneOpensAndItsEntriesMatch) {
  file = EINLOOM_TEST_DATA "/plan_cache_v1.json";
  const Context context = loaded();
  EXPECT_EQ(context.plan_cache_info().loaded_entries, 2);
  LogRecord log;
  const Plan plan(context, square_product(512), tuning());
  EXPECT_TRUE(!plan.is_tuning() || log.count("lacks the tuned kernel") == 1);
}

TEST_F(PlanCacheFile, IsSharedBySixteenThreads) {
  const Context context = gpu.context();
  on_threads(16, [&](int thread) {
    for (int i = 0; i < 20; ++i) {
      execute(Plan(context, square_product(64 + (thread + i) % 12), tuning()));
      if (i == thread) {
        context.resize_plan_cache(4 + thread % 5);
        context.save_plan_cache(file);
        context.load_plan_cache(file);
      }
    }
  });
  const PlanCacheInfo info = context.plan_cache_info();
  EXPECT_EQ(info.hits + info.misses, 320);
  EXPECT_LE(info.plans, info.capacity);
}

}  // namespace
}  // namespace einloom::test
