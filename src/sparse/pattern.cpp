#include <algorithm>
#include <numeric>

#include "sparse/names.hpp"
#include "sparse/numbering.hpp"
#include "support/fail.hpp"

namespace einloom {

using detail::fail;
using detail::reject;
using detail::sparse::coordinate_text;

namespace {

void check_sections(const Sections& sections) {
  if (sections.size() > kMaxRank) {
    reject("a tensor has at most ", kMaxRank, " modes, not ", sections.size());
  }
  for (std::size_t mode = 0; mode < sections.size(); ++mode) {
    for (std::size_t section = 0; section < sections[mode].size(); ++section) {
      if (const std::int64_t extent = sections[mode][section];
          extent < 0 || extent > kMaxBlockSpan) {
        reject("section ", section, " of mode ", mode, " has extent ", extent,
               ", which is not from 0 to ", kMaxBlockSpan);
      }
    }
  }
}

void check_block_count(std::size_t count) {
  if (count > kMaxBlocks) {
    fail(Status::NotSupported, "a tensor has at most ", kMaxBlocks, " blocks");
  }
}

std::int64_t checked_size(const Sections& sections, std::span<const std::int32_t> coordinate) {
  std::int64_t size = 1;
  for (std::size_t mode = 0; mode < sections.size(); ++mode) {
    if (coordinate[mode] < 0 || coordinate[mode] >= std::ssize(sections[mode])) {
      reject("block ", coordinate_text(coordinate), " names section ", coordinate[mode],
             " of mode ", mode, ", which has ", sections[mode].size(), " sections");
    }
    size = std::min(size * sections[mode][coordinate[mode]], kMaxBlockSpan + 1);
  }
  if (size > kMaxBlockSpan) {
    fail(Status::NotSupported, "block ", coordinate_text(coordinate), " has more than ",
         kMaxBlockSpan, " elements; cut its modes into more sections");
  }
  return size;
}

std::vector<std::int32_t> flattened(const std::vector<std::vector<std::int32_t>>& coordinates,
                                    std::size_t rank) {
  std::vector<std::int32_t> flat;
  for (const std::vector<std::int32_t>& coordinate : coordinates) {
    if (coordinate.size() != rank) {
      reject("block ", coordinate_text(coordinate), " names ", coordinate.size(),
             " sections, but the tensor has ", rank, " modes");
    }
    flat.insert(flat.end(), coordinate.begin(), coordinate.end());
  }
  return flat;
}

}  // namespace

struct BlockPattern::State {
  Sections sections;
  std::vector<std::int32_t> coordinates;
  std::vector<std::int64_t> offsets;
  std::vector<std::int32_t> ascending;  // the blocks; empty if they are in that order
  std::size_t hash;

  State(Sections given, std::size_t count, std::vector<std::int32_t> flat)
      : sections(std::move(given)),
        coordinates(std::move(flat)),
        hash(detail::sparse::hash_of(coordinates) + count) {
    check_sections(sections);
    check_block_count(count);
    if (coordinates.size() != count * sections.size()) {
      reject(count, " blocks of ", sections.size(), " modes have ", count * sections.size(),
             " section numbers, not ", coordinates.size());
    }
    offsets.resize(count + 1);
    bool ascends = true;
    for (std::size_t block = 0; block < count; ++block) {
      offsets[block + 1] = offsets[block] + checked_size(sections, at(block));
      ascends = ascends && (block == 0 || precedes(at(block - 1), at(block)));
    }
    if (!ascends) {
      sort(count);
    }
    for (const std::vector<std::int64_t>& extents : sections) {
      hash = std::accumulate(extents.begin(), extents.end(), hash * 31,
                             [](std::size_t sum, std::int64_t next) { return sum * 8191 + next; });
    }
  }

  std::span<const std::int32_t> at(std::size_t block) const {
    return {coordinates.data() + block * sections.size(), sections.size()};
  }

  static bool precedes(std::span<const std::int32_t> left, std::span<const std::int32_t> right) {
    return std::lexicographical_compare(left.begin(), left.end(), right.begin(), right.end());
  }

  void sort(std::size_t count) {
    detail::sparse::Keys keys{coordinates, count, {}};
    std::vector<std::int64_t> radices;
    for (const std::vector<std::int64_t>& extents : sections) {
      keys.modes.push_back(static_cast<int>(radices.size()));
      radices.push_back(std::ssize(extents));
    }
    const auto places = detail::sparse::number_keys({&keys, 1}, radices).numbers[0];
    ascending.assign(count, -1);
    for (std::size_t block = 0; block < count; ++block) {
      std::int32_t& holder = ascending[places[block]];
      if (holder >= 0) {
        reject("blocks ", holder, " and ", block, " have the same coordinate ",
               coordinate_text(at(block)));
      }
      holder = static_cast<std::int32_t>(block);
    }
  }
};

BlockPattern::BlockPattern(Sections sections,
                           const std::vector<std::vector<std::int32_t>>& coordinates) {
  std::vector<std::int32_t> flat = flattened(coordinates, sections.size());
  state_ = std::make_shared<State>(std::move(sections), coordinates.size(), std::move(flat));
}

BlockPattern BlockPattern::from_flat(Sections sections, std::size_t count,
                                     std::vector<std::int32_t> coordinates) {
  return BlockPattern(std::make_shared<State>(std::move(sections), count, std::move(coordinates)));
}

BlockPattern BlockPattern::full(Sections sections) {
  std::size_t count = 1;
  for (const std::vector<std::int64_t>& extents : sections) {
    count = std::min(count * extents.size(), kMaxBlocks + 1);
  }
  check_block_count(count);
  std::vector<std::int32_t> coordinates(count * sections.size());
  for (std::size_t block = 0; block < count; ++block) {
    for (std::size_t mode = sections.size(), rest = block; mode-- > 0;) {
      coordinates[block * sections.size() + mode] = rest % sections[mode].size();
      rest /= sections[mode].size();
    }
  }
  return from_flat(std::move(sections), count, std::move(coordinates));
}

const Sections& BlockPattern::sections() const { return state_->sections; }
const std::vector<std::int32_t>& BlockPattern::coordinates() const { return state_->coordinates; }
const std::vector<std::int64_t>& BlockPattern::offsets() const { return state_->offsets; }
std::size_t BlockPattern::hash() const { return state_->hash; }

std::span<const std::int32_t> BlockPattern::coordinate(std::size_t block) const {
  if (block >= block_count()) {
    reject("there is no block number ", block, " among ", block_count());
  }
  return state_->at(block);
}

std::vector<std::int64_t> BlockPattern::extents(std::size_t block) const {
  std::vector<std::int64_t> found;
  for (const std::int32_t section : coordinate(block)) {
    found.push_back(sections()[found.size()][section]);
  }
  return found;
}

std::optional<std::size_t> BlockPattern::find(std::span<const std::int32_t> coordinate) const {
  std::size_t low = 0;
  for (std::size_t high = block_count(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    const std::size_t block = state_->ascending.empty() ? middle : state_->ascending[middle];
    if (State::precedes(state_->at(block), coordinate)) {
      low = middle + 1;
    } else if (State::precedes(coordinate, state_->at(block))) {
      high = middle;
    } else {
      return block;
    }
  }
  return std::nullopt;
}

bool BlockPattern::operator==(const BlockPattern& other) const {
  return state_ == other.state_ ||
         (hash() == other.hash() && block_count() == other.block_count() &&
          sections() == other.sections() && coordinates() == other.coordinates());
}

}  // namespace einloom
