// Element types as the kernels see them.
#pragma once

#include "kernels/common/types.hpp"

#ifdef __CUDACC_RTC__
#define EINLOOM_DEVICE __device__ __forceinline__
#define EINLOOM_UNROLL _Pragma("unroll")
#define EINLOOM_UNROLL_SOME _Pragma("unroll 4")
#define EINLOOM_NO_UNROLL _Pragma("unroll 1")
#else
#define EINLOOM_DEVICE inline
#define EINLOOM_UNROLL
#define EINLOOM_UNROLL_SOME
#define EINLOOM_NO_UNROLL
#endif

#if defined(__CUDACC_RTC__) && !defined(EINLOOM_SPECIALIZED)
#define EINLOOM_OUTLINED __device__ __noinline__
#else
#define EINLOOM_OUTLINED EINLOOM_DEVICE
#endif

// Loops whose bounds come from the layout vanish in a JIT build and stay compact in a built-in one.
#ifdef EINLOOM_SPECIALIZED
#define EINLOOM_UNROLL_LAYOUT EINLOOM_UNROLL
#else
#define EINLOOM_UNROLL_LAYOUT EINLOOM_NO_UNROLL
#endif

namespace einloom::kernels {

#ifdef EINLOOM_SPECIALIZED
constexpr bool kSpecialized = true;
#else
constexpr bool kSpecialized = false;
#endif

// Whether even its extents and strides are.
#ifdef EINLOOM_OPEN_SIZES
constexpr bool kHasConstantSizes = false;
#else
constexpr bool kHasConstantSizes = kSpecialized;
#endif

struct Half {
  u16 bits;
};

struct BFloat {
  u16 bits;
};

// These only name the operands of an MMA.
struct Tf32 {};
struct Byte {};
struct Quarter {};  // the upper byte of a Half

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re;
  Real im;
};

template <class T, u32 Count>
struct alignas(sizeof(T) * Count) Vector {
  T values[Count];
};

template <class T>
inline constexpr bool kIsComplex = false;
template <class Real>
inline constexpr bool kIsComplex<Complex<Real>> = true;

template <ElementType Type>
constexpr auto element_of() {
  if constexpr (Type == ElementType::F16) {
    return Half{};
  } else if constexpr (Type == ElementType::BF16) {
    return BFloat{};
  } else if constexpr (Type == ElementType::F32) {
    return float{};
  } else if constexpr (Type == ElementType::F64) {
    return double{};
  } else if constexpr (Type == ElementType::C64) {
    return Complex<float>{};
  } else {
    return Complex<double>{};
  }
}

template <ElementType Type>
using Element = decltype(element_of<Type>());

template <class T, class Real>
constexpr auto with_precision() {
  if constexpr (kIsComplex<T>) {
    return Complex<Real>{};
  } else {
    return Real{};
  }
}

// Real or Complex<Real>, whichever T is.
template <class T, class Real>
using WithPrecision = decltype(with_precision<T, Real>());

template <class T>
struct PartOf {
  using Type = T;
};
template <class Real>
struct PartOf<Complex<Real>> {
  using Type = Real;
};

template <class T>
using RealOf = typename PartOf<T>::Type;

// Untyped data that moves in one access.
template <u32 Bytes>
constexpr auto bits_of() {
  if constexpr (Bytes == 2) {
    return Vector<u16, 1>{};
  } else {
    return Vector<u32, Bytes / 4>{};
  }
}

template <u32 Bytes>
using Bits = decltype(bits_of<Bytes>());

template <u32 Value>
struct Constant {
  static constexpr u32 kValue = Value;
};

template <class, class T>
constexpr const T& depending_on(const T& value) {
  return value;
}

// A field of the layout, which in a JIT build has the type Constant. The with_ functions below then
// instantiate only the case that applies, which saves the optimizer most of its work. The
// dependence keeps a template for other layouts from looking for the field in this one.
#ifdef EINLOOM_SPECIALIZED
#define EINLOOM_LAYOUT_FIELD(layout, field) \
  Constant<static_cast<u32>(depending_on<decltype(layout)>(kLayout).field)>()
#else
#define EINLOOM_LAYOUT_FIELD(layout, field) static_cast<u32>((layout).field)
#endif

// Calls `function` with Constant<0> or Constant<1>.
template <class Function>
EINLOOM_DEVICE void with_flag(u32 flag, Function function) {
  if (flag == 0) {
    function(Constant<0>{});
  } else {
    function(Constant<1>{});
  }
}

template <u32 Flag, class Function>
EINLOOM_DEVICE void with_flag(Constant<Flag> flag, Function function) {
  function(flag);
}

template <u32 MinBytes, u32 Bytes, class Function>
EINLOOM_DEVICE void with_width(Constant<Bytes> bytes, [[maybe_unused]] Function function) {
  if constexpr (Bytes >= MinBytes) {
    function(bytes);
  }
}

// Calls `function` with the access width as a constant. Widths below MinBytes are not compiled.
template <u32 MinBytes, class Function>
EINLOOM_DEVICE void with_width(u32 bytes, Function function) {
  if constexpr (MinBytes == 16) {
    function(Constant<16>{});
  } else if (bytes == MinBytes) {
    function(Constant<MinBytes>{});
  } else {
    with_width<MinBytes * 2>(bytes, function);
  }
}

}  // namespace einloom::kernels
