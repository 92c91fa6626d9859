#include "problem/chained_task.hpp"

#include <algorithm>

#include "problem/labelled_modes.hpp"
#include "support/text.hpp"

namespace einloom::detail {
namespace {

bool is_plain_sum(const Task& task) {
  if (task.pieces.empty() || task.form != Form::Reduction) {
    return !task.pieces.empty() && task.form == Form::Contraction;
  }
  const Problem& problem = task.pieces[0].problem;
  return problem.formula.kind == Kind::Reduction && problem.formula.with_b == Operator::Add &&
         problem.is_linear() && can_contract(problem.type(kA), problem.type(kA), problem.type(kD));
}

Task make_chained(const Task& task) {
  const TaskSource& source = *task.source;
  LabelledModes modes = source.modes;
  std::sort(modes.begin(), modes.end(),
            [](const auto& left, const auto& right) { return left.label > right.label; });
  Task made = task;
  made.source = nullptr;
  // A summed label is one of A or B, so its place in the list is its number in the signature.
  made.signature += " order=";
  for (auto mode = modes.rbegin(); mode != modes.rend(); ++mode) {
    if (!mode->present[kD]) {
      const auto place =
          std::find_if(source.modes.begin(), source.modes.end(),
                       [&](const auto& other) { return other.label == mode->label; });
      append_all(made.signature, made.signature.ends_with('=') ? "" : ",",
                 place - source.modes.begin());
    }
  }
  made.hash = std::hash<std::string>()(made.signature);
  const Kind kind = task.form == Form::Contraction ? Kind::Contraction : Kind::Reduction;
  made.pieces = make_pieces({.kind = kind, .is_chained = true}, source.tensors, modes, 0);
  return made;
}

}  // namespace

std::shared_ptr<const Task> chained(const std::shared_ptr<const Task>& task) {
  if (!task->source || !is_plain_sum(*task)) {
    return task;
  }
  TaskSource& source = *task->source;
  std::call_once(source.once,
                 [&] { source.chained = std::make_shared<Task>(make_chained(*task)); });
  return source.chained;
}

}  // namespace einloom::detail
