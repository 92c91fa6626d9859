// Global and shared memory access.
#pragma once

#include "kernels/common/elements.cuh"

namespace einloom::kernels::ptx {

EINLOOM_DEVICE char* shared_memory() {
  extern __shared__ __align__(1024) char memory[];
  return memory;
}

EINLOOM_DEVICE u32 shared_address(const void* pointer) {
  return static_cast<u32>(__cvta_generic_to_shared(pointer));
}

EINLOOM_DEVICE char* shared_pointer(u32 address) {
  return static_cast<char*>(__cvta_shared_to_generic(address));
}

// Addresses are integers, and __cvta_global_to_generic sends NVRTC 13.0's optimizer into an endless
// loop on these kernels. So the accesses name their address space themselves.
template <class T>
EINLOOM_DEVICE T load_global(i64 address) {
  Bits<sizeof(T)> bits;
  auto& w = bits.values;
  if constexpr (sizeof(T) == 2) {
    asm volatile("ld.global.b16 %0, [%1];" : "=h"(w[0]) : "l"(address));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("ld.global.b32 %0, [%1];" : "=r"(w[0]) : "l"(address));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("ld.global.v2.b32 {%0, %1}, [%2];" : "=r"(w[0]), "=r"(w[1]) : "l"(address));
  } else {
    asm volatile("ld.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                 : "l"(address));
  }
  return __builtin_bit_cast(T, bits);
}

template <class T>
EINLOOM_DEVICE void store_global(i64 address, T value) {
  const auto bits = __builtin_bit_cast(Bits<sizeof(T)>, value);
  const auto& w = bits.values;
  if constexpr (sizeof(T) == 2) {
    asm volatile("st.global.b16 [%0], %1;" ::"l"(address), "h"(w[0]));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("st.global.b32 [%0], %1;" ::"l"(address), "r"(w[0]));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(address), "r"(w[0]), "r"(w[1]));
  } else {
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(w[0]), "r"(w[1]),
                 "r"(w[2]), "r"(w[3]));
  }
}

#define EINLOOM_IF_INSIDE "{ .reg .pred inside; setp.ge.s64 inside, %0, 0; @inside "

// Reads nothing if the address is negative, and has no branch, so that several loads overlap.
template <class T>
EINLOOM_DEVICE T load_global_or_zero(i64 address) {
  Bits<sizeof(T)> bits = {};
  auto& w = bits.values;
  if constexpr (sizeof(T) == 2) {
    asm volatile(EINLOOM_IF_INSIDE "ld.global.b16 %1, [%0]; }" : "+l"(address), "+h"(w[0]));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile(EINLOOM_IF_INSIDE "ld.global.b32 %1, [%0]; }" : "+l"(address), "+r"(w[0]));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile(EINLOOM_IF_INSIDE "ld.global.v2.b32 {%1, %2}, [%0]; }"
                 : "+l"(address), "+r"(w[0]), "+r"(w[1]));
  } else {
    asm volatile(EINLOOM_IF_INSIDE "ld.global.v4.b32 {%1, %2, %3, %4}, [%0]; }"
                 : "+l"(address), "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3]));
  }
  return __builtin_bit_cast(T, bits);
}

#define EINLOOM_IF_FLAG "{ .reg .pred wanted; setp.ne.u32 wanted, %1, 0; @wanted "

// For 4 bytes or more. The compiler would branch around a plain store.
template <class T>
EINLOOM_DEVICE void store_global_if(bool wanted, i64 address, T value) {
  const auto bits = __builtin_bit_cast(Bits<sizeof(T)>, value);
  const auto& w = bits.values;
  const u32 flag = wanted ? 1 : 0;
  if constexpr (sizeof(T) == 4) {
    asm volatile(EINLOOM_IF_FLAG "st.global.b32 [%0], %2; }" ::"l"(address), "r"(flag), "r"(w[0]));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile(EINLOOM_IF_FLAG "st.global.v2.b32 [%0], {%2, %3}; }" ::"l"(address), "r"(flag),
                 "r"(w[0]), "r"(w[1]));
  } else {
    asm volatile(EINLOOM_IF_FLAG "st.global.v4.b32 [%0], {%2, %3, %4, %5}; }" ::"l"(address),
                 "r"(flag), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]));
  }
}

// Around a plain store, the compiler would work out the address anew under each condition.
template <class T>
EINLOOM_DEVICE void store_shared_if(bool wanted, void* target, T value) {
  const auto bits = __builtin_bit_cast(Bits<sizeof(T)>, value);
  const auto& w = bits.values;
  const u32 flag = wanted ? 1 : 0;
  const u32 at = shared_address(target);
  if constexpr (sizeof(T) == 2) {
    asm volatile(EINLOOM_IF_FLAG "st.shared.b16 [%0], %2; }" ::"r"(at), "r"(flag), "h"(w[0])
                 : "memory");
  } else if constexpr (sizeof(T) == 4) {
    asm volatile(EINLOOM_IF_FLAG "st.shared.b32 [%0], %2; }" ::"r"(at), "r"(flag), "r"(w[0])
                 : "memory");
  } else if constexpr (sizeof(T) == 8) {
    asm volatile(EINLOOM_IF_FLAG "st.shared.v2.b32 [%0], {%2, %3}; }" ::"r"(at), "r"(flag),
                 "r"(w[0]), "r"(w[1])
                 : "memory");
  } else {
    asm volatile(EINLOOM_IF_FLAG "st.shared.v4.b32 [%0], {%2, %3, %4, %5}; }" ::"r"(at), "r"(flag),
                 "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])
                 : "memory");
  }
}

// Writes zeros, and reads nothing, if `source` is negative.
template <u32 Bytes, bool ThroughL1 = false>
EINLOOM_DEVICE void copy_async(void* destination, i64 source) {
  const u32 target = shared_address(destination);
  // The form with a predicate is one instruction; the form with a source size takes eight more.
  if constexpr (Bytes == 16 && !ThroughL1) {
    asm volatile(
        "{ .reg .pred skip; setp.lt.s64 skip, %1, 0; "
        "cp.async.cg.shared.global [%0], [%1], 16, skip; }" ::"r"(target),
        "l"(source));
  } else {
    asm volatile(
        "{ .reg .pred skip; setp.lt.s64 skip, %1, 0; "
        "cp.async.ca.shared.global [%0], [%1], %2, skip; }" ::"r"(target),
        "l"(source), "n"(Bytes));
  }
}

template <u32 Bytes>
EINLOOM_DEVICE void copy_through_l1(void* destination, i64 source) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(destination)),
               "l"(source), "n"(Bytes));
}

template <u32 Bytes>
EINLOOM_DEVICE void copy_through_l1_if(bool wanted, u32 target, i64 source) {
  asm volatile(EINLOOM_IF_FLAG "cp.async.ca.shared.global [%0], [%2], %3; }" ::"r"(target),
               "r"(wanted ? 1 : 0), "l"(source), "n"(Bytes));
}

EINLOOM_DEVICE void copy_past_l1(void* destination, i64 source) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(destination)),
               "l"(source));
}

EINLOOM_DEVICE void close_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <u32 Pending>
EINLOOM_DEVICE void wait_for_copy_groups() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

EINLOOM_DEVICE void wait_for_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// ldmatrix: lanes 8i to 8i + 7 name the 16-byte lines of matrix i.
template <bool Transpose>
EINLOOM_DEVICE void load_matrices(u32 (&out)[4], const void* line) {
  if constexpr (Transpose) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
                 : "r"(shared_address(line)));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
                 : "r"(shared_address(line)));
  }
}

template <bool Transpose>
EINLOOM_DEVICE void load_matrices(u32 (&out)[2], const void* line) {
  if constexpr (Transpose) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                 : "=r"(out[0]), "=r"(out[1])
                 : "r"(shared_address(line)));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(out[0]), "=r"(out[1])
                 : "r"(shared_address(line)));
  }
}

}  // namespace einloom::kernels::ptx
