// Matrix instructions of the host PTX layer. They sum in ascending k; tensor cores round 16-bit
// products differently, but within the same error bound. This file is built without sanitizers,
// which would take most of the tests' time, so it checks its addresses itself.
#include <array>
#include <vector>

#include "emulation/host_ptx.hpp"

namespace einloom::kernels::ptx {
namespace {

using emulation::require;

template <class T>
class WarpValues {
 public:
  explicit WarpValues(const T& own) : lanes_(emulation::exchange_in_warp(&own, sizeof(T))) {}
  [[gnu::always_inline]] const T& operator[](u32 lane) const {
    return *reinterpret_cast<const T*>(lanes_[lane].bytes);
  }

 private:
  const emulation::LaneData* lanes_;
};

u32 group() { return thread_index() % kWarpSize / 4; }
u32 member() { return thread_index() % 4; }

// The 32 bytes that an MMA takes along the depth, of one row or column.
using Depth = std::array<u32, 8>;

struct SharedMemory {
  const char* start = shared_memory();
  u32 size = emulation::block_shape().shared_bytes;

  void read(void* target, u32 address, u32 bytes) const {
    require(u64{address} + bytes <= size, "a matrix lies in shared memory");
    std::memcpy(target, start + address, bytes);
  }
};

// From a 128-byte swizzled operand, addressed as its descriptor says.
Depth depth_at(const SharedMemory& shared, const MatrixDescriptor& matrix, u32 free) {
  const auto field = [&](int shift) {
    return static_cast<u32>(matrix.bits >> shift & 0x3FFF) * 16;
  };
  std::array<u16, 16> halves{};
  const auto read = [&](u32 k, u32 offset, u32 bytes) {
    const u32 address = field(0) + offset;
    shared.read(&halves[k], address ^ (address / 128 % 8 * 16), bytes);
  };
  if (matrix.transposed) {
    for (u32 k = 0; k < 16; ++k) {
      read(k, free / 64 * field(16) + free % 64 * 2 + k / 8 * field(32) + k % 8 * 128, 2);
    }
  } else {
    for (u32 k = 0; k < 16; k += 8) {
      read(k, free / 8 * field(32) + free % 8 * 128 + k * 2, 16);
    }
  }
  return std::bit_cast<Depth>(halves);
}

// A table, since subnormal halves would make the conversion's branches unpredictable.
template <class Type>
const std::vector<float> kWidened = [] {
  std::vector<float> values(1 << 16);
  for (std::size_t bits = 0; bits < values.size(); ++bits) {
    convert(Type{static_cast<u16>(bits)}, values[bits]);
  }
  return values;
}();

template <class Type>
auto unpack(const Depth& words) {
  if constexpr (std::is_same_v<Type, Byte>) {
    return std::bit_cast<std::array<unsigned char, 32>>(words);
  } else if constexpr (std::is_same_v<Type, Quarter>) {
    std::array<float, 32> values{};
    std::ranges::transform(std::bit_cast<std::array<unsigned char, 32>>(words), values.begin(),
                           [](unsigned bits) { return kWidened<Half>[bits << 8]; });
    return values;
  } else if constexpr (std::is_same_v<Type, Tf32>) {
    std::array<float, 8> values{};
    std::ranges::transform(words, values.begin(),
                           [](u32 word) { return std::bit_cast<float>(word & 0xFFFFE000); });
    return values;
  } else {
    std::array<float, 16> values{};
    std::ranges::transform(std::bit_cast<std::array<u16, 16>>(words), values.begin(),
                           [](u16 bits) { return kWidened<Type>[bits]; });
    return values;
  }
}

// A thread's four sums of a fragment, from its two rows and two columns.
template <class Sum, class Values>
void add_products(Sum (&c)[4], const std::array<Values, 2>& rows,
                  const std::array<Values, 2>& columns) {
  for (u32 e = 0; e < 4; ++e) {
    Sum sum = c[e];
    for (std::size_t k = 0; k < rows[0].size(); ++k) {
      sum += static_cast<Sum>(rows[e / 2][k]) * static_cast<Sum>(columns[e % 2][k]);
    }
    c[e] = sum;
  }
}

}  // namespace

void load_matrices(u32* out, u32 count, bool transpose, const void* line) {
  using Line = std::array<u16, 8>;
  Line own{};
  if (thread_index() % kWarpSize < 8 * count) {
    require(shared_address(line) % 16 == 0, "ldmatrix lines are aligned to 16 bytes");
    SharedMemory().read(own.data(), shared_address(line), sizeof(own));
  }
  const WarpValues<Line> lines(own);
  for (u32 matrix = 0; matrix < count; ++matrix) {
    const auto at = [&](u32 column) -> u32 {
      return transpose ? lines[8 * matrix + column][group()] : lines[8 * matrix + group()][column];
    };
    out[matrix] = at(2 * member()) | at(2 * member() + 1) << 16;
  }
}

void mma_slice(double& c0, double& c1, double& c2, double& c3, const double (&a)[2], double b) {
  const WarpValues<std::array<double, 3>> lanes({a[0], a[1], b});
  const std::array<double*, 4> sums = {&c0, &c1, &c2, &c3};
  const u32 row = group();
  const u32 column = 2 * member();
  for (u32 e = 0; e < 4; ++e) {
    for (u32 k = 0; k < 4; ++k) {
      *sums[e] = std::fma(lanes[4 * row + k][e / 2], lanes[4 * (column + e % 2) + k][2], *sums[e]);
    }
  }
}

template <class Sum, class Type>
void mma(Sum (&c)[4], const u32 (&a)[4], const u32 (&b)[2], Type /*type*/) {
  const WarpValues<std::array<u32, 6>> lanes({a[0], a[1], a[2], a[3], b[0], b[1]});
  // A group of four lanes holds the depth, each half of it in one register.
  const auto held_by = [&](u32 lane_group, u32 first_register, u32 second_register) {
    Depth words{};
    for (u32 lane = 0; lane < 4; ++lane) {
      words[lane] = lanes[4 * lane_group + lane][first_register];
      words[4 + lane] = lanes[4 * lane_group + lane][second_register];
    }
    return unpack<Type>(words);
  };
  add_products(c, std::array{held_by(group(), 0, 2), held_by(group(), 1, 3)},
               std::array{held_by(2 * member(), 4, 5), held_by(2 * member() + 1, 4, 5)});
}

template <class Sum, class Type>
void warpgroup_mma(Sum (*c)[4], u32 fragments, MatrixDescriptor a, MatrixDescriptor b,
                   Type /*type*/) {
  require(a.bits >> 62 == 1 && b.bits >> 62 == 1, "wgmma operands have the 128-byte swizzle");
  const SharedMemory shared;
  const auto pair_at = [&](const MatrixDescriptor& matrix, u32 first, u32 distance) {
    return std::array{unpack<Type>(depth_at(shared, matrix, first)),
                      unpack<Type>(depth_at(shared, matrix, first + distance))};
  };
  const auto rows = pair_at(a, warp_index() % 4 * 16 + group(), 8);
  const u32 column = 2 * member();
  for (u32 fragment = 0; fragment < fragments; ++fragment) {
    add_products(c[fragment], rows, pair_at(b, 8 * fragment + column, 1));
  }
}

#define EINLOOM_INSTANTIATE(Sum, Type)                                  \
  template void mma(Sum(&)[4], const u32(&)[4], const u32(&)[2], Type); \
  template void warpgroup_mma(Sum(*)[4], u32, MatrixDescriptor, MatrixDescriptor, Type)

EINLOOM_INSTANTIATE(float, Half);
EINLOOM_INSTANTIATE(float, BFloat);
EINLOOM_INSTANTIATE(float, Tf32);
EINLOOM_INSTANTIATE(float, Quarter);
EINLOOM_INSTANTIATE(u32, Byte);

int warp_maximum(int value) {
  const WarpValues<int> lanes(value);
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    value = std::max(value, lanes[lane]);
  }
  return value;
}

u32 warp_sum(u32 value) {
  const WarpValues<u32> lanes(value);
  u32 sum = 0;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    sum += lanes[lane];
  }
  return sum;
}

}  // namespace einloom::kernels::ptx
