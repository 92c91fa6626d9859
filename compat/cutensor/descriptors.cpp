// Tensor, compute and operation descriptors.
#include <algorithm>
#include <map>

#include "objects.hpp"

using namespace einloom;
using namespace einloom::compat;

namespace {

// TF32 has more bits than BF16 and its range, and Default is as accurate as plain arithmetic.
cutensorComputeDescriptor computations[] = {{DataType::F16, MathMode::TensorOp, true},
                                            {DataType::BF16, MathMode::Tf32TensorOp, true},
                                            {DataType::F32, MathMode::Tf32TensorOp},
                                            {DataType::F32, MathMode::Default},
                                            {DataType::F32, MathMode::Default, true},
                                            {DataType::F32, MathMode::Default},
                                            {DataType::F32, MathMode::Fp32EmulatedBf16x9},
                                            {DataType::F64, MathMode::Default, true},
                                            {DataType::F64, MathMode::Fp64EmulatedFixedPoint}};

struct Given {
  cutensorTensorDescriptor_t tensor;
  const int32_t* labels;
  cutensorOperator_t op = CUTENSOR_OP_IDENTITY;

  Operand operand() const {
    const TensorDescriptor& described = required(tensor, "a tensor descriptor")->tensor;
    if (described.rank() != 0) {
      required(labels, "a list of modes");
    }
    return {described, Labels(labels, labels + described.rank()), from_integer<Operator>(op)};
  }
};

#define EINLOOM_GIVEN(name) \
  { name, name##_labels, name##_operator }

// By label, over all tensors.
std::map<std::int32_t, std::int64_t> extents_of(const std::vector<Operand>& operands) {
  std::map<std::int32_t, std::int64_t> extents;
  for (const Operand& operand : operands) {
    for (std::size_t mode = 0; mode < operand.labels.size(); ++mode) {
      const std::int64_t extent = operand.tensor.extents()[mode];
      if (const std::int64_t known =
              extents.try_emplace(operand.labels[mode], extent).first->second;
          known != extent) {
        refuse("mode " + std::to_string(operand.labels[mode]) + " has both the extents " +
               std::to_string(known) + " and " + std::to_string(extent));
      }
    }
  }
  return extents;
}

NetworkPlan plain_network(const Statement& statement) {
  return statement.network(Context(Backend::Cpu), {}, kNoWorkspaceLimit);
}

void check(const Statement& statement) {
  statement.operation();
  check_types(statement);
  for (std::size_t input = 0; input < statement.factor_count(); ++input) {
    if (statement.is_staged(input)) {
      const Permutation stage(statement.inputs[input], statement.as_contracted(input));
    }
  }
  if (statement.form == Form::TrinaryContraction) {
    extents_of(statement.inputs);
    plain_network(statement);
  }
}

cutensorStatus_t create(const char* function, const void* caller, cutensorHandle_t handle,
                        cutensorOperationDescriptor_t* operation, Form form,
                        std::initializer_list<Given> inputs, const Given& output,
                        cutensorComputeDescriptor_t compute,
                        cutensorOperator_t with_b = CUTENSOR_OP_ADD,
                        cutensorOperator_t with_c = CUTENSOR_OP_ADD) {
  return guarded(function, handle, [&] {
    *required(operation, "the place for the descriptor") = nullptr;
    Statement statement{form,
                        {},
                        output.operand(),
                        checked_compute(compute),
                        from_integer<Operator>(with_b),
                        from_integer<Operator>(with_c)};
    for (const Given& input : inputs) {
      statement.inputs.push_back(input.operand());
    }
    statement.padding.left.resize(statement.output.labels.size());
    statement.padding.right = statement.padding.left;
    check(statement);
    statement.scalar_type = scalar_type_for(statement, caller);
    *operation = new cutensorOperationDescriptor{std::move(statement)};
  });
}

float flops_of(const Statement& statement) {
  const DataType type = statement.output.tensor.type();
  const double per_real = traits_of(type).is_complex ? 4 : 1;
  if (statement.form == Form::TrinaryContraction) {
    return static_cast<float>(per_real * plain_network(statement).flops());
  }
  std::vector<Operand> all = statement.inputs;
  all.push_back(statement.output);
  // A product and a sum for each term, or each input's factor and what joins them.
  constexpr std::array kPerTerm = {2, 0, 1, 1, 3, 5};
  double flops = per_real * kPerTerm[static_cast<int>(statement.form)];
  for (const auto& [label, extent] : extents_of(all)) {
    flops *= static_cast<double>(extent);
  }
  return static_cast<float>(flops);
}

float bytes_of(const Statement& statement) {
  const auto bytes = [](const Operand& operand) {
    return static_cast<double>(operand.tensor.element_count() * size_of(operand.tensor.type()));
  };
  double total = bytes(statement.output);
  for (const Operand& input : statement.inputs) {
    total += bytes(input);
  }
  return static_cast<float>(total);
}

std::vector<std::int64_t>& side_of(Statement& statement,
                                   cutensorOperationDescriptorAttribute_t side) {
  return side == CUTENSOR_OPERATION_DESCRIPTOR_PADDING_LEFT ? statement.padding.left
                                                            : statement.padding.right;
}

}  // namespace

DataType einloom::compat::element_type_of(cudaDataType_t type) {
  const auto* found =
      std::ranges::find(kDataTypes, static_cast<DataType>(type), &DataTypeTraits::type);
  if (found == kDataTypes.end()) {
    refuse(std::to_string(type) + " is no floating DataType; use f32, f64, f16, c64, c128 or bf16",
           Status::NotSupported);
  }
  return found->type;
}

const cutensorComputeDescriptor& einloom::compat::checked_compute(
    cutensorComputeDescriptor_t compute) {
  if (std::none_of(std::begin(computations), std::end(computations),
                   [&](const auto& known) { return &known == compute; })) {
    refuse("the compute descriptor is none of CUTENSOR_COMPUTE_DESC_*");
  }
  return *compute;
}

const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_16F = &computations[0];
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_16BF = &computations[1];
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_TF32 = &computations[2];
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_3XTF32 = &computations[3];
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_32F = &computations[4];
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_4X16F = &computations[5];
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_9X16BF = &computations[6];
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_64F = &computations[7];
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_64F_FIXEDPOINT_EMULATED = &computations[8];
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_8XINT8 = &computations[8];

// The alignment is ignored: each call looks at its pointers, and clients declare more than they
// have.
cutensorStatus_t cutensorCreateTensorDescriptor(cutensorHandle_t handle,
                                                cutensorTensorDescriptor_t* tensor, uint32_t rank,
                                                const int64_t* extents, const int64_t* strides,
                                                cudaDataType_t type, uint32_t /*alignment*/) {
  return guarded(__func__, handle, [&] {
    *required(tensor, "the place for the descriptor") = nullptr;
    if (rank > kMaxRank) {
      refuse("a tensor has " + std::to_string(rank) + " modes; the limit is 64",
             Status::NotSupported);
    }
    if (rank != 0 &&
        *std::min_element(required(extents, "the list of extents"), extents + rank) < 1) {
      refuse("every extent must be at least 1");
    }
    const DataType element = element_type_of(type);
    const std::vector<std::int64_t> shape(extents, extents + rank);
    const TensorDescriptor reversed(element, {shape.rbegin(), shape.rend()});
    *tensor = new cutensorTensorDescriptor{
        {element, shape,
         strides != nullptr ? std::vector(strides, strides + rank)
                            : std::vector(reversed.strides().rbegin(), reversed.strides().rend())}};
  });
}

cutensorStatus_t cutensorDestroyTensorDescriptor(cutensorTensorDescriptor_t tensor) {
  return guarded(__func__, [&] { delete tensor; });
}

cutensorStatus_t cutensorCreateContraction(cutensorHandle_t handle,
                                           cutensorOperationDescriptor_t* operation,
                                           EINLOOM_INPUT(a), EINLOOM_INPUT(b), EINLOOM_INPUT(c),
                                           EINLOOM_OUTPUT(d), cutensorComputeDescriptor_t compute) {
  return create(__func__, __builtin_return_address(0), handle, operation, Form::Contraction,
                {EINLOOM_GIVEN(a), EINLOOM_GIVEN(b), EINLOOM_GIVEN(c)}, {d, d_labels}, compute);
}

cutensorStatus_t cutensorCreateContractionTrinary(cutensorHandle_t handle,
                                                  cutensorOperationDescriptor_t* operation,
                                                  EINLOOM_INPUT(a), EINLOOM_INPUT(b),
                                                  EINLOOM_INPUT(c), EINLOOM_INPUT(d),
                                                  EINLOOM_OUTPUT(e),
                                                  cutensorComputeDescriptor_t compute) {
  return create(__func__, __builtin_return_address(0), handle, operation, Form::TrinaryContraction,
                {EINLOOM_GIVEN(a), EINLOOM_GIVEN(b), EINLOOM_GIVEN(c), EINLOOM_GIVEN(d)},
                {e, e_labels}, compute);
}

cutensorStatus_t cutensorCreateReduction(cutensorHandle_t handle,
                                         cutensorOperationDescriptor_t* operation, EINLOOM_INPUT(a),
                                         EINLOOM_INPUT(c), EINLOOM_OUTPUT(d),
                                         cutensorOperator_t reduce,
                                         cutensorComputeDescriptor_t compute) {
  return create(__func__, __builtin_return_address(0), handle, operation, Form::Reduction,
                {EINLOOM_GIVEN(a), EINLOOM_GIVEN(c)}, {d, d_labels}, compute, reduce);
}

cutensorStatus_t cutensorCreatePermutation(cutensorHandle_t handle,
                                           cutensorOperationDescriptor_t* operation,
                                           EINLOOM_INPUT(a), EINLOOM_OUTPUT(b),
                                           cutensorComputeDescriptor_t compute) {
  return create(__func__, __builtin_return_address(0), handle, operation, Form::Permutation,
                {EINLOOM_GIVEN(a)}, {b, b_labels}, compute);
}

cutensorStatus_t cutensorCreateElementwiseBinary(cutensorHandle_t handle,
                                                 cutensorOperationDescriptor_t* operation,
                                                 EINLOOM_INPUT(a), EINLOOM_INPUT(c),
                                                 EINLOOM_OUTPUT(d), cutensorOperator_t with_c,
                                                 cutensorComputeDescriptor_t compute) {
  return create(__func__, __builtin_return_address(0), handle, operation, Form::Binary,
                {EINLOOM_GIVEN(a), EINLOOM_GIVEN(c)}, {d, d_labels}, compute, CUTENSOR_OP_ADD,
                with_c);
}

cutensorStatus_t cutensorCreateElementwiseTrinary(
    cutensorHandle_t handle, cutensorOperationDescriptor_t* operation, EINLOOM_INPUT(a),
    EINLOOM_INPUT(b), EINLOOM_INPUT(c), EINLOOM_OUTPUT(d), cutensorOperator_t with_b,
    cutensorOperator_t with_c, cutensorComputeDescriptor_t compute) {
  return create(__func__, __builtin_return_address(0), handle, operation, Form::Trinary,
                {EINLOOM_GIVEN(a), EINLOOM_GIVEN(b), EINLOOM_GIVEN(c)}, {d, d_labels}, compute,
                with_b, with_c);
}

cutensorStatus_t cutensorOperationDescriptorSetAttribute(
    cutensorHandle_t handle, cutensorOperationDescriptor_t operation,
    cutensorOperationDescriptorAttribute_t attribute, const void* value, size_t bytes) {
  return guarded(__func__, handle, [&] {
    if (auto* sparse =
            std::get_if<SparseStatement>(&required(operation, "the operation")->statement)) {
      return sparse->set_attribute(attribute, value, bytes);
    }
    auto& statement = std::get<Statement>(operation->statement);
    if (attribute == CUTENSOR_OPERATION_DESCRIPTOR_TAG) {
      return copy_attribute(&operation->tag, value, bytes, sizeof(operation->tag));
    }
    if (attribute < CUTENSOR_OPERATION_DESCRIPTOR_PADDING_LEFT ||
        attribute > CUTENSOR_OPERATION_DESCRIPTOR_PADDING_VALUE) {
      refuse("attribute " + std::to_string(attribute) + " of a dense operation cannot be set");
    }
    if (statement.form != Form::Permutation) {
      refuse("only a permutation has padding", Status::NotSupported);
    }
    if (attribute == CUTENSOR_OPERATION_DESCRIPTOR_PADDING_VALUE) {
      const DataType type = statement.output.tensor.type();
      copy_attribute(operation->padding_value.data(), value, bytes, size_of(type));
      statement.padding.value = read_scalar(type, value);
      return;
    }
    std::vector<std::uint32_t> counts(statement.output.labels.size());
    copy_attribute(counts.data(), value, bytes, counts.size() * sizeof(counts[0]));
    side_of(statement, attribute).assign(counts.begin(), counts.end());
  });
}

cutensorStatus_t cutensorOperationDescriptorGetAttribute(
    cutensorHandle_t handle, cutensorOperationDescriptor_t operation,
    cutensorOperationDescriptorAttribute_t attribute, void* value, size_t bytes) {
  return guarded(__func__, handle, [&] {
    if (auto* sparse =
            std::get_if<SparseStatement>(&required(operation, "the operation")->statement)) {
      return sparse->get_attribute(attribute, value, bytes);
    }
    auto& statement = std::get<Statement>(operation->statement);
    const auto give = [&](auto found) { copy_attribute(value, &found, bytes, sizeof(found)); };
    switch (static_cast<int>(attribute)) {
      case CUTENSOR_OPERATION_DESCRIPTOR_TAG:
        return give(operation->tag);
      case CUTENSOR_OPERATION_DESCRIPTOR_SCALAR_TYPE:
        return give(statement.scalar_type);
      case CUTENSOR_OPERATION_DESCRIPTOR_FLOPS:
        return give(flops_of(statement));
      case CUTENSOR_OPERATION_DESCRIPTOR_MOVED_BYTES:
        return give(bytes_of(statement));
      case CUTENSOR_OPERATION_DESCRIPTOR_PADDING_LEFT:
      case CUTENSOR_OPERATION_DESCRIPTOR_PADDING_RIGHT: {
        const std::vector<std::int64_t>& side = side_of(statement, attribute);
        const std::vector<std::uint32_t> counts(side.begin(), side.end());
        return copy_attribute(value, counts.data(), bytes, counts.size() * sizeof(counts[0]));
      }
      case CUTENSOR_OPERATION_DESCRIPTOR_PADDING_VALUE:
        return copy_attribute(value, operation->padding_value.data(), bytes,
                              size_of(statement.output.tensor.type()));
      default:
        refuse("a dense operation has no attribute " + std::to_string(attribute));
    }
  });
}

cutensorStatus_t cutensorDestroyOperationDescriptor(cutensorOperationDescriptor_t operation) {
  return guarded(__func__, [&] { delete operation; });
}
