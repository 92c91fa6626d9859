#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "conversions.hpp"

namespace einloom::python {
namespace {

template <class T>
nb::bytes bytes_from(const std::vector<T>& items) {
  return nb::bytes(items.data(), items.size() * sizeof(T));
}

Sections sections_from(nb::handle sections) {
  return vector_of(sections, integers_of<std::int64_t>);
}

// Of a pattern or None, whether the array is dense, and its layout.
decltype(BlockOperand::tensor) block_tensor_of(nb::handle form) {
  const TensorDescriptor array = descriptor_of(form[2]);
  if (nb::object(form[0]).is_none()) {
    return array;
  }
  const auto& pattern = nb::cast<const BlockPattern&>(form[0]);
  return nb::cast<bool>(form[1]) ? BlockTensorDescriptor::within(array, pattern)
                                 : BlockTensorDescriptor(array.type(), pattern);
}

struct BlockWork {
  BlockPlan plan;
  std::optional<Plan> clearing;  // of a dense result, which has more elements than its blocks
  std::size_t input_count;

  void execute(const Views& views, std::uintptr_t result, std::uintptr_t workspace,
               std::uintptr_t stream) const {
    void* output = reinterpret_cast<void*>(result);
    if (clearing) {
      clearing->permute(0, nullptr, output, reinterpret_cast<Stream>(stream));
    }
    plan.execute(1, std::span(views.pointers()).first(input_count), 0, nullptr, output,
                 {reinterpret_cast<void*>(workspace), plan.required_workspace()},
                 reinterpret_cast<Stream>(stream));
  }
};

BlockOptions block_options(const NetworkOptions& given, const Expression& expression,
                           const std::vector<BlockOperand>& inputs) {
  BlockOptions options{given.path, given.memory_limit, given.preference.math_mode()};
  if (!given.path && given.search == PathSearch::LeftToRight) {
    std::vector<TensorDescriptor> tensors;
    tensors.reserve(inputs.size());
    for (const BlockOperand& input : inputs) {
      tensors.emplace_back(DataType::F32, Integers(input.labels.size(), 1));
    }
    options.path = find_path(expression, tensors, given.search);
  }
  return options;
}

// `factors` are the first input's.
BlockWork plan_blocks(nb::handle subscripts, nb::handle forms, nb::handle result_form,
                      const nb::bytes& factors, int device, nb::handle given) {
  const NetworkOptions options = options_of(given);
  std::vector<BlockOperand> inputs;
  std::vector<std::size_t> ranks;
  for (const nb::handle form : forms) {
    const bool conjugates = !options.conjugate.empty() && options.conjugate[inputs.size()];
    inputs.push_back(
        {block_tensor_of(form), {}, conjugates ? Operator::Conjugate : Operator::Identity});
    const auto* sparse = std::get_if<BlockTensorDescriptor>(&inputs.back().tensor);
    ranks.push_back(sparse != nullptr ? sparse->pattern().rank()
                                      : std::get<TensorDescriptor>(inputs.back().tensor).rank());
  }
  const Expression expression = expression_of(subscripts).expanded(ranks);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].labels = expression.inputs()[i];
  }
  inputs[0].factors = vector_from<Scalar>(factors);
  BlockResult result{expression.output()};
  std::optional<Operand> whole;
  if (!result_form.is_none()) {
    result.tensor = std::get<BlockTensorDescriptor>(block_tensor_of(result_form));
    if (nb::cast<bool>(result_form[1])) {
      whole = {{result.tensor->type(), {descriptor_of(result_form[2]).element_count()}}, {0}};
    }
  }
  const nb::gil_scoped_release unlocked;
  const Context& context = context_of(device);
  return {BlockPlan(context, inputs, result, block_options(options, expression, inputs)),
          whole ? std::optional(Plan(context, Permutation(*whole, *whole))) : std::nullopt,
          inputs.size()};
}

BlockFactorization factorize_blocks(nb::handle method, const std::string& subscripts,
                                    const Views& views, nb::handle form, nb::handle deterministic,
                                    std::uintptr_t stream, const nb::object& allocate) {
  const auto how = enum_from<FactorMethod>(method);
  const auto tensor = std::get<BlockTensorDescriptor>(block_tensor_of(form));
  const FactorOptions options = factor_options(deterministic, stream, allocate);
  const nb::gil_scoped_release unlocked;
  return {context_of(views.device()), how, subscripts, views.pointers()[0], tensor, options};
}

}  // namespace

void bind_blocks(nb::module_& module) {
  const auto any = nb::arg();
  const UnlockedGuard unlocked;
  nb::class_<BlockPattern>(module, "Pattern")
      .def("__init__",
           [](BlockPattern* self, nb::handle sections, std::size_t count,
              const nb::bytes& coordinates) {
             new (self) BlockPattern(BlockPattern::from_flat(
                 sections_from(sections), count, vector_from<std::int32_t>(coordinates)));
           })
      .def_static("full",
                  [](nb::handle sections) { return BlockPattern::full(sections_from(sections)); })
      .def_prop_ro("sections", &BlockPattern::sections)
      .def_prop_ro("block_count", &BlockPattern::block_count)
      .def_prop_ro("element_count", &BlockPattern::element_count)
      .def("coordinates",
           [](const BlockPattern& pattern) { return bytes_from(pattern.coordinates()); })
      .def("offsets", [](const BlockPattern& pattern) { return bytes_from(pattern.offsets()); })
      .def("find",
           [](const BlockPattern& pattern, nb::handle coordinate) {
             return pattern.find(integers_of<std::int32_t>(coordinate));
           })
      .def("__hash__", &BlockPattern::hash)
      .def("__eq__", &BlockPattern::operator==, nb::is_operator());
  module.def("plan_blocks", plan_blocks, any, any, nb::arg().none(), any, any, any, InCallGuard());
  nb::class_<BlockWork>(module, "BlockPlan")
      .def("execute", &BlockWork::execute, unlocked)
      .def("explain", [](const BlockWork& work) { return work.plan.explain(); })
      .def_prop_ro("pattern", [](const BlockWork& work) { return work.plan.result().pattern(); })
      .def_prop_ro("pair_count", [](const BlockWork& work) { return work.plan.pair_count(); })
      .def_prop_ro("required_workspace",
                   [](const BlockWork& work) { return work.plan.required_workspace(); });
  module.def("factorize_blocks", factorize_blocks, InCallGuard());
  nb::class_<BlockFactorization>(module, "BlockFactorization")
      .def_prop_ro("discarded_weight", &BlockFactorization::discarded_weight)
      .def("truncated", truncated<BlockFactorization>, unlocked)
      .def("pattern",
           [](const BlockFactorization& factors, const std::string& factor) {
             return factors.tensor(from_name<Factor>(factor)).pattern();
           })
      .def(
          "copy_to",
          [](const BlockFactorization& factors, const std::string& factor, std::uintptr_t address) {
            factors.copy_to(from_name<Factor>(factor), reinterpret_cast<void*>(address));
          },
          unlocked);
}

}  // namespace einloom::python
