#include "network/network.hpp"

#include <algorithm>

#include "problem/types.hpp"
#include "support/fail.hpp"

namespace einloom::detail::network {
namespace {

std::vector<std::size_t> ranks_of(const std::vector<TensorDescriptor>& tensors) {
  std::vector<std::size_t> ranks(tensors.size());
  std::transform(tensors.begin(), tensors.end(), ranks.begin(),
                 [](const TensorDescriptor& tensor) { return tensor.rank(); });
  return ranks;
}

}  // namespace

Network::Network(const Expression& given, const std::vector<TensorDescriptor>& tensors)
    : expression(given.expanded(ranks_of(tensors))), inputs(tensors.size()) {
  Labels all;
  for (const Labels& labels : expression.inputs()) {
    all.insert(all.end(), labels.begin(), labels.end());
  }
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  const auto index_of = [&](std::int32_t label) {
    return static_cast<int>(std::lower_bound(all.begin(), all.end(), label) - all.begin());
  };
  indices.reserve(all.size());
  for (const std::int32_t label : all) {
    indices.push_back({label, 1});
  }

  std::vector<std::size_t> defined_by(all.size());
  for (std::size_t input = 0; input < tensors.size(); ++input) {
    const std::vector<int64_t>& shape = tensors[input].extents();
    Indices& modes = inputs[input];
    modes.reserve(shape.size());
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const int id = index_of(expression.inputs()[input][i]);
      Index& index = indices[id];
      const auto twin = std::find(modes.begin(), modes.end(), id);
      // A diagonal is never broadcast.
      const bool diagonal = twin != modes.end();
      const int64_t rival = diagonal ? shape[twin - modes.begin()] : index.extent;
      if (rival != shape[i] && (diagonal || (rival != 1 && shape[i] != 1))) {
        reject("mode '", expression.label_name(index.label), "' has extent ", rival, " in input ",
               (diagonal ? input : defined_by[id]) + 1, " but ", shape[i], " in input ", input + 1);
      }
      if (index.extent == 1) {
        index.extent = shape[i];
        defined_by[id] = input;
      }
      modes.push_back(id);
    }
  }
  for (std::size_t input = 0; input < tensors.size(); ++input) {
    Indices& modes = inputs[input];
    for (auto mode = modes.begin(); mode != modes.end(); ++mode) {
      if (tensors[input].extents()[mode - modes.begin()] != indices[*mode].extent) {
        *mode = kNoIndex;
      } else if (std::find(modes.begin(), mode, *mode) == mode) {
        ++indices[*mode].holders;
      }
    }
  }
  for (const std::int32_t label : expression.output()) {
    indices[output.emplace_back(index_of(label))].in_output = true;
  }
}

void Network::check_output(const TensorDescriptor& tensor) const {
  const std::vector<int64_t> extents = output_extents();
  if (tensor.rank() != extents.size()) {
    reject("the output has ", tensor.rank(), " modes, but the expression gives it ",
           extents.size());
  }
  for (std::size_t i = 0; i < extents.size(); ++i) {
    if (tensor.extents()[i] != extents[i]) {
      reject("mode '", expression.label_name(expression.output()[i]), "' has extent ", extents[i],
             " in the inputs but ", tensor.extents()[i], " in the output");
    }
  }
}

std::vector<int64_t> Network::output_extents() const {
  std::vector<int64_t> extents(output.size());
  std::transform(output.begin(), output.end(), extents.begin(),
                 [&](int index) { return indices[index].extent; });
  return extents;
}

Operand Network::operand(const TensorDescriptor& tensor, const Indices& modes,
                         std::span<const int64_t> extents) const {
  std::vector<int64_t> kept_extents;
  std::vector<int64_t> kept_strides;
  Labels labels;
  std::optional<ChannelBlock> block;
  for (std::size_t i = 0; i < modes.size(); ++i) {
    if (modes[i] == kNoIndex) {
      continue;
    }
    if (const auto& own = tensor.block(); own && own->mode == i) {
      block = {labels.size(), own->size};
    }
    kept_extents.push_back(extents.empty() ? tensor.extents()[i] : extents[modes[i]]);
    kept_strides.push_back(tensor.strides()[i]);
    labels.push_back(indices[modes[i]].label);
  }
  return {block
              ? TensorDescriptor::channel_blocked(tensor.type(), kept_extents, kept_strides, *block)
              : TensorDescriptor(tensor.type(), std::move(kept_extents), std::move(kept_strides)),
          std::move(labels)};
}

DataType common_type_of(const std::vector<TensorDescriptor>& tensors) {
  const bool are_integers = std::ranges::all_of(tensors, is_integer, &TensorDescriptor::type);
  DataType type = tensors[0].type();
  for (const TensorDescriptor& tensor : tensors) {
    type = common_type(type, are_integers ? tensor.type() : floating_type(tensor.type()));
  }
  return type;
}

}  // namespace einloom::detail::network
