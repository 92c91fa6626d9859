// Integers and element types. Host and device code share the .hpp files under kernels/, which
// include no standard header: that would triple the time of a JIT compilation.
#pragma once

namespace einloom::kernels {

using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

// A kernel for Any type takes the types from its layout.
enum class ElementType : u32 { F16, BF16, F32, F64, C64, C128, Any };

constexpr bool is_complex(ElementType type) {
  return type == ElementType::C64 || type == ElementType::C128;
}

constexpr u32 bytes_of(ElementType type) {
  if (type == ElementType::F16 || type == ElementType::BF16) {
    return 2;
  }
  return type == ElementType::F32 ? 4 : (type == ElementType::C128 ? 16 : 8);
}

enum TensorIndex : u32 { kA, kB, kC, kD, kTensorCount };

constexpr u32 kWarpSize = 32;

}  // namespace einloom::kernels
