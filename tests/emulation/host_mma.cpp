// Matrix instructions of the host PTX layer. They sum in ascending k; tensor cores round 16-bit
// products differently, but within the same error bound.
#include <array>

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

// One element of a 128-byte swizzled operand, addressed as its descriptor says.
[[gnu::always_inline]] inline const char* element_at(const char* shared,
                                                     const MatrixDescriptor& matrix, u32 free,
                                                     u32 k) {
  const auto field = [&](int shift) {
    return static_cast<u32>(matrix.bits >> shift & 0x3FFF) * 16;
  };
  const u32 address =
      field(0) + (matrix.transposed
                      ? free / 64 * field(16) + free % 64 * 2 + k / 8 * field(32) + k % 8 * 128
                      : free / 8 * field(32) + free % 8 * 128 + k * 2);
  return shared + (address ^ (address / 128 % 8 * 16));
}

// Word `index` of the 32 bytes that an MMA takes along the depth.
[[gnu::always_inline]] inline u32 word_at(const char* shared, const MatrixDescriptor& matrix,
                                          u32 free, u32 index) {
  const auto half = [&](u32 k) -> u32 {
    return *reinterpret_cast<const u16*>(element_at(shared, matrix, free, k));
  };
  return half(2 * index) | half(2 * index + 1) << 16;
}

template <class Sum, class Values>
[[gnu::always_inline]] inline void add_products(Sum& sum, const Values& a, const Values& b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    sum += static_cast<Sum>(a[i]) * static_cast<Sum>(b[i]);
  }
}

}  // namespace

void load_matrices(u32* out, u32 count, bool transpose, const void* line) {
  using Line = std::array<u16, 8>;
  Line own{};
  if (thread_index() % kWarpSize < 8 * count) {
    require(shared_address(line) % 16 == 0, "ldmatrix lines are aligned to 16 bytes");
    std::memcpy(own.data(), line, sizeof(own));
  }
  const WarpValues<Line> lines(own);
  for (u32 matrix = 0; matrix < count; ++matrix) {
    const auto at = [&](u32 column) -> u32 {
      return transpose ? lines[8 * matrix + column][group()] : lines[8 * matrix + group()][column];
    };
    out[matrix] = at(2 * member()) | at(2 * member() + 1) << 16;
  }
}

// The two products touch only registers, so the sanitizers would only slow them.
__attribute__((no_sanitize("address", "alignment"))) void mma(double& c0, double& c1, double& c2,
                                                              double& c3, double a_upper,
                                                              double a_lower, double b) {
  const WarpValues<std::array<double, 3>> lanes({a_upper, a_lower, b});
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
__attribute__((no_sanitize("address", "alignment"))) void mma(Sum (&c)[4], const u32 (&a)[4],
                                                              const u32 (&b)[2], Type /*type*/) {
  const WarpValues<std::array<u32, 6>> lanes({a[0], a[1], a[2], a[3], b[0], b[1]});
  const u32 row = group();
  const u32 column = 2 * member();
  for (u32 e = 0; e < 4; ++e) {
    for (u32 word = 0; word < 8; ++word) {
      add_products(c[e], unpack<Type>(lanes[4 * row + word % 4][word / 4 * 2 + e / 2]),
                   unpack<Type>(lanes[4 * (column + e % 2) + word % 4][4 + word / 4]));
    }
  }
}

template <class Sum, class Type>
void warpgroup_mma(Sum (*c)[4], u32 fragments, MatrixDescriptor a, MatrixDescriptor b,
                   Type /*type*/) {
  require(a.bits >> 62 == 1 && b.bits >> 62 == 1, "wgmma operands have the 128-byte swizzle");
  const char* shared = shared_memory();
  const u32 row = warp_index() % 4 * 16 + group();
  const u32 first_column = 2 * member();
  for (u32 word = 0; word < 8; ++word) {
    const auto upper = unpack<Type>(word_at(shared, a, row, word));
    const auto lower = unpack<Type>(word_at(shared, a, row + 8, word));
    for (u32 n = 0; n < 2 * fragments; ++n) {
      const auto factors = unpack<Type>(word_at(shared, b, n / 2 * 8 + first_column + n % 2, word));
      add_products(c[n / 2][n % 2], upper, factors);
      add_products(c[n / 2][2 + n % 2], lower, factors);
    }
  }
}

#define EINLOOM_INSTANTIATE(Sum, Type)                                  \
  template void mma(Sum(&)[4], const u32(&)[4], const u32(&)[2], Type); \
  template void warpgroup_mma(Sum(*)[4], u32, MatrixDescriptor, MatrixDescriptor, Type)

EINLOOM_INSTANTIATE(float, Half);
EINLOOM_INSTANTIATE(float, BFloat);
EINLOOM_INSTANTIATE(float, Tf32);
EINLOOM_INSTANTIATE(u32, Byte);

int warp_maximum(int value) {
  const WarpValues<int> lanes(value);
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    value = std::max(value, lanes[lane]);
  }
  return value;
}

}  // namespace einloom::kernels::ptx
