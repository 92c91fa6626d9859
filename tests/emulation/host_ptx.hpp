// The host version of src/kernels/ptx. Include it before any kernel.
#pragma once

#include <math.h>  // the kernels call its overloads unqualified

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "einloom/float16.hpp"
#include "emulation/block.hpp"
#include "kernels/common/arguments.hpp"
#include "kernels/common/elements.cuh"
#include "kernels/common/tile_shape.hpp"

namespace einloom::kernels::ptx {

using emulation::shared_memory;
using emulation::sync_threads;
using emulation::thread_index;
using std::fma;

inline u32 thread_count() { return emulation::block_shape().threads; }
inline u32 block_index() { return emulation::block_shape().index; }
inline u32 block_count() { return emulation::block_shape().count; }
inline u32 opaque(u32 value) { return value; }
inline u32 warp_index() { return thread_index() / kWarpSize; }

inline u32 multiply_high(u32 a, u32 b) { return static_cast<u32>(u64{a} * b >> 32); }
inline u64 multiply_high(u64 a, u64 b) { return static_cast<u64>(__uint128_t{a} * b >> 64); }

inline u32 dot_bytes(u32 a, u32 b, u32 sum) {
  for (int shift = 0; shift < 32; shift += 8) {
    sum += (a >> shift & 0xFF) * (b >> shift & 0xFF);
  }
  return sum;
}

inline void convert(float value, Half& result) { result.bits = Float16(value).bits; }
inline void convert(float value, BFloat& result) { result.bits = BFloat16(value).bits; }
inline void convert(Half value, float& result) {
  result = static_cast<float>(std::bit_cast<Float16>(value));
}
inline void convert(BFloat value, float& result) {
  result = static_cast<float>(std::bit_cast<BFloat16>(value));
}

template <class Type>
u32 convert_pair(float low, float high, Type /*type*/) {
  Vector<Type, 2> pair{};
  convert(low, pair.values[0]);
  convert(high, pair.values[1]);
  return std::bit_cast<u32>(pair);
}

inline u32 shared_address(const void* pointer) {
  return static_cast<u32>(static_cast<const char*>(pointer) - shared_memory());
}

inline char* shared_pointer(u32 address) { return shared_memory() + address; }

// Checks the alignment that the hardware demands.
void* checked_address(i64 address, u32 bytes);

template <class T>
T load_global(i64 address) {
  return *static_cast<const T*>(checked_address(address, sizeof(T)));
}

template <class T>
T load_global_or_zero(i64 address) {
  return address >= 0 ? load_global<T>(address) : T{};
}

template <class T>
void store_global(i64 address, T value) {
  *static_cast<T*>(checked_address(address, sizeof(T))) = value;
}

inline u32 load_byte_or_zero(i64 address) { return load_global_or_zero<unsigned char>(address); }

inline void store_byte(i64 address, u32 value) {
  store_global(address, static_cast<unsigned char>(value));
}

template <class T>
void store_global_if(bool wanted, i64 address, T value) {
  if (wanted) {
    store_global(address, value);
  }
}

template <class T>
void store_shared_if(bool wanted, void* target, T value) {
  if (wanted) {
    *static_cast<T*>(target) = value;
  }
}

// Blocks run one at a time.
template <class T>
void atomic_add(i64 address, T value) {
  store_global(address, load_global<T>(address) + value);
}

inline void atomic_maximum(i64 address, int value) {
  store_global(address, std::max(load_global<int>(address), value));
}

int warp_maximum(int value);
u32 warp_sum(u32 value);

template <class T>
T shuffle_xor(T value, u32 bits) {
  const emulation::LaneData* lanes = emulation::exchange_in_warp(&value, sizeof(value));
  std::memcpy(&value, lanes[thread_index() % kWarpSize ^ bits].bytes, sizeof(value));
  return value;
}

void start_copy(void* destination, i64 source, u32 bytes);
void wait_for_copies();

template <u32 Bytes, bool ThroughL1 = false>
void copy_async(void* destination, i64 source) {
  start_copy(destination, source, Bytes);
}

template <u32 Bytes>
void copy_through_l1(void* destination, i64 source) {
  start_copy(destination, source, Bytes);
}

template <u32 Bytes>
void copy_through_l1_if(bool wanted, u32 target, i64 source) {
  if (wanted) {
    start_copy(shared_pointer(target), source, Bytes);
  }
}

inline void copy_past_l1_if(bool wanted, u32 target, i64 source) {
  copy_through_l1_if<16>(wanted, target, source);
}

inline void copy_past_l1(void* destination, i64 source) { start_copy(destination, source, 16); }

void close_copy_group();
void land_copy_groups(u32 pending);

template <u32 Pending>
void wait_for_copy_groups() {
  land_copy_groups(Pending);
}

void load_matrices(u32* out, u32 count, bool transpose, const void* line);

template <bool Transpose, u32 Count>
void load_matrices(u32 (&out)[Count], const void* line) {
  load_matrices(out, Count, Transpose, line);
}

void store_matrices(void* line, const u32 (&words)[4], bool transpose);

template <bool Transpose>
void store_matrices(void* line, const u32 (&words)[4]) {
  store_matrices(line, words, Transpose);
}

inline void sync_block() { sync_threads(0, thread_count()); }
void sync_warp();
void init_barrier(u64* barrier, u32 arrivals);
void arrive(u64* barrier);
void arrive_after_copies(u64* barrier);
void wait(u64* barrier, u32 parity);

inline void wait_for_earlier_kernels() {}
template <u32 Registers>
void shrink_registers() {}
template <u32 Registers>
void grow_registers() {}

constexpr bool kHasDeepFp64 = true;

inline Complex<double> times_i(Complex<double> value) { return {-value.im, value.re}; }

void mma_slice(double& c0, double& c1, double& c2, double& c3, const double (&a)[2], double b);

template <u32 Slices>
void mma(double& c0, double& c1, double& c2, double& c3, const double (&a)[Slices][2],
         const double (&b)[Slices]) {
  for (u32 slice = 0; slice < Slices; ++slice) {
    mma_slice(c0, c1, c2, c3, a[slice], b[slice]);
  }
}

template <class Sum, class Type>
void mma(Sum (&c)[4], const u32 (&a)[4], const u32 (&b)[2], Type type);

// What the host keeps in a TensorMap.
struct HostTensorMap {
  i64 address;
  u64 extents[kTensorMapRank];
  u64 stride_bytes[kTensorMapRank];
  u32 box[kTensorMapRank];
};

void arrive_expecting(u64* barrier, u32 bytes);
void load_box(void* destination, const TensorMap& map, const u32 (&at)[kTensorMapRank],
              u64* barrier);

void copy_bulk(void* destination, i64 source, u32 bytes, u64* barrier);

// Products are computed at once, so only the warp-wide meeting is left of these.
inline void fence_async_proxy() {}
inline void wgmma_fence() {}
inline void wgmma_commit() {}
template <class Sum>
void pin(Sum& /*sum*/) {}
template <u32 Pending>
void wgmma_wait() {
  sync_warp();
}

struct MatrixDescriptor {
  u64 bits;
  bool transposed;
};

template <class Sum, class Type>
void warpgroup_mma(Sum (*c)[4], u32 fragments, MatrixDescriptor a, MatrixDescriptor b, Type type);

template <bool TransposeA, bool TransposeB, u32 Fragments, class Type>
void wgmma(float (&c)[Fragments][4], u64 a, u64 b, Type type) {
  warpgroup_mma(c, Fragments, {a, TransposeA}, {b, TransposeB}, type);
}

template <class Sum, u32 Fragments, class Type>
void wgmma_lines(Sum (&c)[Fragments][4], u64 a, u64 b, bool keeps, Type type) {
  if (!keeps) {
    std::memset(c, 0, sizeof(c));
  }
  warpgroup_mma(c, Fragments, {a, false}, {b, false}, type);
}

}  // namespace einloom::kernels::ptx
