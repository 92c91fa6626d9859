#include "planner/sliced/launch.hpp"

#include <algorithm>
#include <cmath>

#include "planner/common/finish.hpp"
#include "planner/common/mode_writer.hpp"
#include "planner/sliced/moduli.hpp"
#include "support/text.hpp"

namespace einloom::detail::sliced {
namespace {

using kernels::Condition;
using kernels::ReadOrder;
using kernels::u32;

constexpr int kBarrierBytes = 256;
constexpr u32 kStepsBetweenMeetings = 64;

// A wide slice is off by up to 2^-36, and multiplies one of up to 2^15. These errors add up as the
// root of the length, and against such a sum their deviation stays near half of a rounding.
constexpr float kLeastSumPerRoot = 8;
constexpr u32 kRebuildBlocksPerSm = 48;

u32 stage_bytes(const TileShape& shape) {
  return (shape.rows() + shape.columns()) * kernels::kSwizzleLineBytes;
}

u32 stage_count(const TileShape& shape, const DeviceModel& device) {
  const u32 room = device.shared_bytes_per_sm - kReservedSharedBytes - kBarrierBytes -
                   2 * kernels::output_table_bytes(shape);
  return std::min(room / stage_bytes(shape), 8U);
}

ReadOrder read_order(const Modes& rows, const Tiling& depth, Tensor input) {
  const int64_t inner = depth.inner.leading_stride(input);
  const int64_t outer = depth.outer.leading_stride(input);
  if (least_stride(rows, input) < std::min(inner, outer)) {
    return ReadOrder::Rows;
  }
  return outer < inner ? ReadOrder::OuterDepth : ReadOrder::Depth;
}

// The part of the problem that one product covers.
struct Slab {
  Problem problem;
  std::array<int64_t, 2> first_rows = {};
};

template <class Layout>
struct PlannedKernel {
  SlicedVariant variant;
  Layout layout;
  unsigned blocks;
  unsigned shared_bytes;
};

using SliceLaunch = PlannedKernel<kernels::SliceLayout>;
using ProductLaunch = PlannedKernel<kernels::ProductLayout>;

class StepMaker {
 public:
  StepMaker(const Problem& problem, const Scheme& scheme, const DeviceModel& device, Draft& draft)
      : problem_(problem), scheme_(scheme), device_(device), draft_(draft) {}

  void add_survey() {
    SliceLaunch launch = slice_launch({problem_}, SlicedKernel::Survey, Slicing::None, true);
    launch.shared_bytes = kernels::kSurveySharedBytes;
    launch.blocks +=
        *launch.layout.guard.least_growth != 0 ? kernels::kProbes * scheme_.batches : 0;
    add({problem_, {}}, Condition::Always, launch);
    launch.variant = builtin_slicer(SlicedKernel::Tally, real_type(), Slicing::None);
    launch.blocks =
        launch.layout.inputs[0].row_tiles.value + launch.layout.inputs[1].row_tiles.value;
    add({problem_, {}}, Condition::Always, launch);
  }

  void add_products(const SlicedVariant& product, Condition condition) {
    for (int64_t column = 0; column < scheme_.sides[1].slabs(); ++column) {
      for (int64_t row = 0; row < scheme_.sides[0].slabs(); ++row) {
        const Slab slab = slab_at({row, column});
        SliceLaunch slicer =
            slice_launch(slab, SlicedKernel::Slice, scheme_.in_passes(product.slicing), row == 0);
        slicer.shared_bytes = kernels::slice_shared_bytes(real_type());
        add({slab.problem, {}}, condition, slicer);
        add_product(slab, product, condition);
      }
    }
  }

  // For calls that do not read the inputs.
  void add_scaling_of_c() {
    Launch finish = finish_launch(problem_, float_sums(), problem_.output_modes(), 0, device_);
    finish.serves = kCallsWithoutInputs;
    draft_.add_step({problem_, {}}, {std::move(finish)});
  }

 private:
  void add(const Piece& pass, Condition condition, Launch launch) {
    launch.serves = kCallsWithInputs;
    draft_.add_step(pass, {std::move(launch)}).condition = condition;
  }

  template <class Layout>
  void add(const Piece& pass, Condition condition, const PlannedKernel<Layout>& planned) {
    add(pass, condition,
        Launch{.kernel = spec_of(planned.variant),
               .blocks = planned.blocks,
               .threads = sliced_threads(planned.variant),
               .shared_bytes = planned.shared_bytes,
               .layout = words_of(planned.layout),
               .addresses = addresses_with_rows(row_input())});
  }

  Tensor row_input() const { return scheme_.sides[0].input; }

  ElementType real_type() const {
    return is_double(problem_.type(kD)) ? ElementType::F64 : ElementType::F32;
  }

  DataType float_sums() const { return make_type(scheme_.is_complex, false); }
  int64_t twins(int which) const { return which == 1 && scheme_.has_twins() ? 2 : 1; }

  int64_t rows_of(const Problem& problem, int which) const {
    return total_extent(problem.free_modes(scheme_.sides[which].input));
  }

  Slab slab_at(const std::array<int64_t, 2>& place) const {
    Slab slab{problem_};
    for (const int which : {0, 1}) {
      const SchemeSide& side = scheme_.sides[which];
      if (side.slabs() > 1) {
        Mode& mode = (side.input == kA ? slab.problem.m : slab.problem.n).back();
        const int64_t first = place[which] * side.slab_indices;
        mode.extent = std::min(side.slab_indices, side.indices - first);
        for (const Tensor tensor : kTensors) {
          slab.problem.tensors[tensor].origin += first * mode.stride[tensor];
        }
        slab.first_rows[which] = first * side.lines_per_index / twins(which);
      }
    }
    return slab;
  }

  // In the input's order, with the strides that kernels::SlicedInput wants.
  Modes read_modes(const Slab& slab, int which) const {
    const Tensor input = scheme_.sides[which].input;
    Modes modes;
    const auto add = [&](const Modes& more, int64_t line, int64_t log) {
      for (Mode mode : more) {
        mode.stride[kC] = std::exchange(line, line * mode.extent);
        mode.stride[kD] = std::exchange(log, log * mode.extent);
        modes.push_back(mode);
      }
    };
    add(slab.problem.free_modes(input), twins(which), 1);
    add(problem_.batch, round_up(rows_of(slab.problem, which) * twins(which), 8),
        rows_of(problem_, which));
    return in_memory_order(modes, input);
  }

  SliceLaunch slice_launch(const Slab& slab, SlicedKernel kernel, Slicing slicing,
                           bool with_columns) const {
    SliceLaunch launch{builtin_slicer(kernel, real_type(), slicing), {}, 0, 0};
    kernels::SliceLayout& layout = launch.layout;
    ModeWriter writer(problem_, row_input(), layout.modes);
    for (const int which : {0, 1}) {
      const Tensor tensor = scheme_.sides[which].input;
      const Modes modes = read_modes(slab, which);
      const int64_t row_tiles = ceil_div(total_extent(modes), kernels::kChunkRows);
      const Parts parts = scheme_.parts(total_extent(modes), device_);
      const kernels::SlicedInput& input = layout.inputs[which] = {
          .rows = writer.append(modes),
          .free = writer.append(problem_.free_modes(tensor)),
          .row_tiles = make_divisor(row_tiles),
          .order = read_order(modes, scheme_.depth, tensor),
          .is_complex = is_complex(problem_.type(tensor)),
          .conjugate = problem_.tensors[tensor].conjugate(),
          .blocks = static_cast<u32>(which == 0 || with_columns ? row_tiles * parts.count : 0),
          .parts = static_cast<u32>(parts.count),
          .chunks_per_part = static_cast<u32>(parts.chunks),
          .logs_per_entry = make_divisor(rows_of(problem_, which)),
          .surveys = scheme_.workspace.surveys[which],
          .logs = scheme_.workspace.logs[which] + 4 * slab.first_rows[which],
          .panel = scheme_.workspace.panels[which],
          .step_bytes = scheme_.step_bytes(rows_of(slab.problem, which) * twins(which))};
      for (std::size_t i = 0; i < modes.size(); ++i) {
        for (const Tensor counted : {kC, kD}) {
          layout.modes[input.rows.first_mode + i].stride[counted] = modes[i].stride[counted];
        }
      }
      launch.blocks += input.blocks;
    }
    layout.depth = writer.append(scheme_.depth);
    layout.batch = writer.append(problem_.batch);
    layout.findings = scheme_.workspace.findings;
    layout.chunks = scheme_.chunks();
    layout.steps = scheme_.steps(slicing);
    layout.length = real_length(problem_);
    layout.is_complex = scheme_.is_complex;
    layout.guard = scheme_.recipe.guard;
    std::ranges::copy(modulus_set(scheme_.is_complex).moduli, layout.moduli);
    return launch;
  }

  ProductLaunch product_launch(const Slab& slab, const SlicedVariant& variant) const {
    const TileShape& shape = variant.shape;
    ProductLaunch launch{variant, {}, 0, 0};
    kernels::ProductLayout& layout = launch.layout;
    ModeWriter writer(problem_, row_input(), layout.modes);
    if (scheme_.splits > 1) {
      writer.pack_output(element_bytes(float_sums()));
    }
    for (const int which : {0, 1}) {
      const int64_t lines = rows_of(slab.problem, which) * twins(which);
      layout.sides[which] = {
          .axis = writer.append(slab.problem.free_modes(scheme_.sides[which].input)),
          .panel = scheme_.workspace.panels[which],
          .step_bytes = scheme_.step_bytes(lines),
          .logs = scheme_.workspace.logs[which] + 4 * slab.first_rows[which],
          .lines = static_cast<u32>(lines),
          .batch_lines = static_cast<u32>(round_up(lines, 8)),
          .batch_logs = static_cast<kernels::u64>(rows_of(problem_, which))};
    }
    layout.batch = writer.append(problem_.batch);

    const int64_t planes = scheme_.planes(scheme_.recipe.guard.most_planes);
    const int64_t row_tiles = ceil_div(layout.sides[0].lines, shape.rows());
    const int64_t column_tiles = ceil_div(layout.sides[1].lines, shape.columns());
    layout.schedule = make_schedule(
        {row_tiles, column_tiles, scheme_.batches, scheme_.splits * planes},
        square_band_width(column_tiles, device_.sm_count, shape.rows(), shape.columns()),
        scheme_.steps(variant.slicing) * planes, scheme_.steps_per_split(variant.slicing));
    layout.schedule.split_bytes = writer.packed_bytes();
    layout.tiles = row_tiles * column_tiles * scheme_.batches;
    layout.segment_steps = segment_steps(variant.slicing, scheme_.padded_length());
    layout.is_complex = scheme_.is_complex;
    layout.conjugate_c = problem_.tensors[kC].conjugate();
    const int64_t wave_bytes = scheme_.steps_per_split(variant.slicing) * stage_bytes(shape) *
                               std::llround(std::sqrt(device_.sm_count));
    if (wave_bytes > device_.l2_bytes / 2 && variant.slicing != Slicing::Magnitudes) {
      // The splits of a sum may differ in length.
      layout.pace_steps = variant.slicing == Slicing::Residues ? kStepsBetweenMeetings : INT32_MAX;
    }
    layout.chunks_per_look = scheme_.recipe.guard.chunks_per_look;
    layout.least_sum = kernels::StoredFloat::of(
        kLeastSumPerRoot * std::sqrt(static_cast<float>(real_length(problem_))));
    layout.residues = scheme_.workspace.sums;
    std::ranges::copy(modulus_set(scheme_.is_complex).moduli, layout.moduli);

    layout.stages.stages = stage_count(shape, device_);
    layout.stages.stage_bytes = stage_bytes(shape);
    layout.stages.releasing_lanes =
        variant.kernel == SlicedKernel::PanelWgmma ? 1 : kernels::kWarpSize;
    layout.tables.stages = 2;
    layout.tables.stage_bytes = kernels::output_table_bytes(shape);
    layout.tables.releasing_lanes = kernels::kWarpSize;
    layout.tables.output_table = layout.stages.stages * layout.stages.stage_bytes;
    layout.tables.barriers = layout.tables.output_table + 2 * layout.tables.stage_bytes;
    layout.stages.barriers = layout.tables.barriers + kBarrierBytes / 4;
    launch.shared_bytes = layout.tables.barriers + kBarrierBytes;
    launch.blocks = std::min<kernels::u64>(layout.schedule.work_items, device_.sm_count);
    return launch;
  }

  void add_product(const Slab& slab, const SlicedVariant& variant, Condition condition) {
    ProductLaunch launch = product_launch(slab, variant);
    Piece pass{slab.problem, {}};
    if (scheme_.splits > 1) {
      pass.problem.tensors[kD].origin = 0;
      pass.binding.role = Binding::Role::Intermediate;
      pass.binding.workspace_offsets[kD] = scheme_.workspace.sums;
    }
    add(pass, condition, launch);
    if (variant.slicing == Slicing::HalfPair && scheme_.recipe.guard.chunks_per_look != 0) {
      add(pass, condition, product_launch(slab, kWideProduct));
    }
    if (scheme_.splits > 1) {
      const Modes packed = joined(joined(slab.problem.free_modes(scheme_.sides[0].input),
                                         slab.problem.free_modes(scheme_.sides[1].input)),
                                  problem_.batch);
      add({slab.problem, {.scratch_offset = static_cast<std::size_t>(scheme_.workspace.sums)}},
          condition, finish_launch(slab.problem, float_sums(), packed, scheme_.splits, device_));
    }
    if (variant.slicing == Slicing::Residues) {
      const SlicedVariant rebuild =
          builtin_rebuild(variant.shape, scheme_.in_passes(variant.slicing));
      PlannedKernel<kernels::RebuildLayout> last{rebuild,
                                                 {launch.layout, {}},
                                                 launch.layout.tiles * kernels::kRebuildParts,
                                                 kernels::output_table_bytes(variant.shape)};
      last.blocks = std::min(last.blocks, kRebuildBlocksPerSm * device_.sm_count);
      std::ranges::copy(modulus_set(scheme_.is_complex).weights, last.layout.weights);
      add(pass, condition, last);
    }
  }

  const Problem& problem_;
  const Scheme& scheme_;
  const DeviceModel& device_;
  Draft& draft_;
};

}  // namespace

KernelSpec spec_of(const SlicedVariant& variant) {
  const TileShape& shape = variant.shape;
  const char* of_pass = variant.kernel == SlicedKernel::Rebuild ? "REBUILD" : "SLICE";
  return {"kernels/sliced/entry.cuh",
          multiplies_panels(variant.kernel) ? "PRODUCT" : of_pass,
          {{"kernel", variant.kernel},
           {"real", variant.real},
           {"warps_m", shape.warps_m},
           {"warps_n", shape.warps_n},
           {"fragments_m", shape.fragments_m},
           {"fragments_n", shape.fragments_n},
           {"blocks_per_sm", shape.blocks_per_sm},
           {"slicing", variant.slicing}}};
}

void add_steps(const Problem& problem, const Scheme& scheme, const SlicedVariant& product,
               const DeviceModel& device, Draft& draft) {
  StepMaker maker(problem, scheme, device, draft);
  maker.add_survey();
  if (scheme.recipe.guard.chunks_per_look != 0) {
    Scheme unsplit = scheme;
    unsplit.splits = 1;
    StepMaker(problem, unsplit, device, draft)
        .add_products(kProductOfMagnitudes, Condition::IfPassed);
  }
  maker.add_products(product, Condition::IfPassed);
  if (scheme.recipe.falls_back_to_tf32()) {
    maker.add_products(rank_products(problem, scheme, Slicing::Tf32, device)[0].variant,
                       Condition::IfFailed);
    maker.add_scaling_of_c();
  }
}

ListedKernel list_product(const Scheme& scheme, const Product& product, const DeviceModel& device) {
  const TileShape& shape = product.variant.shape;
  const int64_t slabs = scheme.sides[0].slabs() * scheme.sides[1].slabs();
  KernelCandidate text;
  text.tile = concat(shape.rows(), 'x', shape.columns(), 'x', line_depth(product.variant.slicing));
  text.loader = product.variant.kernel == SlicedKernel::PanelWgmma ? "bulk" : "async";
  text.kernel = concat("sliced ", shape.rows(), 'x', shape.columns(),
                       " rows=", name_of(scheme.sides[0].input), " box=", text.tile,
                       " stages=", stage_count(shape, device), " load=", text.loader,
                       scheme.splits > 1 ? concat(" splits=", scheme.splits) : "",
                       slabs > 1 ? concat(" slabs=", slabs) : "");
  text.predicted_seconds = product.predicted_seconds;
  return {text,
          {"sliced",
           {{"rows", shape.rows()},
            {"columns", shape.columns()},
            {"row_input", scheme.sides[0].input},
            {"depth", line_depth(product.variant.slicing)},
            {"stages", stage_count(shape, device)},
            {"splits", scheme.splits},
            {"slabs", slabs}}}};
}

}  // namespace einloom::detail::sliced
