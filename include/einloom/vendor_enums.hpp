// Optional: to_vendor() and from_vendor() for each of NVIDIA's headers that is on the include path.
// from_vendor() throws Error for a value that einloom does not have.
#pragma once

#include "einloom/enums.hpp"

#define EINLOOM_VENDOR_ENUM(Ours, Theirs)                                       \
  namespace einloom {                                                           \
  constexpr Theirs to_vendor(Ours value) { return static_cast<Theirs>(value); } \
  inline Ours from_vendor(Theirs value) { return from_integer<Ours>(value); }   \
  }

#if __has_include(<library_types.h>)
#include <library_types.h>
EINLOOM_VENDOR_ENUM(DataType, cudaDataType_t)
#endif

#if __has_include(<cuda.h>)
#include <cuda.h>
EINLOOM_VENDOR_ENUM(TensorMapType, CUtensorMapDataType)
EINLOOM_VENDOR_ENUM(TensorMapInterleave, CUtensorMapInterleave)
EINLOOM_VENDOR_ENUM(TensorMapSwizzle, CUtensorMapSwizzle)
EINLOOM_VENDOR_ENUM(TensorMapL2Promotion, CUtensorMapL2promotion)
EINLOOM_VENDOR_ENUM(TensorMapFill, CUtensorMapFloatOOBfill)
#endif

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
EINLOOM_VENDOR_ENUM(MathMode, cublasMath_t)
#if CUBLAS_VER_MAJOR >= 13
EINLOOM_VENDOR_ENUM(EmulationStrategy, cublasEmulationStrategy_t)
#endif
#endif

#if __has_include(<cusolverDn.h>)
#include <cusolverDn.h>
EINLOOM_VENDOR_ENUM(DeterministicMode, cusolverDeterministicMode_t)
#endif

#if __has_include(<cutensor.h>)
#include <cutensor.h>
EINLOOM_VENDOR_ENUM(Status, cutensorStatus_t)
EINLOOM_VENDOR_ENUM(Operator, cutensorOperator_t)
EINLOOM_VENDOR_ENUM(PlanPreferenceAttribute, cutensorPlanPreferenceAttribute_t)
EINLOOM_VENDOR_ENUM(AutotuneMode, cutensorAutotuneMode_t)
EINLOOM_VENDOR_ENUM(CacheMode, cutensorCacheMode_t)
EINLOOM_VENDOR_ENUM(Algorithm, cutensorAlgo_t)
EINLOOM_VENDOR_ENUM(JitMode, cutensorJitMode_t)
EINLOOM_VENDOR_ENUM(PlanAttribute, cutensorPlanAttribute_t)
EINLOOM_VENDOR_ENUM(WorkspacePreference, cutensorWorksizePreference_t)
#endif

#undef EINLOOM_VENDOR_ENUM
