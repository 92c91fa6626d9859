#include <array>

#include "sparse/step.hpp"

namespace einloom::detail::sparse {

Step sum_of(SharedView a, const Target& target) {
  Numbers block_of_term;
  std::optional<BlockTensorDescriptor> result = target.tensor;
  if (!result) {
    auto [pattern, blocks] =
        ascending_pattern(a->sections_of(target.labels), a->keys(target.labels));
    result.emplace(target.type, std::move(pattern));
    block_of_term = std::move(blocks);
  }
  Step step{*result, std::move(a), nullptr, std::make_shared<View>(*result, target.labels)};
  if (target.tensor) {
    const Numbering keys = number_blocks(std::array{step.a.get(), step.d.get()}, target.labels);
    Numbers block_of_key(keys.count, kAbsent);
    for (int32_t block = 0; block < step.d->count(); ++block) {
      block_of_key[keys.numbers[1][block]] = block;
    }
    for (const int32_t key : keys.numbers[0]) {
      block_of_term.push_back(block_of_key[key]);
    }
  }
  const Buckets terms(block_of_term, step.d->count());
  step.groups.reserve(terms.size());
  for (int32_t block = 0; block < terms.size(); ++block) {
    const std::size_t first = step.cells.size();
    step.groups.push_back({1, 1, static_cast<int32_t>(terms[block].size()), first + 1, 0, first});
    step.cells.push_back(block);
    step.cells.insert(step.cells.end(), terms[block].begin(), terms[block].end());
  }
  return step;
}

}  // namespace einloom::detail::sparse
