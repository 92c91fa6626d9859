// Random block-sparse expressions, checked against a dense loop in long double.
#pragma once

#include "blocks/plan_state.hpp"
#include "support/test_case.hpp"

namespace einloom::test {

using RaggedEngine = detail::ragged::Engine;

inline constexpr std::array kBlockTypes = {DataType::F64, DataType::C128, DataType::F32,
                                           DataType::C64};

// A block-sparse tensor in memory whose gaps are NaN, on the host and on a device.
class BlockData {
 public:
  enum class Layout { Packed, Strided, Scattered };

  BlockData(const Context& context, DataType type, const BlockPattern& pattern, Layout layout,
            Random& random);

  const BlockTensorDescriptor& tensor() const { return tensor_; }

  // Calls visit(block, its index in the dense tensor, its offset in memory) for each element.
  void for_each(const std::function<void(std::size_t, std::int64_t, std::int64_t)>& visit) const;

  void randomize(Random& random);
  std::vector<Exact> dense() const;
  std::int64_t dense_size() const;

  // Copies the host's memory to the device, and gives the pointer for a plan.
  void* upload();
  void download();

  TestTensor host;

 private:
  Integers origins_;  // by block
  BlockTensorDescriptor tensor_;
  Context context_;
  std::shared_ptr<Buffer> memory_;
  std::vector<void*> pointers_;
};

// With about that share of the blocks, in a random order.
BlockPattern random_pattern(const Sections& sections, double share, Random& random);

// Plans and runs one case with at most `terms` terms. Returns the plan's explanation.
std::string check_block_case(const Context& context, std::uint64_t seed, double terms,
                             std::optional<RaggedEngine> engine = std::nullopt);

}  // namespace einloom::test
