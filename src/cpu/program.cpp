#include "cpu/program.hpp"

#include "cpu/blockwise.hpp"

namespace einloom::detail::cpu {

Program::Program(const Task& task, const InstructionSet* instructions) : task_(task) {
  if (task.group) {
    group_ = std::make_shared<Blockwise>(*task.group);
    return;
  }
  for (const Piece& piece : task.pieces) {
    if (piece.problem.has_integers()) {
      loops_.emplace_back(IntegerLoops(piece.problem));
      continue;
    }
    if (instructions == nullptr && Tiny::suits(piece.problem)) {
      loops_.emplace_back(Tiny(piece.problem));
      continue;
    }
    const Formula& formula = piece.problem.formula;
    const bool is_product = formula.kind == Kind::Contraction && Map::suits_product(piece.problem);
    switch (formula.is_chained ? Kind::Contraction : is_product ? Kind::Map : formula.kind) {
      case Kind::Contraction:
        loops_.emplace_back(Contraction(
            piece.problem, instructions != nullptr ? *instructions : instruction_sets()[0]));
        break;
      case Kind::Reduction:
        loops_.emplace_back(Reduction(piece.problem));
        break;
      case Kind::Map:
        loops_.emplace_back(Map(piece.problem));
        break;
    }
  }
}

void Program::run(const Call& call) const {
  if (group_) {
    return group_->run(call);
  }
  for (std::size_t i = 0; i < loops_.size(); ++i) {
    if (const std::optional<Call> own = task_.pieces[i].binding.apply(call)) {
      std::visit([&](const auto& loops) { loops.run(*own); }, loops_[i]);
    }
  }
}

std::string Program::kernel() const {
  if (group_) {
    return group_->kernel();
  }
  return loops_.empty() ? ""
                        : std::visit([](const auto& loops) { return loops.kernel(); }, loops_[0]);
}

std::string Program::arithmetic() const {
  if (loops_.empty()) {
    return group_ ? group_->arithmetic() : "";
  }
  return std::visit(
      [](const auto& loops) -> std::string {
        if constexpr (requires { loops.arithmetic(); }) {
          return loops.arithmetic();
        } else {
          return "fp64";
        }
      },
      loops_[0]);
}

}  // namespace einloom::detail::cpu
