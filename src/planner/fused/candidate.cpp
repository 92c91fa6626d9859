#include "planner/fused/candidate.hpp"

#include "support/text.hpp"

namespace einloom::detail::fused {

static_assert(Group::kMostSteps == kernels::kMostFusedSteps);

Scope::Scope(const Group& planned, const DeviceModel& target, std::size_t limit)
    : group(planned), device(target), workspace_limit(limit), bytes(element_bytes(planned.type)) {
  for (const Group::Pair& operands : group.steps) {
    const Group::ModeSet& kept = group.values[group.inputs() + steps.size()].modes;
    StepModes& step = steps.emplace_back(StepModes{operands, {}, {}, {}});
    for (const int side : {0, 1}) {
      const Group::ModeSet& of_other = group.values[operands[1 - side]].modes;
      for (const Group::Leg& leg : group.values[operands[side]].legs) {
        if (side == 0 || !of_other[leg.mode]) {
          (!kept[leg.mode]      ? step.summed
           : of_other[leg.mode] ? step.batch
                                : step.free[side])
              .push_back(leg.mode);
        }
      }
    }
  }
  cuttable = steps.back().summed;
  for (const Group::Leg& leg : group.values.back().legs) {
    cuttable.push_back(leg.mode);
  }
}

double Scope::volume(const Box& box, int value) const {
  double elements = 1;
  for (const Group::Leg& leg : group.values[value].legs) {
    elements *= box[leg.mode];
  }
  return elements;
}

double Scope::run(const Box& box, int value) const {
  int64_t elements = 1;
  for (const auto& [mode, stride] : group.values[value].legs) {
    if (stride != elements) {
      break;
    }
    elements *= box[mode];
    if (is_cut(box, mode)) {
      break;
    }
  }
  return static_cast<double>(elements);
}

double volume_of(const Box& box, const ModeList& modes) {
  double elements = 1;
  for (const int mode : modes) {
    elements *= box[mode];
  }
  return elements;
}

bool Candidate::is_resident(const Scope& scope, int input) const {
  return std::ranges::all_of(scope.group.values[input].legs, [&](const Group::Leg& leg) {
    return pinned[leg.mode] || !scope.is_cut(box, leg.mode);
  });
}

std::size_t Candidate::workspace_bytes(const Scope& scope) const {
  std::size_t bytes = splits > 1 ? splits * scope.bytes : 0;
  for (const Group::Leg& leg : scope.group.values.back().legs) {
    bytes *= scope.group.extents[leg.mode];
  }
  return bytes;
}

KernelCandidate Candidate::describe(const Scope& scope) const {
  std::string cuts;
  for (const int mode : scope.cuttable) {
    if (box[mode] > 1 && scope.is_cut(box, mode)) {
      append_all(cuts, cuts.empty() ? "" : "x", box[mode], scope.is_in_result(mode) ? "" : "k");
    }
  }
  std::string engines;
  for (const Deal& deal : deals) {
    const kernels::EngineShape shape = shape_of(deal.engine);
    append_all(engines, engines.empty() ? "" : ",",
               deal.engine == FusedEngine::FmaPairs ? "pairs" : (shape.is_mma ? "mma" : "fma"),
               shape.rows, 'x', shape.columns,
               deal.part_bits != 0 ? concat('/', 1 << deal.part_bits) : "");
  }
  const std::string tile = cuts.empty() ? "1" : cuts;
  return {concat("fused box=", tile, " warps=", team.math_warps, " blocks=", team.blocks_per_sm,
                 " buffers=", buffers, " steps=", engines,
                 splits > 1 ? concat(" splits=", splits) : ""),
          tile, "async", predicted_seconds, std::nullopt};
}

KernelKey Candidate::key() const {
  return {"fused", {{"buffers", buffers}, {"warps", team.math_warps}}};
}

int shared_limit(const DeviceModel& device, const Team& team) {
  return device.shared_bytes_per_sm / team.blocks_per_sm - kReservedSharedBytes;
}

}  // namespace einloom::detail::fused
