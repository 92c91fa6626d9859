#include "planner/gpu_program.hpp"

namespace einloom::detail {
namespace {

void append_phrase(std::string& list, const std::string& phrase) {
  append_all(list, list.empty() ? "" : "; ", phrase);
}

Draft write_main_pass(const Piece& piece, const Strategy& strategy, const GpuRequest& request) {
  return strategy.method->write(
      strategy.repacking ? strategy.repacking->product : Piece{piece.problem, {}}, request);
}

class PieceWriter {
 public:
  PieceWriter(const Piece& piece, const GpuRequest& request, GpuProgram& program)
      : piece_(piece), request_(request), program_(program) {}

  void write(const Strategy& strategy) {
    if (strategy.repacking) {
      add_copies(strategy.repacking->before);
    }
    add(write_main_pass(piece_, strategy, request_), "");
    if (strategy.repacking) {
      add_copies(strategy.repacking->after);
    }
    std::string arithmetic = strategy.method->arithmetic(piece_.problem);
    if (strategy.fallback) {
      add_fallback(*strategy.fallback, strategy.verdict_bytes);
      append_all(arithmetic, "; ", strategy.fallback->method->arithmetic(piece_.problem),
                 " if the data fails their guard");
    }
    arithmetic += piece_.problem.formula.is_chained ? kInPedanticOrder : "";
    if (piece_.binding.role != Binding::Role::Fill &&
        program_.arithmetic.find(arithmetic) == std::string::npos) {
      append_phrase(program_.arithmetic, arithmetic);
    }
    program_.algorithm =
        program_.algorithm == Algorithm::Gett ? strategy.algorithm : program_.algorithm;
  }

 private:
  void add(Draft draft, const std::string& label) {
    for (GpuStep& step : draft.steps) {
      step.of_piece = piece_.binding;
      program_.steps.push_back(std::move(step));
    }
    if (!draft.kernel.empty()) {
      append_phrase(program_.kernel, label + draft.kernel);
    }
    program_.predicted_seconds += draft.predicted_seconds;
  }

  // A map's strategy decides nothing, so the plan need not keep it.
  void add_copies(const std::vector<Piece>& copies) {
    for (const Piece& copy : copies) {
      const bool is_of_input = copy.binding.role == Binding::Role::Intermediate;
      add(choose_strategy(copy.problem, request_).method->write(copy, request_.unranked()),
          is_of_input ? concat(name_of(copy.binding.source_of_a), ": ") : "");
    }
  }

  // It seldom runs, so it adds no predicted time. Only built-in kernels can skip batch entries.
  void add_fallback(const Strategy& fallback, std::size_t verdict_bytes) {
    Draft draft =
        fallback.method->write({piece_.problem, {.scratch_offset = verdict_bytes}},
                               {request_.device, request_.jit && piece_.problem.batch.empty()});
    for (GpuStep& step : draft.steps) {
      step.condition = kernels::Condition::IfFailed;
    }
    draft.predicted_seconds = 0;
    add(std::move(draft), "else ");
  }

  const Piece& piece_;
  const GpuRequest& request_;
  GpuProgram& program_;
};

}  // namespace

GpuProgram write_program(const Task& task, const std::vector<Strategy>& strategies,
                         const GpuRequest& request) {
  GpuProgram program;
  program.workspace_bytes = workspace_bytes_of(strategies);
  for (std::size_t i = 0; i < task.pieces.size(); ++i) {
    PieceWriter(task.pieces[i], i == 0 ? request : request.unranked(), program)
        .write(strategies[i]);
  }
  return program;
}

std::vector<ListedKernel> list_candidates(const Task& task, const std::vector<Strategy>& strategies,
                                          GpuRequest request) {
  request.lists_candidates = true;
  return task.pieces.empty() ? std::vector<ListedKernel>()
                             : write_main_pass(task.pieces[0], strategies[0], request).candidates;
}

}  // namespace einloom::detail
