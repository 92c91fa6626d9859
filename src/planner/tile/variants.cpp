#include "planner/tile/variants.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace einloom::detail::tile {
namespace {

using kernels::u32;

// Hopper's FP64 tensor cores match its FP32 units in rate, and need far fewer instructions.
bool widens_fp32(int arch) { return arch == 90; }

bool has_complex_sums(const TileVariant& variant) { return is_complex(variant.a); }

u32 estimated_registers(const TileVariant& variant) {
  const TileShape& shape = variant.shape;
  const bool fp64 = variant.engine == Engine::Fp64Mma || variant.d == ElementType::C128;
  const u32 words = (fp64 ? 2 : 1) * (has_complex_sums(variant) ? 2 : 1);
  const u32 sums = 4 * shape.fragments_m * shape.fragments_n * words;
  const u32 addressing = 36 + 2 * shape.fragments_m;
  if (variant.engine == Engine::Wgmma) {
    return sums + addressing;
  }
  const u32 operands = variant.engine == Engine::HalfMma ? 4 * shape.fragments_m + 8
                                                         : (2 * shape.fragments_m + 2) * words;
  return sums + operands + addressing;
}

// Only sm_90a kernels move registers from the loaders to the math warps.
u32 register_budget(const TileShape& shape, int arch) {
  return arch == 90 ? shape.math_registers() : shape.launch_registers();
}

// A JIT kernel unrolls its whole depth, and ptxas then loads operands further ahead.
bool fits_unrolled(const TileVariant& variant, int arch) {
  const u32 ahead = variant.engine == Engine::Fma ? 40 : (has_complex_sums(variant) ? 12 : 0);
  return estimated_registers(variant) + ahead <= register_budget(variant.shape, arch);
}

std::vector<TileShape> jit_shapes(Engine engine) {
  std::vector<TileShape> all;
  const auto add = [&](TileShape shape) {
    all.push_back(shape);
    shape.store_warps = 4;
    if (shape.threads() * shape.blocks_per_sm <= 1024) {
      all.push_back(shape);
    }
  };
  if (engine == Engine::Wgmma) {
    for (u32 fragments_n = 4; fragments_n <= 32; fragments_n += 2) {
      for (const u32 fragments_m : {1, 2}) {
        add({8, 1, fragments_m, fragments_n, 1});
        add({4, 1, fragments_m, fragments_n, 2});
      }
    }
    return all;
  }
  struct Block {
    u32 warps_m;
    u32 warps_n;
    u32 per_sm;
  };
  constexpr Block kBlocks[] = {{8, 1, 1}, {4, 2, 1}, {2, 4, 1}, {4, 1, 2}, {2, 2, 2}, {1, 4, 2},
                               {8, 1, 2}, {4, 2, 2}, {2, 4, 2}, {4, 1, 3}, {2, 2, 3}};
  for (const Block& block : kBlocks) {
    for (const u32 fragments_m : {1, 2, 3, 4}) {
      for (const u32 fragments_n : {1, 2, 3, 4, 5, 6, 8, 9, 13}) {
        const TileShape shape{block.warps_m, block.warps_n, fragments_m, fragments_n, block.per_sm};
        if (shape.columns() <= 256) {
          add(shape);
        }
      }
    }
  }
  return all;
}

// The kernels take a real factor second. And a complex sum adds its two cross products in an order
// that follows the roles, so two complex inputs get fixed ones.
bool may_take_rows(const Problem& problem, Tensor input) {
  if (!is_complex(problem.type(other_input(input)))) {
    return true;
  }
  const bool takes_a =
      problem.formula.is_chained || total_extent(problem.m) >= total_extent(problem.n);
  return is_complex(problem.type(input)) && (input == kA) == takes_a;
}

// A smaller shape of the same kind would cover the side too.
bool is_oversized(const TileVariant& variant, int64_t rows, int64_t columns) {
  const TileShape& shape = variant.shape;
  const u32 least_fragments_n = variant.engine == Engine::Wgmma ? 4 : 1;
  return (shape.fragments_m > 1 && shape.rows() >= 2 * rows) ||
         (shape.fragments_n > least_fragments_n && shape.columns() >= 2 * columns);
}

}  // namespace

KernelSpec spec_of(const TileVariant& variant) {
  const TileShape& shape = variant.shape;
  return {"kernels/tile/entry.cuh",
          "TILE",
          {{"engine", variant.engine},
           {"a", variant.a},
           {"b", variant.b},
           {"d", variant.d},
           {"warps_m", shape.warps_m},
           {"warps_n", shape.warps_n},
           {"fragments_m", shape.fragments_m},
           {"fragments_n", shape.fragments_n},
           {"blocks_per_sm", shape.blocks_per_sm},
           {"store_warps", shape.store_warps}}};
}

std::string Arithmetic::describe() const {
  switch (engine) {
    case Engine::Fma:
      return concat(is_double(sum_type) ? "fp64" : "fp32", " fused multiply-adds");
    case Engine::Fp64Mma:
      return "fp64 tensor cores";
    default:
      return "16-bit tensor cores, fp32 sums";
  }
}

Arithmetic choose_arithmetic(const Problem& problem, const DeviceModel& device) {
  if (problem.formula.is_chained) {
    // FP64 tensor cores are a chain of fma, but would group a complex product's parts by fours.
    const DataType sum = problem.compute_type();
    const bool both_complex = is_complex(problem.type(kA)) && is_complex(problem.type(kB));
    return {is_double(sum) && !both_complex ? Engine::Fp64Mma : Engine::Fma, sum};
  }
  if (is_16_bit(problem.type(kA))) {
    return {Engine::HalfMma, DataType::F32};
  }
  const bool fp64 = is_double(problem.type(kD)) || widens_fp32(device.arch);
  return {fp64 ? Engine::Fp64Mma : Engine::Fma, make_type(is_complex(problem.type(kD)), fp64)};
}

bool runs_on(const TileVariant& variant, int arch) {
  const bool fp32_output = variant.d == ElementType::F32 || variant.d == ElementType::C64;
  // Store warps would cost the math warps too many registers where those cannot be moved.
  if (variant.shape.store_warps != 0 && arch != 90) {
    return false;
  }
  switch (variant.engine) {
    case Engine::Fp64Mma:
      if (fp32_output && !widens_fp32(arch)) {
        return false;
      }
      break;
    case Engine::Wgmma:
      // ptxas checks one instruction's operands against the registers at launch.
      if (arch != 90 || 4 * variant.shape.fragments_n + 32 > variant.shape.launch_registers()) {
        return false;
      }
      break;
    case Engine::Fma:
    case Engine::HalfMma:
      break;
  }
  return estimated_registers(variant) <= register_budget(variant.shape, arch);
}

std::vector<TileVariant> tile_variants(const Problem& problem, const DeviceModel& device,
                                       Tensor row_input, bool jit) {
  const Tensor column_input = other_input(row_input);
  std::vector<TileVariant> variants;
  if (!may_take_rows(problem, row_input)) {
    return variants;
  }
  variants.reserve(16);
  const int64_t rows = total_extent(problem.free_modes(row_input));
  const int64_t columns = total_extent(problem.free_modes(column_input));
  SmallVector<Engine, 2> engines = {choose_arithmetic(problem, device).engine};
  if (engines[0] == Engine::HalfMma && device.has_wgmma()) {
    engines.push_back(Engine::Wgmma);
  }
  for (const Engine engine : engines) {
    const auto with_shape = [&](const TileShape& shape) {
      return TileVariant{engine, element_type(problem.type(row_input)),
                         element_type(problem.type(column_input)), element_type(problem.type(kD)),
                         shape};
    };
    if (jit) {
      for (const TileShape& shape : jit_shapes(engine)) {
        const TileVariant variant = with_shape(shape);
        if (runs_on(variant, device.arch) && fits_unrolled(variant, device.arch) &&
            !is_oversized(variant, rows, columns)) {
          variants.push_back(variant);
        }
      }
    } else {
      const TileVariant wanted = with_shape({});
      std::copy_if(kBuiltins.begin(), kBuiltins.end(), std::back_inserter(variants),
                   [&](const TileVariant& variant) {
                     return variant.engine == engine && variant.a == wanted.a &&
                            variant.b == wanted.b && variant.d == wanted.d &&
                            runs_on(variant, device.arch);
                   });
    }
  }
  return variants;
}

}  // namespace einloom::detail::tile
