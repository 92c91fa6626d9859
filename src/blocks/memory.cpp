#include "blocks/memory.hpp"

#include <algorithm>

#include "cuda/gpu.hpp"
#include "problem/overlap.hpp"
#include "problem/types.hpp"
#include "sparse/names.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace einloom::detail::blocks {
namespace {

constexpr std::size_t kWorkspaceAlignment = 16;

struct Bytes {
  std::intptr_t begin;
  std::intptr_t end;

  bool meets(const Bytes& other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
};

std::intptr_t number_of(const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); }

// Around the block's first element.
Bytes bytes_of_block(const BlockTensorDescriptor& tensor, std::size_t block) {
  const BlockPattern& pattern = tensor.pattern();
  const int64_t bytes = element_bytes(tensor.type());
  const int64_t size = pattern.offsets()[block + 1] - pattern.offsets()[block];
  if (tensor.strides().empty() || size == 0) {
    return {0, size * bytes};
  }
  Bytes found{0, bytes};
  const std::span<const std::int32_t> coordinate = pattern.coordinate(block);
  for (std::size_t mode = 0; mode < coordinate.size(); ++mode) {
    const int64_t reach = tensor.strides()[block * coordinate.size() + mode] *
                          (pattern.sections()[mode][coordinate[mode]] - 1) * bytes;
    (reach < 0 ? found.begin : found.end) += reach;
  }
  return found;
}

struct PlacedBlock {
  Bytes bytes;
  std::intptr_t origin;
  const Placement* operand;  // null for the workspace
  std::size_t block;
  bool is_written;

  std::string name() const {
    return operand == nullptr ? "the workspace"
                              : concat(sparse::block_name(operand->tensor.pattern(), block), " of ",
                                       operand->name);
  }

  Footprint footprint() const {
    return operand == nullptr ? Footprint::of_element(bytes.end - bytes.begin)
                              : footprint_of(operand->tensor.block(block));
  }
};

void add_blocks(const Placement& operand, const void* pointer, bool is_written,
                std::vector<PlacedBlock>& blocks) {
  const BlockTensorDescriptor& tensor = operand.tensor;
  const int64_t element = element_bytes(tensor.type());
  for (std::size_t block = 0; block < tensor.pattern().block_count(); ++block) {
    const Bytes own = bytes_of_block(tensor, block);
    if (own.begin == own.end) {
      continue;
    }
    const std::intptr_t origin = tensor.is_scattered()
                                     ? number_of(static_cast<const void* const*>(pointer)[block])
                                     : number_of(pointer) + tensor.offset(block) * element;
    blocks.push_back({{origin + own.begin, origin + own.end}, origin, &operand, block, is_written});
    if (tensor.is_scattered() && (origin == 0 || origin % element != 0)) {
      reject("the pointer to ", blocks.back().name(), " is ",
             origin == 0 ? "null" : "not aligned to its elements");
    }
  }
}

// Sweeps over the blocks by address. `may_meet` excuses a pair.
template <class MayMeet>
void check_apart(std::vector<PlacedBlock>& blocks, MayMeet may_meet) {
  std::sort(blocks.begin(), blocks.end(), [](const PlacedBlock& left, const PlacedBlock& right) {
    return left.bytes.begin < right.bytes.begin;
  });
  std::array<std::vector<const PlacedBlock*>, 2> open;  // by whether they are written
  for (const PlacedBlock& block : blocks) {
    for (int is_written = block.is_written ? 0 : 1; is_written < 2; ++is_written) {
      std::erase_if(open[is_written],
                    [&](const PlacedBlock* other) { return !other->bytes.meets(block.bytes); });
      for (const PlacedBlock* other : open[is_written]) {
        const auto& [written, met] =
            block.is_written ? std::tie(block, *other) : std::tie(*other, block);
        const Overlap verdict =
            may_meet(written, met)
                ? Overlap::No
                : overlap(reinterpret_cast<const void*>(written.origin), written.footprint(),
                          reinterpret_cast<const void*>(met.origin), met.footprint());
        if (verdict != Overlap::No) {
          reject(written.name(), verdict == Overlap::Yes ? " overlaps " : " may overlap ",
                 met.name());
        }
      }
    }
    open[block.is_written ? 1 : 0].push_back(&block);
  }
}

}  // namespace

Placement::Placement(BlockTensorDescriptor described, std::string called)
    : tensor(std::move(described)), name(std::move(called)) {
  const int64_t element = element_bytes(tensor.type());
  if (tensor.is_packed() || tensor.is_scattered() || is_empty()) {
    end = tensor.is_packed() ? tensor.pattern().element_count() * element : 0;
    return;
  }
  begin = INT64_MAX;
  end = INT64_MIN;
  for (std::size_t block = 0; block < tensor.pattern().block_count(); ++block) {
    if (const Bytes own = bytes_of_block(tensor, block); own.begin != own.end) {
      begin = std::min(begin, tensor.offset(block) * element + own.begin);
      end = std::max(end, tensor.offset(block) * element + own.end);
    }
  }
}

void check_disjoint(const Placement& result) {
  const BlockTensorDescriptor& tensor = result.tensor;
  if (Access::is_disjoint(tensor)) {
    return;
  }
  for (std::size_t block = 0; !tensor.strides().empty() && block < tensor.pattern().block_count();
       ++block) {
    if (const Overlap verdict = overlaps_itself(footprint_of(tensor.block(block)));
        verdict != Overlap::No) {
      reject(sparse::block_name(tensor.pattern(), block), " of ", result.name,
             verdict == Overlap::Yes ? " overlaps" : " may overlap", " itself");
    }
  }
  if (!tensor.is_scattered()) {
    std::vector<PlacedBlock> blocks;
    add_blocks(result, nullptr, true, blocks);
    check_apart(blocks,
                [](const PlacedBlock& /*written*/, const PlacedBlock& /*met*/) { return false; });
  }
}

void MemoryCheck::check(std::span<const void* const> pointers, Workspace workspace,
                        Stream stream) const {
  const cuda::Gpu* gpu = Access::gpu(context_);
  if (number_of(workspace.data) % kWorkspaceAlignment != 0) {
    reject("the workspace is not aligned to ", kWorkspaceAlignment, " bytes");
  }
  if (gpu != nullptr && workspace.size != 0) {
    gpu->check_reach("the workspace", workspace.data, 0, workspace.size, stream);
  }
  const auto hull_of = [&](std::size_t i) {
    return Bytes{number_of(pointers[i]) + operands_[i].begin,
                 number_of(pointers[i]) + operands_[i].end};
  };
  const std::size_t d = operands_.size() - 1;
  const Bytes scratch{number_of(workspace.data),
                      number_of(workspace.data) + static_cast<int64_t>(workspace.size)};
  bool are_apart = true;
  for (std::size_t i = 0; i <= d; ++i) {
    const Placement& operand = operands_[i];
    if (pointers[i] == nullptr) {
      continue;
    }
    if (operand.tensor.is_scattered()) {
      are_apart = false;
      continue;
    }
    if (const int bytes = element_bytes(operand.tensor.type());
        number_of(pointers[i]) % bytes != 0) {
      reject("the pointer to ", operand.name, " (", pointers[i], ") is not aligned to its ", bytes,
             "-byte elements");
    }
    if (gpu != nullptr) {
      gpu->check_reach(operand.name.c_str(), pointers[i], operand.begin, operand.end, stream);
    }
    const bool is_d = i + 1 >= d && pointers[i] == pointers[d];
    are_apart = are_apart && !hull_of(i).meets(scratch) && (is_d || !hull_of(i).meets(hull_of(d)));
  }
  if (!are_apart) {
    check_blocks(pointers, workspace, stream);
  }
}

void MemoryCheck::check_blocks(std::span<const void* const> pointers, Workspace workspace,
                               Stream stream) const {
  thread_local std::vector<const void*> all;
  all.assign(1, workspace.data);
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    const BlockTensorDescriptor& tensor = operands_[i].tensor;
    const bool is_read = pointers[i] != nullptr;
    const auto* array = static_cast<const void* const*>(pointers[i]);
    all.push_back(!is_read ? nullptr : tensor.is_scattered() ? &tensor : pointers[i]);
    if (is_read && tensor.is_scattered()) {
      all.insert(all.end(), array, array + tensor.pattern().block_count());
    }
  }
  if (const std::lock_guard lock(mutex_); all == passed_) {
    return;
  }
  const Placement* d = &operands_.back();
  const cuda::Gpu* gpu = Access::gpu(context_);
  std::vector<PlacedBlock> blocks;
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    if (pointers[i] != nullptr) {
      add_blocks(operands_[i], pointers[i], &operands_[i] == d, blocks);
      // Asking the driver about each block would take longer than the work.
      if (const PlacedBlock& last = blocks.back();
          gpu != nullptr && operands_[i].tensor.is_scattered()) {
        gpu->check_reach(last.name().c_str(), reinterpret_cast<const void*>(last.origin),
                         last.bytes.begin - last.origin, last.bytes.end - last.origin, stream);
      }
    }
  }
  if (const std::intptr_t start = number_of(workspace.data); workspace.size != 0) {
    blocks.push_back(
        {{start, start + static_cast<int64_t>(workspace.size)}, start, nullptr, 0, true});
  }
  check_apart(blocks, [&](const PlacedBlock& written, const PlacedBlock& met) {
    const bool is_in_place =
        met.operand == d - 1 && met.block == written.block && met.origin == written.origin;
    return written.operand == d && (is_in_place || (met.operand == d && !d->tensor.is_scattered()));
  });
  const std::lock_guard lock(mutex_);
  passed_ = all;
}

}  // namespace einloom::detail::blocks
