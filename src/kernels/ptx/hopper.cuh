// TMA and wgmma. Only sm_90a kernels call these.
#pragma once

#include "layout.hpp"
#include "ptx/memory.cuh"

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

// The descriptors come first among the operands so that all widths share one list of names.
#define EINLOOM_NAMES_4 "%2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17"
#define EINLOOM_NAMES_8                                                           \
  EINLOOM_NAMES_4                                                                 \
  ", %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, " \
  "%33"
#define EINLOOM_NAMES_12                                                          \
  EINLOOM_NAMES_8                                                                 \
  ", %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, " \
  "%49"
#define EINLOOM_NAMES_16 \
  EINLOOM_NAMES_12       \
  ", %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65"
#define EINLOOM_NAMES_20 \
  EINLOOM_NAMES_16       \
  ", %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81"
#define EINLOOM_NAMES_24 \
  EINLOOM_NAMES_20       \
  ", %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97"
#define EINLOOM_NAMES_28                                                                       \
  EINLOOM_NAMES_24                                                                             \
  ", %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, " \
  "%113"
#define EINLOOM_NAMES_32                                                                   \
  EINLOOM_NAMES_28                                                                         \
  ", %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127, " \
  "%128, %129"

#define EINLOOM_FRAGMENT(j) "+f"(c[j][0]), "+f"(c[j][1]), "+f"(c[j][2]), "+f"(c[j][3])
#define EINLOOM_FOUR(j) \
  EINLOOM_FRAGMENT(j), EINLOOM_FRAGMENT(j + 1), EINLOOM_FRAGMENT(j + 2), EINLOOM_FRAGMENT(j + 3)
#define EINLOOM_SUMS_4 EINLOOM_FOUR(0)
#define EINLOOM_SUMS_8 EINLOOM_SUMS_4, EINLOOM_FOUR(4)
#define EINLOOM_SUMS_12 EINLOOM_SUMS_8, EINLOOM_FOUR(8)
#define EINLOOM_SUMS_16 EINLOOM_SUMS_12, EINLOOM_FOUR(12)
#define EINLOOM_SUMS_20 EINLOOM_SUMS_16, EINLOOM_FOUR(16)
#define EINLOOM_SUMS_24 EINLOOM_SUMS_20, EINLOOM_FOUR(20)
#define EINLOOM_SUMS_28 EINLOOM_SUMS_24, EINLOOM_FOUR(24)
#define EINLOOM_SUMS_32 EINLOOM_SUMS_28, EINLOOM_FOUR(28)

// 64 x (8 * fragments) x 16, added to c.
#define EINLOOM_WGMMA(Type, name, fragments, width, transposes)                       \
  template <bool TransposeA, bool TransposeB>                                         \
  EINLOOM_DEVICE void wgmma(float(&c)[fragments][4], u64 a, u64 b, Type /*type*/) {   \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" width "k16.f32." name "." name   \
                 " {" EINLOOM_NAMES_##fragments "}, %0, %1, 1, 1, 1, " transposes ";" \
                 : "+l"(a), "+l"(b), EINLOOM_SUMS_##fragments                         \
                 : "n"(int{TransposeA}), "n"(int{TransposeB}));                       \
  }
#define EINLOOM_WGMMA_WIDTH(fragments, width, transposes)  \
  EINLOOM_WGMMA(Half, "f16", fragments, width, transposes) \
  EINLOOM_WGMMA(BFloat, "bf16", fragments, width, transposes)

EINLOOM_WGMMA_WIDTH(4, "32", "%18, %19")
EINLOOM_WGMMA_WIDTH(8, "64", "%34, %35")
EINLOOM_WGMMA_WIDTH(12, "96", "%50, %51")
EINLOOM_WGMMA_WIDTH(16, "128", "%66, %67")
EINLOOM_WGMMA_WIDTH(20, "160", "%82, %83")
EINLOOM_WGMMA_WIDTH(24, "192", "%98, %99")
EINLOOM_WGMMA_WIDTH(28, "224", "%114, %115")
EINLOOM_WGMMA_WIDTH(32, "256", "%130, %131")

}  // namespace einloom::kernels::ptx
