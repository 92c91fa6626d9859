#include "planner/common/finish.hpp"

#include <algorithm>
#include <bit>

#include "planner/common/mode_writer.hpp"

namespace einloom::detail {

KernelSpec spec_of(const kernels::FinishVariant& variant) {
  return {"kernels/common/finish_entry.cuh", "FINISH", {{"sum", variant.sum}, {"d", variant.d}}};
}

Launch finish_launch(const Problem& problem, DataType sum_type, const Modes& modes, int64_t splits,
                     const DeviceModel& device) {
  kernels::FinishLayout layout{};
  ModeWriter writer(problem, kA, layout.modes);
  layout.output = writer.append(modes);
  layout.wide = writer.wide();
  layout.outputs_per_entry = make_divisor(std::max<int64_t>(
      total_extent(modes) / std::max<int64_t>(total_extent(problem.batch), 1), 1));
  layout.splits = splits;
  layout.conjugate_c = problem.tensors[kC].conjugate();
  // The groups order the sum, so they follow from the splits alone.
  constexpr int64_t kMostGroups = 32;
  const auto groups = static_cast<int64_t>(std::bit_ceil(static_cast<kernels::u64>(
      std::min(ceil_div(splits, kernels::kSplitsPerGroup), kMostGroups))));
  layout.splits_per_group = ceil_div(splits, groups);
  layout.outputs_per_block = make_small_divisor(kernels::kFinishThreads / groups);
  const int64_t blocks = std::min(ceil_div(total_extent(modes), kernels::kFinishThreads / groups),
                                  int64_t{device.sm_count} * 16);
  return {.kernel = spec_of({element_type(sum_type), element_type(problem.type(kD))}),
          .blocks = static_cast<unsigned>(blocks),
          .threads = kernels::kFinishThreads,
          .shared_bytes = groups > 1 ? kernels::kFinishThreads * traits_of(sum_type).bytes : 0,
          .layout = words_of(layout),
          .addresses = {Address::Scratch, Address::None, Address::C, Address::D}};
}

}  // namespace einloom::detail
