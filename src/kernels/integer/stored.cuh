// Reads and writes elements that may be integers or floating.
#pragma once

#include "kernels/common/indexing.cuh"
#include "kernels/common/operators.cuh"
#include "kernels/integer/layout.hpp"

#ifdef __CUDACC_RTC__
#include "kernels/ptx/bytes.cuh"
#endif

namespace einloom::kernels {

template <class Sum>
inline constexpr bool kWraps = false;
template <>
inline constexpr bool kWraps<u64> = true;

template <class Sum, u32 Count, class AddressOf>
EINLOOM_DEVICE void read_integers(const StoredType& type, AddressOf address_of,
                                  Sum (&values)[Count]) {
  u64 bits[Count];
  if (type.bytes == 1) {
    repeat<Count>([&](u32 i) { bits[i] = ptx::load_byte_or_zero(address_of(i)); });
  } else if (type.bytes == 2) {
    repeat<Count>([&](u32 i) { bits[i] = ptx::load_global_or_zero<u16>(address_of(i)); });
  } else if (type.bytes == 4) {
    repeat<Count>([&](u32 i) { bits[i] = ptx::load_global_or_zero<u32>(address_of(i)); });
  } else {
    repeat<Count>([&](u32 i) { bits[i] = ptx::load_global_or_zero<u64>(address_of(i)); });
  }
  const bool is_signed = type.encoding == Encoding::Signed;
  const u64 sign = is_signed ? u64{1} << (8 * type.bytes - 1) : 0;
  repeat<Count>([&](u32 i) {
    const u64 whole =
        type.encoding == Encoding::Truth ? u64{bits[i] != 0} : (bits[i] ^ sign) - sign;
    if constexpr (kWraps<Sum>) {
      values[i] = whole;
    } else {
      using Real = RealOf<Sum>;
      values[i] = from_real<Sum>(is_signed ? static_cast<Real>(static_cast<i64>(whole))
                                           : static_cast<Real>(whole));
    }
  });
}

// A negative address gives 0.
template <class Sum, u32 Count, class AddressOf>
EINLOOM_DEVICE void read_stored(const StoredType& type, AddressOf address_of,
                                Sum (&values)[Count]) {
  if constexpr (!kWraps<Sum>) {
    if (type.encoding == Encoding::Floating) {
      with_type<Sum>(type.floating, [&]<class T>(T) {
        T elements[Count];
        repeat<Count>([&](u32 i) { elements[i] = ptx::load_global_or_zero<T>(address_of(i)); });
        repeat<Count>(
            [&](u32 i) { values[i] = conjugate_if(type.conjugate != 0, widen<Sum>(elements[i])); });
      });
      return;
    }
  }
  read_integers(type, address_of, values);
}

template <class Sum>
EINLOOM_DEVICE void write_stored(const StoredType& type, i64 address, Sum value) {
  if constexpr (!kWraps<Sum>) {
    write_element(type.floating, address, value);
  } else if (type.bytes == 1) {
    ptx::store_byte(address,
                    type.encoding == Encoding::Truth ? u32{value != 0} : static_cast<u32>(value));
  } else if (type.bytes == 2) {
    ptx::store_global(address, static_cast<u16>(value));
  } else if (type.bytes == 4) {
    ptx::store_global(address, static_cast<u32>(value));
  } else {
    ptx::store_global(address, value);
  }
}

}  // namespace einloom::kernels
