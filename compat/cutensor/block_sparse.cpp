// The block-sparse functions.
#include <array>

#include "objects.hpp"

using namespace einloom;
using namespace einloom::compat;

struct cutensorBlockSparseTensorDescriptor {
  BlockTensorDescriptor tensor;
};

namespace {

template <class T>
std::vector<T> list_of(const T* first, std::size_t count, const char* name) {
  return count == 0 ? std::vector<T>() : std::vector<T>(required(first, name), first + count);
}

std::vector<std::int64_t> column_major_strides(const BlockPattern& pattern) {
  std::vector<std::int64_t> strides(pattern.coordinates().size(), 1);
  for (std::size_t at = 0; at < strides.size(); at += pattern.rank()) {
    for (std::size_t mode = 1; mode < pattern.rank(); ++mode) {
      const std::int64_t extent =
          pattern.sections()[mode - 1][pattern.coordinates()[at + mode - 1]];
      // Only an empty block can reach the bound.
      strides[at + mode] = std::min(strides[at + mode - 1] * extent, kMaxBlockSpan);
    }
  }
  return strides;
}

BlockOperand sparse_operand(cutensorBlockSparseTensorDescriptor_t given, const int32_t* labels,
                            cutensorOperator_t op) {
  const BlockTensorDescriptor& tensor = required(given, "a tensor descriptor")->tensor;
  return {tensor, list_of(labels, tensor.pattern().rank(), "a list of modes"),
          from_integer<Operator>(op)};
}

}  // namespace

SparseStatement::SparseStatement(const cutensorHandle& device, std::vector<BlockOperand> inputs,
                                 BlockResult result)
    : inputs_(std::move(inputs)),
      result_(std::move(result)),
      ordinal_(device.ordinal),
      fastest_(device.context, inputs_, result_) {}

BlockPlan SparseStatement::plan(const cutensorHandle& device, std::size_t workspace_limit) const {
  return device.ordinal == ordinal_ && fastest_.required_workspace() <= workspace_limit
             ? fastest_
             : BlockPlan(device.context, inputs_, result_, {.memory_limit = workspace_limit});
}

void SparseStatement::set_attribute(cutensorOperationDescriptorAttribute_t attribute,
                                    const void* value, std::size_t bytes) {
  if (attribute != CUTENSOR_OPERATION_DESCRIPTOR_BLOCKSPARSE_REPRODUCIBLE) {
    refuse("attribute " + std::to_string(attribute) + " of a block-sparse operation cannot be set");
  }
  copy_attribute(&is_reproducible_, value, bytes, sizeof(is_reproducible_));
}

void SparseStatement::get_attribute(cutensorOperationDescriptorAttribute_t attribute, void* value,
                                    std::size_t bytes) const {
  const auto give = [&](auto found) { copy_attribute(value, &found, bytes, sizeof(found)); };
  const DataType type = fastest_.result().type();
  // C and D both count.
  std::int64_t elements = 2 * fastest_.result().pattern().element_count();
  for (const BlockOperand& input : inputs_) {
    elements += std::get<BlockTensorDescriptor>(input.tensor).pattern().element_count();
  }
  switch (static_cast<int>(attribute)) {
    case CUTENSOR_OPERATION_DESCRIPTOR_SCALAR_TYPE:
      return give(type);
    case CUTENSOR_OPERATION_DESCRIPTOR_FLOPS:
      return give(static_cast<float>(fastest_.flops() * (traits_of(type).is_complex ? 4 : 1)));
    case CUTENSOR_OPERATION_DESCRIPTOR_MOVED_BYTES:
      return give(static_cast<float>(elements * size_of(type)));
    case CUTENSOR_OPERATION_DESCRIPTOR_BLOCKSPARSE_REPRODUCIBLE:
      return give(is_reproducible_);
    default:
      refuse("a block-sparse operation has no attribute " + std::to_string(attribute));
  }
}

cutensorStatus_t cutensorCreateBlockSparseTensorDescriptor(
    cutensorHandle_t handle, cutensorBlockSparseTensorDescriptor_t* tensor, uint32_t rank,
    uint64_t block_count, const uint32_t* section_counts, const int64_t* extents,
    const int32_t* coordinates, const int64_t* strides, cudaDataType_t type) {
  return guarded(__func__, handle, [&] {
    *required(tensor, "the place for the descriptor") = nullptr;
    if (rank > kMaxRank || block_count > kMaxBlocks) {
      refuse("a tensor has at most 64 modes and 2^28 blocks", Status::NotSupported);
    }
    Sections sections;
    for (const uint32_t count : list_of(section_counts, rank, "the list of section counts")) {
      sections.push_back(list_of(extents, count, "the list of extents"));
      extents += count;
    }
    const BlockPattern pattern = BlockPattern::from_flat(
        std::move(sections), block_count,
        list_of(coordinates, block_count * rank, "the list of coordinates"));
    *tensor = new cutensorBlockSparseTensorDescriptor{BlockTensorDescriptor::scattered(
        element_type_of(type), pattern,
        strides != nullptr ? std::vector(strides, strides + block_count * rank)
                           : column_major_strides(pattern))};
  });
}

cutensorStatus_t cutensorDestroyBlockSparseTensorDescriptor(
    cutensorBlockSparseTensorDescriptor_t tensor) {
  return guarded(__func__, [&] { delete tensor; });
}

cutensorStatus_t cutensorCreateBlockSparseContraction(
    cutensorHandle_t handle, cutensorOperationDescriptor_t* operation, EINLOOM_SPARSE_INPUT(a),
    EINLOOM_SPARSE_INPUT(b), EINLOOM_SPARSE_INPUT(c), EINLOOM_SPARSE_OUTPUT(d),
    cutensorComputeDescriptor_t compute) {
  return guarded(__func__, handle, [&] {
    *required(operation, "the place for the descriptor") = nullptr;
    const BlockOperand addend = sparse_operand(c, c_labels, c_operator);
    const BlockOperand output = sparse_operand(d, d_labels, CUTENSOR_OP_IDENTITY);
    if (c != d || addend.labels != output.labels || addend.op != Operator::Identity) {
      refuse("C must have D's descriptor and modes, and no operator", Status::NotSupported);
    }
    if (!checked_compute(compute).is_plain ||
        compute->precision != traits_of(d->tensor.type()).real) {
      refuse("the compute descriptor must be 32F or 64F, as the tensors' precision is",
             Status::NotSupported);
    }
    *operation = new cutensorOperationDescriptor{SparseStatement(
        *handle, {sparse_operand(a, a_labels, a_operator), sparse_operand(b, b_labels, b_operator)},
        {output.labels, d->tensor})};
  });
}

cutensorStatus_t cutensorBlockSparseContract(cutensorHandle_t handle, cutensorPlan_t plan,
                                             const void* alpha, const void* const* a,
                                             const void* const* b, const void* beta,
                                             const void* const* c, void* const* d, void* workspace,
                                             uint64_t workspace_bytes, cudaStream_t stream) {
  return guarded(__func__, handle, [&] {
    const auto& work = work_of<BlockPlan>(handle, plan);
    const DataType type = work.result().type();
    work.execute(read_scalar(type, alpha), std::array<const void*, 2>{a, b},
                 read_scalar(type, beta), c, const_cast<void**>(d), {workspace, workspace_bytes},
                 stream);
  });
}
