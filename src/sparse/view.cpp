#include "sparse/view.hpp"

#include <algorithm>
#include <array>

#include "problem/types.hpp"

namespace einloom::detail::sparse {
namespace {

std::vector<int64_t> radices_of(const Sections& sections) {
  std::vector<int64_t> radices(sections.size());
  std::transform(sections.begin(), sections.end(), radices.begin(),
                 [](const std::vector<int64_t>& extents) { return std::ssize(extents); });
  return radices;
}

}  // namespace

View::View(const BlockTensorDescriptor& tensor, const Labels& given, bool conjugate,
           std::span<const Scalar> given_factors)
    : is_scattered(tensor.is_scattered()), conjugates(conjugate && is_complex(tensor.type())) {
  const BlockPattern& pattern = tensor.pattern();
  const std::size_t given_rank = given.size();
  std::array<int, kMaxRank> own_mode{};
  for (std::size_t mode = 0; mode < given_rank; ++mode) {
    if (!has(given[mode])) {
      labels.push_back(given[mode]);
      sections.push_back(pattern.sections()[mode]);
    }
    own_mode[mode] = mode_of(given[mode]);
  }
  const std::vector<int64_t>& starts = pattern.offsets();
  const std::size_t total = pattern.block_count();
  const std::size_t own_rank = rank();
  const int64_t bytes = element_bytes(tensor.type());
  const bool is_packed = tensor.is_packed();
  const int32_t* coordinate = pattern.coordinates().data();
  const int64_t* given_strides = tensor.strides().empty() ? nullptr : tensor.strides().data();
  coordinates.resize(total * own_rank);
  strides.resize(total * own_rank);
  places.reserve(total);
  sizes.reserve(total);
  for (std::size_t block = 0; block < total; ++block, coordinate += given_rank) {
    if (starts[block] == starts[block + 1]) {
      continue;
    }
    int32_t* own_coordinate = coordinates.data() + places.size() * own_rank;
    int32_t* own_strides = strides.data() + places.size() * own_rank;
    int64_t size = 1;
    for (std::size_t mode = given_rank; mode-- > 0;) {
      // Only the stride of an extent of 1 can wrap, and that is never taken.
      const int64_t stride =
          given_strides != nullptr ? given_strides[block * given_rank + mode] : size;
      own_strides[own_mode[mode]] += static_cast<std::uint32_t>(stride);
      own_coordinate[own_mode[mode]] = coordinate[mode];
      size *= sections[own_mode[mode]][coordinate[mode]];
    }
    if (own_rank != given_rank) {
      const auto agrees = [&](int32_t section, int mode) {
        return own_coordinate[mode] == section;
      };
      if (!std::equal(coordinate, coordinate + given_rank, own_mode.begin(), agrees)) {
        std::fill_n(own_strides, own_rank, 0);
        continue;
      }
      size = 1;
      for (std::size_t mode = 0; mode < own_rank; ++mode) {
        size *= sections[mode][own_coordinate[mode]];
      }
    }
    places.push_back(is_scattered ? static_cast<int64_t>(block)
                                  : (is_packed ? starts[block] : tensor.offset(block)) * bytes);
    sizes.push_back(static_cast<int32_t>(size));
    element_count += size;
    if (!given_factors.empty()) {
      factors.push_back(given_factors[block]);
    }
  }
  coordinates.resize(places.size() * own_rank);
  strides.resize(coordinates.size());
  if (std::all_of(factors.begin(), factors.end(), [](Scalar value) { return value == 1.0; })) {
    factors.clear();
  }
}

int View::mode_of(int32_t label) const {
  const auto found = std::find(labels.begin(), labels.end(), label);
  return found == labels.end() ? kAbsent : static_cast<int>(found - labels.begin());
}

Keys View::keys(const Labels& of) const {
  Keys found{coordinates, places.size(), {}};
  for (const int32_t label : of) {
    found.modes.push_back(mode_of(label));
  }
  return found;
}

Sections View::sections_of(const Labels& of) const {
  Sections found;
  for (const int32_t label : of) {
    found.push_back(sections[mode_of(label)]);
  }
  return found;
}

Numbering number_blocks(std::span<const View* const> views, const Labels& labels) {
  std::vector<Keys> sources;
  for (const View* view : views) {
    sources.push_back(view->keys(labels));
  }
  std::vector<int64_t> radices;
  for (const int mode : sources[0].modes) {
    radices.push_back(std::ssize(views[0]->sections[mode]));
  }
  return number_keys(sources, radices);
}

std::pair<BlockPattern, Numbers> ascending_pattern(Sections sections, const Keys& keys) {
  auto [pattern, numbering] = ascending_pattern(std::move(sections), std::span(&keys, 1));
  return {std::move(pattern), std::move(numbering.numbers[0])};
}

std::pair<BlockPattern, Numbering> ascending_pattern(Sections sections,
                                                     std::span<const Keys> sources) {
  Numbering numbering = number_keys(sources, radices_of(sections));
  const std::size_t rank = sections.size();
  Numbers coordinates(numbering.count * rank);
  for (std::size_t source = 0; source < sources.size(); ++source) {
    const Keys& keys = sources[source];
    const Numbers& blocks = numbering.numbers[source];
    const std::size_t given_rank = keys.coordinates.size() / std::max<std::size_t>(keys.count, 1);
    for (std::size_t item = 0; item < keys.count; ++item) {
      for (std::size_t mode = 0; mode < rank; ++mode) {
        coordinates[blocks[item] * rank + mode] =
            keys.coordinates[item * given_rank + keys.modes[mode]];
      }
    }
  }
  return {BlockPattern::from_flat(std::move(sections), numbering.count, std::move(coordinates)),
          std::move(numbering)};
}

}  // namespace einloom::detail::sparse
