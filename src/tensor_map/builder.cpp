// The rules of cuTensorMapEncodeTiled, as its documentation states them and as its driver enforces
// them.
#include <algorithm>

#include "einloom/tensor_map.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace einloom {
namespace {

using Type = TensorMapType;
using Swizzle = TensorMapSwizzle;
using Interleave = TensorMapInterleave;

template <class... Parts>
void require(bool kept, const Parts&... rule) {
  if (!kept) {
    detail::reject("tensor map: ", rule...);
  }
}

template <class Enum>
Enum checked(Enum value) {
  return from_integer<Enum>(static_cast<std::int64_t>(value));
}

bool is_packed(Type type) { return type >= Type::U4Align8; }
bool has_gaps(Type type) { return type == Type::U4Align16 || type == Type::U6Align16; }

std::uint64_t element_bits(Type type) {
  constexpr std::array<std::uint8_t, 16> kBits = {8,  16, 32, 32, 64, 64, 16, 32,
                                                  64, 16, 32, 32, 32, 4,  4,  6};
  return kBits[static_cast<std::size_t>(type)];
}

// Types with gaps take a byte a value in shared memory.
std::uint64_t shared_bits(Type type) { return has_gaps(type) ? 8 : element_bits(type); }

std::uint64_t swizzle_bytes(Swizzle swizzle) {
  return std::uint64_t{16} << std::min(static_cast<unsigned>(swizzle), 3U);
}

void check_dimension(std::size_t i, const TensorMapDimension& dimension, std::uint64_t alignment) {
  require(dimension.extent >= 1 && dimension.extent <= std::uint64_t{1} << 32, "dimension ", i,
          " has extent ", dimension.extent, "; it must be from 1 to 2^32");
  require(dimension.stride_bytes % alignment == 0, "dimension ", i, " has a stride of ",
          dimension.stride_bytes, " bytes; it must be a multiple of ", alignment);
  require(dimension.stride_bytes < std::uint64_t{1} << 40, "dimension ", i, " has a stride of ",
          dimension.stride_bytes, " bytes; it must be below 2^40");
  require(dimension.box >= 1 && dimension.box <= 256, "dimension ", i, " has a box of ",
          dimension.box, "; it must be from 1 to 256");
  require(dimension.step >= 1 && dimension.step <= 8, "dimension ", i, " has a step of ",
          dimension.step, "; it must be from 1 to 8");
}

void check_packed(Type type, const TensorMapDimension& inner, Interleave interleave,
                  Swizzle swizzle) {
  const std::uint64_t unit = has_gaps(type) ? 128 : 2;
  require(inner.extent % unit == 0, "dimension 0 has extent ", inner.extent, "; type ", type,
          " needs a multiple of ", unit);
  if (!has_gaps(type)) {
    return;
  }
  const bool six_bits = type == Type::U6Align16;
  require(inner.box == 128, "dimension 0 has a box of ", inner.box, "; type ", type, " needs 128");
  require(!six_bits || interleave == Interleave::None, "type ", type, " takes no interleave");
  require(swizzle == Swizzle::None || swizzle == Swizzle::Bytes128 ||
              swizzle == Swizzle::Bytes128Atom32 ||
              (six_bits && swizzle == Swizzle::Bytes128Atom64),
          "type ", type, " does not take the swizzle ", swizzle);
}

}  // namespace

TensorMapBuilder::TensorMapBuilder(TensorMapType type, std::uint64_t extent, std::uint32_t box,
                                   std::uint32_t step)
    : description_{checked(type), 1, {{{extent, 0, box, step}}}} {}

TensorMapBuilder& TensorMapBuilder::add_dimension(std::uint64_t extent, std::uint64_t stride_bytes,
                                                  std::uint32_t box, std::uint32_t step) {
  require(description_.rank < kMaxDimensions, "the rank must be at most ", kMaxDimensions);
  description_.dimensions[description_.rank++] = {extent, stride_bytes, box, step};
  return *this;
}

TensorMapBuilder& TensorMapBuilder::set_interleave(TensorMapInterleave interleave) {
  description_.interleave = checked(interleave);
  return *this;
}

TensorMapBuilder& TensorMapBuilder::set_swizzle(TensorMapSwizzle swizzle) {
  description_.swizzle = checked(swizzle);
  return *this;
}

TensorMapBuilder& TensorMapBuilder::set_l2_promotion(TensorMapL2Promotion promotion) {
  description_.promotion = checked(promotion);
  return *this;
}

TensorMapBuilder& TensorMapBuilder::set_fill(TensorMapFill fill) {
  description_.fill = checked(fill);
  return *this;
}

void TensorMapBuilder::check(const void* address, int gpu_arch) const {
  const Description& map = description_;
  if (gpu_arch < 90) {
    detail::fail(Status::ArchMismatch, "tensor maps need a GPU of sm_90 or newer");
  }
  require(gpu_arch >= 100 || !is_packed(map.type), "type ", map.type, " needs sm_100");
  require(gpu_arch >= 100 || map.swizzle <= Swizzle::Bytes128, "the swizzle ", map.swizzle,
          " needs sm_100");
  const bool interleaved = map.interleave != Interleave::None;
  require(!interleaved || map.rank >= 3, "the rank is ", map.rank,
          "; an interleave needs at least 3");

  const std::uint64_t alignment =
      map.interleave == Interleave::Bytes32 || has_gaps(map.type) ? 32 : 16;
  const auto location = reinterpret_cast<std::uintptr_t>(address);
  require(location % alignment == 0, "the address ", address, " must be aligned to ", alignment,
          " bytes");
  require(location < std::uint64_t{1} << 57, "the address ", address, " must be below 2^57");
  // This is the driver's count. It rounds down, and knows nothing of slices.
  std::uint64_t box_bits = shared_bits(map.type);
  for (std::size_t i = 0; i < map.rank; ++i) {
    check_dimension(i, map.dimensions[i], alignment);
    box_bits *= map.dimensions[i].box / map.dimensions[i].step;
  }
  if (is_packed(map.type)) {
    check_packed(map.type, map.dimensions[0], map.interleave, map.swizzle);
  }
  const std::uint64_t line_bits = map.dimensions[0].box * shared_bits(map.type);
  require(line_bits % 128 == 0, "dimension 0 has a box of ", map.dimensions[0].box,
          "; times the size of type ", map.type, ", that must be a multiple of 16 bytes");
  require(
      interleaved || map.swizzle == Swizzle::None || line_bits / 8 <= swizzle_bytes(map.swizzle),
      "dimension 0 has a box of ", line_bits / 8, " bytes, which is wider than the swizzle ",
      map.swizzle);
  const std::uint64_t shared_bytes = std::uint64_t{1024} * (gpu_arch / 10 == 12 ? 100 : 228);
  require(box_bits / 8 <= shared_bytes, "the box has ", box_bits / 8, " bytes, and an SM has ",
          shared_bytes, " of shared memory");
  require(map.fill == TensorMapFill::Zero || (map.type >= Type::F16 && !is_packed(map.type)),
          "a NaN fill needs a floating-point type, not ", map.type);
  require(map.interleave != Interleave::Bytes32 || map.swizzle == Swizzle::Bytes32,
          "the interleave bytes32 needs the swizzle bytes32, not ", map.swizzle);
}

std::size_t TensorMapBuilder::box_bytes() const {
  const Description& map = description_;
  const bool interleaved = map.interleave != Interleave::None;
  std::uint64_t bits =
      interleaved ? 128 * static_cast<std::uint64_t>(map.interleave) : element_bits(map.type);
  for (std::size_t i = 0; i < map.rank; ++i) {
    const TensorMapDimension& dimension = map.dimensions[i];
    // With an interleave, the last dimension but one holds the channel blocks; a copy takes one.
    if (!interleaved || i + 2 != map.rank) {
      bits *= detail::ceil_div(dimension.box,
                               i == 0 && !interleaved ? 1 : std::max(dimension.step, 1U));
    }
  }
  return bits / 8;
}

}  // namespace einloom
