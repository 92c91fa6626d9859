#include "support/test_case.hpp"

namespace einloom::test {
namespace {

using Type = TensorMapType;

const void* at(std::uintptr_t address) { return reinterpret_cast<const void*>(address); }

testing::AssertionResult breaks(std::string_view rule, const TensorMapBuilder& map,
                                std::uintptr_t address = 256, int arch = 90) {
  return throws(Status::InvalidValue, rule, [&] { map.check(at(address), arch); });
}

TensorMapBuilder line() { return {Type::F16, 100, 16}; }
TensorMapBuilder volume() { return line().add_dimension(7, 3200, 2).add_dimension(5, 32000, 3); }

TEST(TensorMapBuilder, NamesTheBrokenRule) {
  const TensorMapBuilder wide_slices = volume().set_interleave(TensorMapInterleave::Bytes32);
  EXPECT_NO_THROW(volume().check(at(16)));
  EXPECT_TRUE(breaks("aligned to 16 bytes", line(), 8));
  EXPECT_TRUE(breaks("aligned to 32 bytes", wide_slices, 16));
  EXPECT_TRUE(breaks("below 2^57", line(), std::uintptr_t{1} << 57));
  EXPECT_TRUE(breaks("dimension 1 has extent 0", line().add_dimension(0, 16, 1)));
  EXPECT_TRUE(breaks("from 1 to 2^32", {Type::F16, (std::uint64_t{1} << 32) + 1, 8}));
  EXPECT_TRUE(
      breaks("stride of 200 bytes; it must be a multiple of 16", line().add_dimension(2, 200, 1)));
  EXPECT_TRUE(breaks("multiple of 32", TensorMapBuilder(wide_slices).add_dimension(2, 48, 1)));
  EXPECT_TRUE(breaks("below 2^40", line().add_dimension(2, std::uint64_t{1} << 40, 1)));
  EXPECT_TRUE(breaks("box of 257", line().add_dimension(2, 16, 257)));
  EXPECT_TRUE(breaks("step of 9", line().add_dimension(2, 16, 1, 9)));
  EXPECT_TRUE(breaks("multiple of 16 bytes", {Type::F32, 100, 6}));
  EXPECT_TRUE(breaks("wider than the swizzle bytes32",
                     TensorMapBuilder(Type::F64, 9, 8).set_swizzle(TensorMapSwizzle::Bytes32)));
  EXPECT_TRUE(breaks("shared memory", line().add_dimension(9, 16, 256).add_dimension(9, 16, 32)));
  EXPECT_TRUE(breaks("needs at least 3", line().set_interleave(TensorMapInterleave::Bytes16)));
  EXPECT_TRUE(breaks("needs the swizzle bytes32", wide_slices));
  EXPECT_TRUE(
      breaks("floating-point", TensorMapBuilder(Type::I32, 9, 4).set_fill(TensorMapFill::Nan)));
  EXPECT_TRUE(breaks("needs sm_100", line().set_swizzle(TensorMapSwizzle::Bytes128Atom32)));
  EXPECT_TRUE(breaks("needs sm_100", {Type::U4Align16, 128, 128}));
  EXPECT_TRUE(breaks("needs a multiple of 128", {Type::U6Align16, 130, 128}, 256, 100));
  EXPECT_TRUE(breaks("needs 128", {Type::U4Align16, 128, 64}, 256, 100));
  EXPECT_TRUE(throws(Status::InvalidValue, "at most 5", [] {
    volume().add_dimension(1, 16, 1).add_dimension(1, 16, 1).add_dimension(1, 16, 1);
  }));
  EXPECT_TRUE(throws(Status::ArchMismatch, "sm_90", [] { line().check(at(0), 89); }));
  EXPECT_TRUE(
      throws(Status::ArchMismatch, "CPU", [] { line().encode(Context(Backend::Cpu), at(0)); }));
}

TEST(TensorMapBuilder, CountsTheBytesOfABox) {
  EXPECT_EQ(volume().box_bytes(), 16 * 2 * 2 * 3);
  EXPECT_EQ(volume().add_dimension(9, 16, 5, 2).box_bytes(), 16 * 2 * 2 * 3 * 3);
  EXPECT_EQ(volume().set_interleave(TensorMapInterleave::Bytes16).box_bytes(), 16 * 16 * 3);
}

}  // namespace
}  // namespace einloom::test
