#include <algorithm>
#include <map>

#include "einloom/einsum.hpp"
#include "problem/problem.hpp"
#include "support/fail.hpp"

namespace einloom {
namespace {

using detail::label_text;
using detail::reject;

Labels parse_labels(std::string_view term, std::string_view subscripts) {
  Labels labels;
  for (const char letter : term) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels.push_back(letter);
    } else if (term.find("...") != std::string_view::npos) {
      detail::fail(Status::NotSupported, "the expression \"", subscripts,
                   "\" has an ellipsis, which this release does not support; name every mode");
    } else if (letter != ' ' && letter != '\t') {
      reject("the expression \"", subscripts, "\" has a character in \"", term,
             "\" that is not a label; labels are the letters a-z and A-Z");
    }
  }
  return labels;
}

struct Extent {
  std::int64_t value;
  std::size_t input;
};

std::map<std::int32_t, Extent> broadcast_extents(const std::vector<Labels>& labels,
                                                 const std::vector<TensorDescriptor>& inputs) {
  if (inputs.size() != labels.size()) {
    reject("the expression has ", labels.size(), " inputs, but ", inputs.size(), " were given");
  }
  std::map<std::int32_t, Extent> extents;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const Labels& own = labels[input];
    const std::vector<std::int64_t>& shape = inputs[input].extents();
    if (shape.size() != own.size()) {
      reject("input ", input + 1, " has ", shape.size(), " modes, but the expression gives it ",
             own.size(), " labels (\"", std::string(own.begin(), own.end()), "\")");
    }
    for (std::size_t i = 0; i < own.size(); ++i) {
      Extent& known = extents.try_emplace(own[i], Extent{shape[i], input}).first->second;
      const auto first =
          static_cast<std::size_t>(std::find(own.begin(), own.end(), own[i]) - own.begin());
      const Extent rival = first < i ? Extent{shape[first], input} : known;
      // A diagonal is never broadcast.
      if (rival.value != shape[i] && (first < i || (rival.value != 1 && shape[i] != 1))) {
        reject("mode ", label_text(own[i]), " has extent ", rival.value, " in input ",
               rival.input + 1, " but ", shape[i], " in input ", input + 1);
      }
      if (known.value == 1) {
        known = {shape[i], input};
      }
    }
  }
  return extents;
}

// A mode of extent 1 takes no part in the input, which is the same as being broadcast.
Operand without_broadcast_modes(const TensorDescriptor& tensor, const Labels& labels,
                                const std::map<std::int32_t, Extent>& extents) {
  std::vector<std::int64_t> kept_extents;
  std::vector<std::int64_t> kept_strides;
  Labels kept_labels;
  std::optional<ChannelBlock> block;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (tensor.extents()[i] == extents.at(labels[i]).value) {
      if (const auto& own = tensor.block(); own && own->mode == i) {
        block = {kept_labels.size(), own->size};
      }
      kept_extents.push_back(tensor.extents()[i]);
      kept_strides.push_back(tensor.strides()[i]);
      kept_labels.push_back(labels[i]);
    }
  }
  return {block
              ? TensorDescriptor::channel_blocked(tensor.type(), kept_extents, kept_strides, *block)
              : TensorDescriptor(tensor.type(), kept_extents, kept_strides),
          kept_labels};
}

}  // namespace

Expression::Expression(std::string_view subscripts) {
  const std::size_t arrow = subscripts.find("->");
  const std::string_view terms = subscripts.substr(0, arrow);
  std::map<std::int32_t, int> uses;
  for (std::size_t start = 0; start <= terms.size();) {
    const std::size_t end = std::min(terms.find(',', start), terms.size());
    inputs_.push_back(parse_labels(terms.substr(start, end - start), subscripts));
    for (const std::int32_t label : inputs_.back()) {
      ++uses[label];
    }
    start = end + 1;
  }
  if (arrow == std::string_view::npos) {
    for (const auto& [label, count] : uses) {
      if (count == 1) {
        output_.push_back(label);
      }
    }
    return;
  }
  output_ = parse_labels(subscripts.substr(arrow + 2), subscripts);
  for (const std::int32_t label : output_) {
    if (!uses.contains(label)) {
      reject("output mode ", label_text(label), " of \"", subscripts, "\" is in no input");
    }
    if (std::count(output_.begin(), output_.end(), label) > 1) {
      reject("output mode ", label_text(label), " of \"", subscripts, "\" is repeated");
    }
  }
}

TensorDescriptor Expression::result(const std::vector<TensorDescriptor>& inputs) const {
  const auto extents = broadcast_extents(inputs_, inputs);
  DataType type = inputs[0].type();
  for (const TensorDescriptor& input : inputs) {
    type = detail::common_type(type, input.type());
  }
  std::vector<std::int64_t> shape;
  for (const std::int32_t label : output_) {
    shape.push_back(extents.at(label).value);
  }
  return {type, shape};
}

Contraction Expression::contraction(const TensorDescriptor& a, const TensorDescriptor& b,
                                    const TensorDescriptor& result) const {
  const auto extents = broadcast_extents(inputs_, {a, b});
  return {without_broadcast_modes(a, inputs_[0], extents),
          without_broadcast_modes(b, inputs_[1], extents),
          {result, output_}};
}

Reduction Expression::reduction(const TensorDescriptor& a, const TensorDescriptor& result) const {
  broadcast_extents(inputs_, {a});  // for its errors, which speak of the expression
  return {{a, inputs_[0]}, {result, output_}};
}

}  // namespace einloom
