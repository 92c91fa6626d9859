// The sliced family's kernels, which are all compiled with the library.
#pragma once

#include "kernels/sliced/layout.hpp"
#include "launch/device_model.hpp"
#include "planner/common/layout_parts.hpp"
#include "planner/common/variant_list.hpp"

namespace einloom::detail::sliced {

using kernels::SlicedKernel;
using kernels::SlicedVariant;
using kernels::Slicing;

constexpr TileShape kPanel128x96 = {4, 2, 2, 6, 1};
constexpr TileShape kHopper128x128 = {8, 1, 1, 16, 1};
constexpr TileShape kHopper128x160 = {8, 1, 1, 20, 1};
constexpr TileShape kHopper128x192 = {8, 1, 1, 24, 1};
constexpr TileShape kHopper128x256 = {8, 1, 1, 32, 1};

// A survey, a tally or a slice kernel.
constexpr SlicedVariant builtin_slicer(SlicedKernel kernel, ElementType real, Slicing slicing) {
  const bool needs_registers = real == ElementType::F64 && kernel != SlicedKernel::Tally;
  return {kernel, real, {8, 1, 1, 1, needs_registers ? 2U : 3U}, slicing};
}

constexpr SlicedVariant builtin_rebuild(TileShape product, Slicing slicing) {
  product.blocks_per_sm = slicing == Slicing::Residues ? 3 : 2;
  return {SlicedKernel::Rebuild, ElementType::F64, product, slicing};
}

// Only Hopper has these.
constexpr SlicedVariant kWideProduct = {SlicedKernel::PanelWgmma, ElementType::F32, kHopper128x128,
                                        Slicing::WideHalfPair};
constexpr SlicedVariant kProductOfMagnitudes = {SlicedKernel::PanelWgmma, ElementType::F32,
                                                kHopper128x256, Slicing::Magnitudes};

constexpr bool runs_on(const SlicedVariant& variant, int arch) {
  return !multiplies_panels(variant.kernel) ||
         (variant.kernel == SlicedKernel::PanelWgmma) == (arch == 90);
}

inline constexpr auto kBuiltins = [] {
  VariantList<SlicedVariant, 40> all;
  for (const ElementType real : {ElementType::F32, ElementType::F64}) {
    all.push_back(builtin_slicer(SlicedKernel::Survey, real, Slicing::None));
    all.push_back(builtin_slicer(SlicedKernel::Tally, real, Slicing::None));
  }
  const auto add = [&](Slicing slicing, std::initializer_list<TileShape> hopper_shapes) {
    const ElementType real = slicing == Slicing::Residues ? ElementType::F64 : ElementType::F32;
    all.push_back(builtin_slicer(SlicedKernel::Slice, real, slicing));
    all.push_back({SlicedKernel::PanelMma, real, kPanel128x96, slicing});
    for (const TileShape& shape : hopper_shapes) {
      all.push_back({SlicedKernel::PanelWgmma, real, shape, slicing});
    }
  };
  add(Slicing::Half, {kHopper128x192, kHopper128x256});
  add(Slicing::Tf32, {kHopper128x192, kHopper128x256});
  add(Slicing::HalfPair, {kHopper128x128, kHopper128x160, kHopper128x192});
  add(Slicing::BFloatTriple, {kHopper128x192});
  add(Slicing::Residues, {kHopper128x256});
  all.push_back(builtin_slicer(SlicedKernel::Slice, ElementType::F64, Slicing::ComplexResidues));
  for (const Slicing slicing : {Slicing::Residues, Slicing::ComplexResidues}) {
    all.push_back(builtin_rebuild(kPanel128x96, slicing));
    all.push_back(builtin_rebuild(kHopper128x256, slicing));
  }
  all.push_back(builtin_slicer(SlicedKernel::Slice, ElementType::F32, Slicing::Magnitudes));
  all.push_back(kProductOfMagnitudes);
  all.push_back(kWideProduct);
  return all;
}();

}  // namespace einloom::detail::sliced
