#include "planner/launches.hpp"

#include "emulation/host_ptx.hpp"
// The host PTX layer comes first.
#include "kernels/indexing.cuh"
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

}  // namespace
}  // namespace einloom::test
