#include "blocks/sectors.hpp"

#include <numeric>

#include "support/fail.hpp"

namespace einloom::detail::blocks {
namespace {

using sparse::Numbers;

// The least member names a set.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  std::int32_t find(std::int32_t member) {
    while (parents_[member] != member) {
      member = parents_[member] = parents_[parents_[member]];
    }
    return member;
  }

  void unite(std::int32_t left, std::int32_t right) {
    const std::int32_t first = find(left);
    const std::int32_t second = find(right);
    parents_[std::max(first, second)] = std::min(first, second);
  }

 private:
  Numbers parents_;
};

// All the sides get the lines that any of them has. Returns those lines' sizes, as offsets.
std::vector<int64_t> find_lines(const sparse::View& view,
                                std::initializer_list<SectorLines*> sides) {
  std::vector<sparse::Keys> sources;
  sources.reserve(sides.size());
  for (const SectorLines* side : sides) {
    sources.push_back(view.keys(side->labels));
  }
  auto [pattern, lines] = ascending_pattern((*sides.begin())->sections, sources);
  auto next = lines.numbers.begin();
  for (SectorLines* side : sides) {
    side->coordinates = pattern.coordinates();
    side->of_block = std::move(*next++);
    side->sector.resize(pattern.block_count());
  }
  return pattern.offsets();
}

}  // namespace

void SectorLines::add_strides(std::size_t line, int64_t pitch,
                              std::vector<int64_t>& strides) const {
  strides.resize(strides.size() + labels.size());
  auto stride = strides.end();
  for (std::size_t mode = labels.size(); mode-- > 0;) {
    *--stride = pitch;
    pitch *= sections[mode][coordinates[line * labels.size() + mode]];
  }
}

Sectors::Sectors(const sparse::View& view, const linalg::Modes& modes, bool is_hermitian)
    : rows{modes.rows, view.sections_of(modes.rows), {}, {}, {}, {}},
      columns{modes.columns, view.sections_of(modes.columns), {}, {}, {}, {}} {
  if (is_hermitian && rows.sections != columns.sections) {
    reject("eigh needs the same sections in the modes of both factors, in the same order");
  }
  const std::vector<int64_t> of_rows =
      is_hermitian ? find_lines(view, {&rows, &columns}) : find_lines(view, {&rows});
  const std::vector<int64_t> of_columns = is_hermitian ? of_rows : find_lines(view, {&columns});
  const auto first_column = static_cast<std::int32_t>(is_hermitian ? 0 : rows.count());
  DisjointSets sets(first_column + columns.count());
  for (std::int32_t block = 0; block < view.count(); ++block) {
    sets.unite(rows.of_block[block], first_column + columns.of_block[block]);
  }
  for (std::int32_t line = 0; line < static_cast<std::int32_t>(rows.count()); ++line) {
    const std::int32_t first = sets.find(line);
    if (first == line) {
      rows.sector[line] = static_cast<std::int32_t>(shapes.size());
      shapes.push_back({0, 0});
    }
    int64_t& height = shapes[rows.sector[line] = rows.sector[first]].rows;
    rows.starts.push_back(std::exchange(height, height + of_rows[line + 1] - of_rows[line]));
  }
  for (std::int32_t line = 0; line < static_cast<std::int32_t>(columns.count()); ++line) {
    int64_t& width =
        shapes[columns.sector[line] = rows.sector[sets.find(first_column + line)]].columns;
    columns.starts.push_back(std::exchange(width, width + of_columns[line + 1] - of_columns[line]));
  }
}

}  // namespace einloom::detail::blocks
