#include "blocks/statement.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "problem/problem.hpp"
#include "sparse/names.hpp"
#include "support/fail.hpp"

namespace einloom::detail::blocks {
namespace {

constexpr const char* kResultName = "the result";

// The sections of each label, as the first tensor that has it gives them.
class KnownSections {
 public:
  void add(const Sections& sections, const Labels& labels, const std::string& name) {
    check_rank(sections.size(), labels, name);
    for (std::size_t mode = 0; mode < labels.size(); ++mode) {
      add_mode(sections[mode], labels[mode], name);
    }
  }

  // A mode that no other tensor has is one section.
  Sections of_dense(const TensorDescriptor& tensor, const Labels& labels, const std::string& name) {
    check_rank(tensor.rank(), labels, name);
    Sections sections;
    for (std::size_t mode = 0; mode < labels.size(); ++mode) {
      const int64_t extent = tensor.extents()[mode];
      const Known& known = by_label_.try_emplace(labels[mode], Known{{extent}, name}).first->second;
      if (const int64_t sum =
              std::accumulate(known.extents.begin(), known.extents.end(), int64_t{0});
          sum != extent) {
        reject("mode ", label_text(labels[mode]), " has extent ", sum, " in ", known.name, " but ",
               extent, " in ", name);
      }
      sections.push_back(known.extents);
    }
    return sections;
  }

 private:
  struct Known {
    std::vector<int64_t> extents;
    std::string name;
  };

  static void check_rank(std::size_t rank, const Labels& labels, const std::string& name) {
    if (rank != labels.size()) {
      reject(name, " has ", rank, " modes but ", labels.size(), " labels");
    }
  }

  void add_mode(const std::vector<int64_t>& extents, std::int32_t label, const std::string& name) {
    const Known& known = by_label_.try_emplace(label, Known{extents, name}).first->second;
    if (known.extents.size() != extents.size()) {
      reject("mode ", label_text(label), " has ", known.extents.size(), " sections in ", known.name,
             " but ", extents.size(), " in ", name);
    }
    const auto [first, second] =
        std::mismatch(known.extents.begin(), known.extents.end(), extents.begin());
    if (second != extents.end()) {
      reject("section ", second - extents.begin(), " of mode ", label_text(label), " has extent ",
             *first, " in ", known.name, " but ", *second, " in ", name);
    }
  }

  std::map<std::int32_t, Known> by_label_;
};

void check_operand(const BlockOperand& input, const BlockTensorDescriptor& tensor,
                   const std::string& name) {
  if (input.op != Operator::Identity && input.op != Operator::Conjugate) {
    fail(Status::NotSupported, name, " has the operator ", input.op,
         ", but a block-sparse operand can only be conjugated");
  }
  if (!input.factors.empty() && std::holds_alternative<TensorDescriptor>(input.tensor)) {
    reject(name, " is dense, so it takes no factors by block");
  }
  if (!input.factors.empty() && input.factors.size() != tensor.pattern().block_count()) {
    reject(name, " has ", tensor.pattern().block_count(), " blocks but ", input.factors.size(),
           " factors");
  }
  for (std::size_t block = 0; block < input.factors.size(); ++block) {
    if (!is_complex(tensor.type()) && input.factors[block].imag() != 0) {
      reject("the factor ", input.factors[block], " of ",
             sparse::block_name(tensor.pattern(), block), " of ", name,
             " must be real, as its type is ", tensor.type());
    }
  }
}

void check_result_labels(const std::vector<BlockOperand>& inputs, const Labels& labels) {
  for (const std::int32_t label : labels) {
    if (std::count(labels.begin(), labels.end(), label) > 1) {
      reject("mode ", label_text(label), " is repeated in the result");
    }
    if (std::none_of(inputs.begin(), inputs.end(), [&](const BlockOperand& input) {
          return std::count(input.labels.begin(), input.labels.end(), label) != 0;
        })) {
      reject("mode ", label_text(label), " of the result is in no input");
    }
  }
}

}  // namespace

std::string input_name(std::size_t input) { return concat("input ", input + 1); }

Statement::Statement(const std::vector<BlockOperand>& inputs, const BlockResult& result)
    : target{DataType::F64, result.labels, result.tensor} {
  if (inputs.empty() || inputs.size() > kMaxInputs) {
    reject("a plan takes from 1 to ", kMaxInputs, " inputs, not ", inputs.size());
  }
  check_result_labels(inputs, result.labels);
  KnownSections known;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const auto* sparse = std::get_if<BlockTensorDescriptor>(&inputs[i].tensor)) {
      known.add(sparse->pattern().sections(), inputs[i].labels, input_name(i));
    }
  }
  if (result.tensor) {
    known.add(result.tensor->pattern().sections(), result.labels, kResultName);
  }
  const auto check_type = [&](DataType type, const std::string& name) {
    if (type != tensors[0].type()) {
      fail(Status::NotSupported, "input 1 has the type ", tensors[0].type(), " and ", name, " has ",
           type, ", but a block-sparse plan takes one type");
    }
  };
  for (const BlockOperand& input : inputs) {
    const std::string name = input_name(tensors.size());
    const auto* dense = std::get_if<TensorDescriptor>(&input.tensor);
    const BlockTensorDescriptor& tensor = tensors.emplace_back(
        dense != nullptr ? BlockTensorDescriptor::within(*dense, BlockPattern::full(known.of_dense(
                                                                     *dense, input.labels, name)))
                         : std::get<BlockTensorDescriptor>(input.tensor));
    check_type(tensor.type(), name);
    check_operand(input, tensor, name);
    views.push_back(std::make_shared<sparse::View>(tensor, input.labels,
                                                   input.op == Operator::Conjugate, input.factors));
  }
  target.type = tensors[0].type();
  check_type(result.tensor ? result.tensor->type() : target.type, kResultName);
}

}  // namespace einloom::detail::blocks
