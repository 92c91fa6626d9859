#include <set>

#include "emulation/host_ptx.hpp"
// The host PTX layer comes first.
#include "kernels/tile/work_items.cuh"
#include "support/access.hpp"
#include "support/strategies.hpp"
#include "support/test_case.hpp"

namespace einloom::test {
namespace {

TEST(Divisors, AreExactOverTheirRange) {
  Random random(1);
  for (int trial = 0; trial < 200'000; ++trial) {
    const bool wide = trial % 2 == 0;
    const kernels::u64 limit = kernels::u64{1} << (wide ? 63 : 31);
    const kernels::u64 value =
        std::max<kernels::u64>((random() % limit) >> random() % (wide ? 63 : 31), 1);
    const kernels::u64 multiple = random() % limit / value * value;
    const kernels::Divisor divisor = detail::make_divisor(static_cast<std::int64_t>(value));
    for (const kernels::u64 index :
         {multiple, std::max<kernels::u64>(multiple, 1) - 1, limit - 1}) {
      ASSERT_EQ(wide ? kernels::divide(index, divisor).quotient
                     : kernels::divide(static_cast<kernels::u32>(index), divisor).quotient,
                index / value)
          << index << " / " << value;
    }
  }
}

TEST(BatchGroups, VisitEveryTileOnceAndNeighbouringEntriesTogether) {
  const Operation operation = Contraction(dense("akz", {301, 64, 77}), dense("kbz", {64, 203, 77}),
                                          dense("abz", {301, 203, 77}));
  const detail::Task& task = *detail::Access::task(operation);
  const detail::GpuRequest request{.device = detail::typical_device(90), .workspace_limit = 0};
  const detail::GpuProgram program =
      write_program(task, strategies_for(task, request, kTileInPlace), request);
  kernels::TileLayout layout{};
  std::memcpy(&layout, program.steps[0].launches[0].layout.data(), sizeof(layout));
  std::set<std::array<kernels::u64, 3>> visited;
  for (kernels::u64 index = 0; index < layout.schedule.work_items; ++index) {
    const auto item = kernels::work_item(layout, kernels::ungrouped(layout, index));
    ASSERT_LT(item.batch, 77);
    ASSERT_EQ(item.split, 0);
    ASSERT_TRUE(index >= 16 || item.batch == index);
    visited.insert({item.batch, item.row_tile, item.column_tile});
  }
  EXPECT_EQ(visited.size(), 77 * layout.schedule.tiles_per_batch.value);
}

}  // namespace
}  // namespace einloom::test
