#include "problem/labelled_modes.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace einloom::detail {
namespace {

struct Border {
  int64_t left = 0;
  int64_t right = 0;
};

Border border_of(const Padding& padding, const Operand& d, std::size_t i) {
  const Border border{padding.left.empty() ? 0 : padding.left[i],
                      padding.right.empty() ? 0 : padding.right[i]};
  const int64_t extent = d.tensor.extents()[i];
  if (border.left < 0 || border.right < 0 || border.left > extent - border.right) {
    reject("mode ", label_text(d.labels[i]), " of D has extent ", extent,
           ", which cannot include a padding of ", border.left, " and ", border.right);
  }
  return border;
}

int64_t block_of(const TensorDescriptor& tensor, std::size_t i) {
  const std::optional<ChannelBlock>& block = tensor.block();
  return block && block->mode == i ? block->size : 1;
}

void add_mode(const Statement& statement, Tensor tensor, std::size_t i, LabelledModes& modes) {
  const Operand& operand = *statement.operands[tensor];
  const std::int32_t label = operand.labels[i];
  const Border border = tensor == kD ? border_of(statement.padding, operand, i) : Border{};
  const bool padded = border.left != 0 || border.right != 0;
  const int64_t stored = operand.tensor.extents()[i];
  const int64_t extent = stored - border.left - border.right;
  const int64_t block = block_of(operand.tensor, i);

  auto known = std::find_if(modes.begin(), modes.end(),
                            [&](const LabelledMode& mode) { return mode.label == label; });
  if (known == modes.end()) {
    known = modes.insert(modes.end(), {label, extent, {}, {}, {1, 1, 1, 1}});
  } else if (known->extent != extent) {
    const auto first = std::find(known->present.begin(), known->present.end(), true);
    reject("mode ", label_text(label), " has extent ", known->extent, " in ",
           name_of(static_cast<Tensor>(first - known->present.begin())), " but ", extent, " in ",
           name_of(tensor), padded ? " without its padding" : "");
  }
  if ((block > 1 || padded) &&
      std::count(operand.labels.begin(), operand.labels.end(), label) > 1) {
    fail(Status::NotSupported, "mode ", label_text(label), " of ", name_of(tensor),
         " is repeated, so it cannot be ", padded ? "padded" : "channel-blocked");
  }
  if (border.left % block != 0) {
    fail(Status::NotSupported, "mode ", label_text(label), " of D has blocks of ", block,
         ", so its left padding must be a multiple of that, not ", border.left);
  }
  known->present[tensor] = true;
  known->block[tensor] = block;
  known->stride[tensor] += stored > block ? operand.tensor.strides()[i] : 0;
  known->left += border.left;
  known->right += border.right;
}

void check_presence(Form form, const LabelledMode& mode) {
  if (sums(form) && mode.present[kD] && !mode.present[kA] && !mode.present[kB]) {
    reject("output mode ", label_text(mode.label), " is in no input");
  }
  for (const Tensor input : kInputs) {
    if (mode.present[input] && !mode.present[kD] && (input == kC || !sums(form))) {
      reject("mode ", label_text(mode.label), " of ", name_of(input), " is not a mode of D");
    }
  }
}

}  // namespace

LabelledModes collect_modes(const Statement& statement) {
  const std::size_t rank = statement.operands[kD]->tensor.rank();
  for (const auto* side : {&statement.padding.left, &statement.padding.right}) {
    if (!side->empty() && side->size() != rank) {
      reject("D has ", rank, " modes but the padding lists ", side->size());
    }
  }
  LabelledModes modes;
  // D precedes C, which is often a copy of it that the user has not written.
  for (const Tensor tensor : {kA, kB, kD, kC}) {
    const Operand* operand = statement.operands[tensor];
    if (operand == nullptr) {
      continue;
    }
    if (operand->labels.size() != operand->tensor.rank()) {
      reject(name_of(tensor), " has ", operand->tensor.rank(), " modes but ",
             operand->labels.size(), " labels");
    }
    for (std::size_t i = 0; i < operand->labels.size(); ++i) {
      add_mode(statement, tensor, i, modes);
    }
  }
  for (const LabelledMode& mode : modes) {
    check_presence(statement.form, mode);
  }
  return modes;
}

}  // namespace einloom::detail
