// The launches that together serve every call of one plan.
#pragma once

#include <string>
#include <variant>

#include "planner/box/launch.hpp"
#include "planner/ranking.hpp"
#include "planner/strategy.hpp"
#include "planner/tile_program.hpp"

namespace einloom::detail {

struct GpuRequest {
  DeviceModel device;
  bool jit = false;
  Algorithm algorithm = Algorithm::Default;
  int kernel_rank = 0;  // of the main kernel of the first piece
  std::size_t workspace_limit = kNoWorkspaceLimit;
  bool tunes = false;
  bool lists_candidates = false;

  // A longer search costs little beside compiling or tuning.
  Effort effort() const;
};

struct GpuStep {
  // The kernels of a step. A map or stream kernel is Main.
  enum Slot { kMain, kUnaligned, kFinish, kSlots };

  Binding of_piece;
  Piece pass;
  bool jit;
  std::variant<box::Launch, TileProgram> kernels;
};

struct GpuProgram {
  std::vector<GpuStep> steps;
  std::size_t workspace_bytes = 0;
  Algorithm algorithm = Algorithm::Gett;
  std::string kernel;
  std::string arithmetic;
  double predicted_seconds = 0;
  std::vector<KernelCandidate> candidates;  // for the main kernel, by rank, if they were asked for

  // Throws if the kernel rank is past the last candidate.
  void append(const Piece& piece, const Strategy& strategy, const GpuRequest& request);

  // Calls launch(step index, slot, what to launch, its arguments) for the call's kernels, in order.
  template <class Launch>
  void for_each_launch(const Call& whole, Launch launch) const {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const Problem& problem = steps[i].pass.problem;
      std::optional<Call> call = steps[i].of_piece.apply(whole);
      if (!call || !(call = steps[i].pass.binding.apply(*call))) {
        continue;
      }
      if (const auto* box = std::get_if<box::Launch>(&steps[i].kernels)) {
        launch(i, GpuStep::kMain, *box, box::Launch::arguments(problem, *call));
        continue;
      }
      const auto& tiles = std::get<TileProgram>(steps[i].kernels);
      const bool aligned = !call->touches(kA) || tiles.aligned.tile.accepts(problem, *call);
      const TileProgram::Route& route = aligned ? tiles.aligned : tiles.unaligned;
      if (call->touches(kA)) {
        launch(i, aligned ? GpuStep::kMain : GpuStep::kUnaligned, route.tile,
               route.tile.arguments(problem, *call));
      }
      if (!call->touches(kA) || route.finish.layout.splits > 0) {
        launch(i, GpuStep::kFinish, route.finish, FinishLaunch::arguments(problem, *call));
      }
    }
  }
};

GpuProgram plan_gpu_program(const Task& task, const GpuRequest& request);

std::size_t gpu_workspace(const Task& task, const GpuRequest& request);

void check_kernel_rank(int kernel_rank, std::size_t candidates);

}  // namespace einloom::detail
