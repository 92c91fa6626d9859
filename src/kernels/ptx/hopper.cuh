// TMA and wgmma. Only sm_90a kernels call these.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/tile_shape.hpp"
#include "kernels/ptx/memory.cuh"

namespace einloom::kernels::ptx {

// Orders ordinary shared-memory accesses against those of TMA and wgmma.
EINLOOM_DEVICE void fence_async_proxy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

EINLOOM_DEVICE void arrive_expecting(u64* barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(barrier)),
               "r"(bytes)
               : "memory");
}

EINLOOM_DEVICE void load_box(void* destination, const TensorMap& map,
                             const u32 (&at)[kTensorMapRank], u64* barrier) {
  asm volatile(
      "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%3, %4, %5, %6, %7}], [%2];" ::"r"(shared_address(destination)),
      "l"(&map), "r"(shared_address(barrier)), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]),
      "r"(at[4])
      : "memory");
}

EINLOOM_DEVICE void copy_bulk(void* destination, i64 source, u32 bytes, u64* barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared_address(destination)),
      "l"(source), "r"(bytes), "r"(shared_address(barrier))
      : "memory");
}

// stmatrix: lanes 8i to 8i + 7 name the 16-byte lines of matrix i.
template <bool Transpose>
EINLOOM_DEVICE void store_matrices(void* line, const u32 (&words)[4]) {
  if constexpr (Transpose) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                     shared_address(line)),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                     shared_address(line)),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
  }
}

EINLOOM_DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
EINLOOM_DEVICE void wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <u32 Pending>
EINLOOM_DEVICE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Keeps the compiler from moving a use of `sum` across the asynchronous products.
EINLOOM_DEVICE void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }
EINLOOM_DEVICE void pin(u32& sum) { asm volatile("" : "+r"(sum)::"memory"); }

// The descriptors come first among the operands so that all widths share one list of names.
#define EINLOOM_NAMES_2 "%2, %3, %4, %5, %6, %7, %8, %9"
#define EINLOOM_NAMES_4 EINLOOM_NAMES_2 ", %10, %11, %12, %13, %14, %15, %16, %17"
#define EINLOOM_NAMES_6 EINLOOM_NAMES_4 ", %18, %19, %20, %21, %22, %23, %24, %25"
#define EINLOOM_NAMES_8 EINLOOM_NAMES_6 ", %26, %27, %28, %29, %30, %31, %32, %33"
#define EINLOOM_NAMES_10 EINLOOM_NAMES_8 ", %34, %35, %36, %37, %38, %39, %40, %41"
#define EINLOOM_NAMES_12 EINLOOM_NAMES_10 ", %42, %43, %44, %45, %46, %47, %48, %49"
#define EINLOOM_NAMES_14 EINLOOM_NAMES_12 ", %50, %51, %52, %53, %54, %55, %56, %57"
#define EINLOOM_NAMES_16 EINLOOM_NAMES_14 ", %58, %59, %60, %61, %62, %63, %64, %65"
#define EINLOOM_NAMES_18 EINLOOM_NAMES_16 ", %66, %67, %68, %69, %70, %71, %72, %73"
#define EINLOOM_NAMES_20 EINLOOM_NAMES_18 ", %74, %75, %76, %77, %78, %79, %80, %81"
#define EINLOOM_NAMES_22 EINLOOM_NAMES_20 ", %82, %83, %84, %85, %86, %87, %88, %89"
#define EINLOOM_NAMES_24 EINLOOM_NAMES_22 ", %90, %91, %92, %93, %94, %95, %96, %97"
#define EINLOOM_NAMES_26 EINLOOM_NAMES_24 ", %98, %99, %100, %101, %102, %103, %104, %105"
#define EINLOOM_NAMES_28 EINLOOM_NAMES_26 ", %106, %107, %108, %109, %110, %111, %112, %113"
#define EINLOOM_NAMES_30 EINLOOM_NAMES_28 ", %114, %115, %116, %117, %118, %119, %120, %121"
#define EINLOOM_NAMES_32 EINLOOM_NAMES_30 ", %122, %123, %124, %125, %126, %127, %128, %129"

#define EINLOOM_FRAGMENT(kind, j) kind(c[j][0]), kind(c[j][1]), kind(c[j][2]), kind(c[j][3])
#define EINLOOM_TWO(kind, j) EINLOOM_FRAGMENT(kind, j), EINLOOM_FRAGMENT(kind, j + 1)
#define EINLOOM_SUMS_2(kind) EINLOOM_TWO(kind, 0)
#define EINLOOM_SUMS_4(kind) EINLOOM_SUMS_2(kind), EINLOOM_TWO(kind, 2)
#define EINLOOM_SUMS_6(kind) EINLOOM_SUMS_4(kind), EINLOOM_TWO(kind, 4)
#define EINLOOM_SUMS_8(kind) EINLOOM_SUMS_6(kind), EINLOOM_TWO(kind, 6)
#define EINLOOM_SUMS_10(kind) EINLOOM_SUMS_8(kind), EINLOOM_TWO(kind, 8)
#define EINLOOM_SUMS_12(kind) EINLOOM_SUMS_10(kind), EINLOOM_TWO(kind, 10)
#define EINLOOM_SUMS_14(kind) EINLOOM_SUMS_12(kind), EINLOOM_TWO(kind, 12)
#define EINLOOM_SUMS_16(kind) EINLOOM_SUMS_14(kind), EINLOOM_TWO(kind, 14)
#define EINLOOM_SUMS_18(kind) EINLOOM_SUMS_16(kind), EINLOOM_TWO(kind, 16)
#define EINLOOM_SUMS_20(kind) EINLOOM_SUMS_18(kind), EINLOOM_TWO(kind, 18)
#define EINLOOM_SUMS_22(kind) EINLOOM_SUMS_20(kind), EINLOOM_TWO(kind, 20)
#define EINLOOM_SUMS_24(kind) EINLOOM_SUMS_22(kind), EINLOOM_TWO(kind, 22)
#define EINLOOM_SUMS_26(kind) EINLOOM_SUMS_24(kind), EINLOOM_TWO(kind, 24)
#define EINLOOM_SUMS_28(kind) EINLOOM_SUMS_26(kind), EINLOOM_TWO(kind, 26)
#define EINLOOM_SUMS_30(kind) EINLOOM_SUMS_28(kind), EINLOOM_TWO(kind, 28)
#define EINLOOM_SUMS_32(kind) EINLOOM_SUMS_30(kind), EINLOOM_TWO(kind, 30)

// 64 x (8 * fragments) x 16, added to c.
#define EINLOOM_WGMMA(Type, name, fragments, width, transposes)                       \
  template <bool TransposeA, bool TransposeB>                                         \
  EINLOOM_DEVICE void wgmma(float(&c)[fragments][4], u64 a, u64 b, Type /*type*/) {   \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" width "k16.f32." name "." name   \
                 " {" EINLOOM_NAMES_##fragments "}, %0, %1, 1, 1, 1, " transposes ";" \
                 : "+l"(a), "+l"(b), EINLOOM_SUMS_##fragments("+f")                   \
                 : "n"(int{TransposeA}), "n"(int{TransposeB}));                       \
  }
#define EINLOOM_WGMMA_WIDTH(fragments, width, transposes)  \
  EINLOOM_WGMMA(Half, "f16", fragments, width, transposes) \
  EINLOOM_WGMMA(BFloat, "bf16", fragments, width, transposes)

EINLOOM_WGMMA_WIDTH(4, "32", "%18, %19")
EINLOOM_WGMMA_WIDTH(6, "48", "%26, %27")
EINLOOM_WGMMA_WIDTH(8, "64", "%34, %35")
EINLOOM_WGMMA_WIDTH(10, "80", "%42, %43")
EINLOOM_WGMMA_WIDTH(12, "96", "%50, %51")
EINLOOM_WGMMA_WIDTH(14, "112", "%58, %59")
EINLOOM_WGMMA_WIDTH(16, "128", "%66, %67")
EINLOOM_WGMMA_WIDTH(18, "144", "%74, %75")
EINLOOM_WGMMA_WIDTH(20, "160", "%82, %83")
EINLOOM_WGMMA_WIDTH(22, "176", "%90, %91")
EINLOOM_WGMMA_WIDTH(24, "192", "%98, %99")
EINLOOM_WGMMA_WIDTH(26, "208", "%106, %107")
EINLOOM_WGMMA_WIDTH(28, "224", "%114, %115")
EINLOOM_WGMMA_WIDTH(30, "240", "%122, %123")
EINLOOM_WGMMA_WIDTH(32, "256", "%130, %131")

// 64 x (8 * fragments) x 32 bytes of K-major lines. It adds to c if `keeps`, and else replaces it.
#define EINLOOM_WGMMA_LINES(Type, Sum, kind, fragments, shape, flag, rest)                     \
  EINLOOM_DEVICE void wgmma_lines(Sum(&c)[fragments][4], u64 a, u64 b, bool keeps,             \
                                  Type /*type*/) {                                             \
    asm volatile("{ .reg .pred keeps; setp.ne.u32 keeps, " flag                                \
                 ", 0; wgmma.mma_async.sync.aligned.m64n" shape " {" EINLOOM_NAMES_##fragments \
                 "}, %0, %1, keeps" rest "; }"                                                 \
                 : "+l"(a), "+l"(b), EINLOOM_SUMS_##fragments(kind)                            \
                 : "r"(u32{keeps}));                                                           \
  }

EINLOOM_WGMMA_LINES(Half, float, "+f", 16, "128k16.f32.f16.f16", "%66", ", 1, 1, 0, 0")
EINLOOM_WGMMA_LINES(Half, float, "+f", 20, "160k16.f32.f16.f16", "%82", ", 1, 1, 0, 0")
EINLOOM_WGMMA_LINES(Half, float, "+f", 24, "192k16.f32.f16.f16", "%98", ", 1, 1, 0, 0")
EINLOOM_WGMMA_LINES(Half, float, "+f", 32, "256k16.f32.f16.f16", "%130", ", 1, 1, 0, 0")
EINLOOM_WGMMA_LINES(BFloat, float, "+f", 24, "192k16.f32.bf16.bf16", "%98", ", 1, 1, 0, 0")
EINLOOM_WGMMA_LINES(Tf32, float, "+f", 24, "192k8.f32.tf32.tf32", "%98", ", 1, 1")
EINLOOM_WGMMA_LINES(Tf32, float, "+f", 32, "256k8.f32.tf32.tf32", "%130", ", 1, 1")
EINLOOM_WGMMA_LINES(Quarter, float, "+f", 32, "256k32.f32.e5m2.e5m2", "%130", ", 1, 1")
EINLOOM_WGMMA_LINES(Byte, u32, "+r", 32, "256k32.s32.u8.u8", "%130", "")

}  // namespace einloom::kernels::ptx
