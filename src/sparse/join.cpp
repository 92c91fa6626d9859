// Finds the pairs of blocks of a product. A *line* is a row of blocks of A or a column of B, and
// lines that have blocks at the same depths are of one *kind*. A kind of rows times a kind of
// columns is a group.
#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_map>

#include "sparse/step.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"

namespace einloom::detail::sparse {
namespace {

using Span = std::span<const int32_t>;

// Tables of more would not fit in any memory.
constexpr std::size_t kMaxCells = std::size_t{1} << 30;

Labels shared_labels(const View& view, const Labels& others) {
  Labels found;
  std::copy_if(others.begin(), others.end(), std::back_inserter(found),
               [&](int32_t label) { return view.has(label); });
  return found;
}

// Batch modes count as depths and as parts of lines, so lines meet only within one batch section.
Numbering matched_depths(const View& a, const View& b) {
  Numbering depths = number_blocks(std::array{&a, &b}, shared_labels(a, b.labels));
  std::vector<char> holders(depths.count);
  for (const int input : {0, 1}) {
    for (const int32_t depth : depths.numbers[input]) {
      holders[depth] |= 1 << input;
    }
  }
  for (Numbers& numbers : depths.numbers) {
    for (int32_t& depth : numbers) {
      depth = holders[depth] == 3 ? depth : kAbsent;
    }
  }
  return depths;
}

class Lines {
 public:
  // `given` is the result, if it is known.
  Lines(const View& input, const Numbers& depth_of_block, int32_t depth_count,
        const Labels& result_labels, const View* given)
      : numbering_(number_blocks(
            std::span<const View* const>(std::array{&input, given}).first(given != nullptr ? 2 : 1),
            shared_labels(input, result_labels))),
        blocks_(numbering_.numbers[0], numbering_.count,
                Buckets(depth_of_block, depth_count).items()),
        depths_(blocks_.items().size()),
        kind_of_(numbering_.count, kAbsent) {
    std::transform(blocks_.items().begin(), blocks_.items().end(), depths_.begin(),
                   [&](int32_t block) { return depth_of_block[block]; });
    const auto hash = [](Span list) { return hash_of(list); };
    const auto equal = [](Span left, Span right) {
      return std::equal(left.begin(), left.end(), right.begin(), right.end());
    };
    std::unordered_map<Span, int32_t, decltype(hash), decltype(equal)> kinds;
    for (int32_t line = 0; line < numbering_.count; ++line) {
      if (const Span list = depths(line); !list.empty()) {
        kind_of_[line] = kinds.try_emplace(list, kinds.size()).first->second;
      }
    }
    kind_count_ = static_cast<int32_t>(kinds.size());
  }

  // Both ascend by depth.
  Span blocks(int32_t line) const { return blocks_[line]; }
  Span depths(int32_t line) const { return blocks_.part_of(depths_, line); }

  int32_t count() const { return numbering_.count; }
  int32_t kind_of(int32_t line) const { return kind_of_[line]; }
  int32_t kind_count() const { return kind_count_; }
  Buckets by_kind() const { return {kind_of_, kind_count_}; }
  const Numbers& of_result_blocks() const { return numbering_.numbers[1]; }

 private:
  Numbering numbering_;
  Buckets blocks_;
  Numbers depths_;
  Numbers kind_of_;
  int32_t kind_count_ = 0;
};

// The positions in a row and in a column at which both have a block.
using Meetings = std::vector<std::array<int32_t, 2>>;

// Takes time for the shorter list alone.
void find_meetings(Span row, Span column, Meetings& meetings) {
  meetings.clear();
  const bool row_is_shorter = row.size() <= column.size();
  const Span shorter = row_is_shorter ? row : column;
  const Span longer = row_is_shorter ? column : row;
  auto next = longer.begin();
  for (int32_t i = 0; i < std::ssize(shorter) && next != longer.end(); ++i) {
    next = *next == shorter[i] ? next : std::lower_bound(next, longer.end(), shorter[i]);
    if (next != longer.end() && *next == shorter[i]) {
      const auto j = static_cast<int32_t>(next++ - longer.begin());
      meetings.push_back(row_is_shorter ? std::array{i, j} : std::array{j, i});
    }
  }
}

class Join {
 public:
  Join(SharedView a, SharedView b, const Target& target)
      : a_(std::move(a)),
        b_(std::move(b)),
        target_(target),
        given_(target.tensor ? std::make_shared<View>(*target.tensor, target.labels) : nullptr),
        depths_(matched_depths(*a_, *b_)),
        rows_(*a_, depths_.numbers[0], depths_.count, target.labels, given_.get()),
        columns_(*b_, depths_.numbers[1], depths_.count, target.labels, given_.get()) {}

  Step run() && {
    if (target_.tensor) {
      cover_given_blocks();
      return {*target_.tensor, a_, b_, given_, std::move(groups_), std::move(cells_)};
    }
    meet_all_kinds();
    const BlockTensorDescriptor result(target_.type, number_new_blocks());
    const auto d = std::make_shared<View>(result, target_.labels);
    return {result, a_, b_, d, std::move(groups_), std::move(cells_)};
  }

 private:
  // Leaves the cells of D to be filled in.
  Group& add_group(Span rows, Span columns, const Meetings& meetings) {
    const std::size_t a = cells_.size();
    const std::size_t b = a + rows.size() * meetings.size();
    const std::size_t d = b + columns.size() * meetings.size();
    if (d + rows.size() * columns.size() > kMaxCells) {
      fail(Status::NotSupported, "the product has too many pairs of blocks to plan");
    }
    cells_.resize(d + rows.size() * columns.size());
    int32_t* cell = cells_.data() + a;
    for (const int side : {0, 1}) {
      for (const int32_t line : side == 0 ? rows : columns) {
        const Span blocks = (side == 0 ? rows_ : columns_).blocks(line);
        for (const std::array<int32_t, 2>& meeting : meetings) {
          *cell++ = blocks[meeting[side]];
        }
      }
    }
    const auto count = [](const auto& list) { return static_cast<int32_t>(list.size()); };
    return groups_.emplace_back(Group{count(rows), count(columns), count(meetings), a, b, d});
  }

  void meet_all_kinds() {
    const Buckets row_kinds = rows_.by_kind();
    const Buckets column_kinds = columns_.by_kind();
    Numbers depth_of_entry;
    std::vector<std::array<int32_t, 2>> entries;  // a kind of columns, and a position in it
    for (int32_t kind = 0; kind < column_kinds.size(); ++kind) {
      const Span depths = columns_.depths(column_kinds[kind][0]);
      for (int32_t position = 0; position < std::ssize(depths); ++position) {
        depth_of_entry.push_back(depths[position]);
        entries.push_back({kind, position});
      }
    }
    const Buckets entries_at(depth_of_entry, depths_.count);
    std::vector<Meetings> meetings(column_kinds.size());
    Numbers met;
    for (int32_t kind = 0; kind < row_kinds.size(); ++kind) {
      poll_watch();
      const Span depths = rows_.depths(row_kinds[kind][0]);
      for (int32_t position = 0; position < std::ssize(depths); ++position) {
        for (const int32_t entry : entries_at[depths[position]]) {
          const auto [other, other_position] = entries[entry];
          if (meetings[other].empty()) {
            met.push_back(other);
          }
          meetings[other].push_back({position, other_position});
        }
      }
      for (const int32_t other : met) {
        add_group(row_kinds[kind], column_kinds[other], meetings[other]);
        meetings[other].clear();
      }
      met.clear();
    }
  }

  BlockPattern number_new_blocks() {
    // Each coordinate is first that of a block of A and then that of one of B.
    Keys keys{{}, 0, {}};
    Sections sections;
    for (const int32_t label : target_.labels) {
      const View& holder = a_->has(label) ? *a_ : *b_;
      keys.modes.push_back(holder.mode_of(label) + (a_->has(label) ? 0 : a_->rank()));
      sections.push_back(holder.sections[holder.mode_of(label)]);
    }
    for (const Group& group : groups_) {
      keys.count += std::size_t{1} * group.rows * group.columns;
    }
    Numbers coordinates(keys.count * (a_->rank() + b_->rank()));
    auto next = coordinates.begin();
    const auto append = [&](const View& view, int32_t block) {
      next = std::copy_n(view.coordinates.begin() + block * view.rank(), view.rank(), next);
    };
    for (const Group& group : groups_) {
      for (int64_t row = 0; row < group.rows; ++row) {
        for (int64_t column = 0; column < group.columns; ++column) {
          append(*a_, cells_[group.a + row * group.depths]);
          append(*b_, cells_[group.b + column * group.depths]);
        }
      }
    }
    keys.coordinates = coordinates;
    const auto [pattern, blocks] = ascending_pattern(std::move(sections), keys);
    auto block = blocks.begin();
    for (const Group& group : groups_) {
      const int64_t count = int64_t{group.rows} * group.columns;
      std::copy_n(block, count, cells_.begin() + group.d);
      block += count;
    }
    return pattern;
  }

  // By kind of row, kind of column, row and column. Those of a line with no blocks are left out.
  Numbers sorted_given_blocks() {
    const Numbers& row_of = rows_.of_result_blocks();
    const Numbers& column_of = columns_.of_result_blocks();
    Numbers order =
        Buckets(row_of, rows_.count(), Buckets(column_of, columns_.count()).items()).items();
    for (const Lines* lines : {&columns_, &rows_}) {
      Numbers kinds = lines->of_result_blocks();
      for (int32_t& line : kinds) {
        line = lines->kind_of(line);
      }
      order = Buckets(kinds, lines->kind_count(), order).items();
    }
    return order;
  }

  // Among the blocks of two kinds, neighbouring rows that have the same columns form a group.
  void cover_given_blocks() {
    const Numbers& row_of = rows_.of_result_blocks();
    const Numbers& column_of = columns_.of_result_blocks();
    const Numbers order = sorted_given_blocks();
    std::vector<char> is_covered(given_->count());
    Numbers rows;
    Numbers columns;
    Meetings meetings;
    for (auto first = order.begin(); first != order.end();) {
      const int32_t row_kind = rows_.kind_of(row_of[*first]);
      const int32_t column_kind = columns_.kind_of(column_of[*first]);
      const auto end_of_row = [&](auto start) {
        return std::find_if(start, order.end(), [&](int32_t block) {
          return row_of[block] != row_of[*start] ||
                 columns_.kind_of(column_of[block]) != column_kind;
        });
      };
      const auto in_column = [&](int32_t block, int32_t column) {
        return column_of[block] == column;
      };
      auto end = end_of_row(first);
      rows.assign(1, row_of[*first]);
      columns.clear();
      std::for_each(first, end, [&](int32_t block) { columns.push_back(column_of[block]); });
      while (end != order.end() && rows_.kind_of(row_of[*end]) == row_kind &&
             std::equal(end, end_of_row(end), columns.begin(), columns.end(), in_column)) {
        rows.push_back(row_of[*end]);
        end += std::ssize(columns);
      }
      find_meetings(rows_.depths(rows[0]), columns_.depths(columns[0]), meetings);
      if (!meetings.empty()) {
        const std::size_t d = add_group(rows, columns, meetings).d;
        std::copy(first, end, cells_.begin() + d);
        std::for_each(first, end, [&](int32_t block) { is_covered[block] = 1; });
      }
      first = end;
    }
    for (int32_t block = 0; block < given_->count(); ++block) {
      if (is_covered[block] == 0) {
        groups_.push_back({1, 1, 0, 0, 0, cells_.size()});
        cells_.push_back(block);
      }
    }
  }

  SharedView a_;
  SharedView b_;
  const Target& target_;
  SharedView given_;
  Numbering depths_;
  Lines rows_;
  Lines columns_;
  std::vector<Group> groups_;
  Numbers cells_;
};

double size_along(const View& view, int32_t block, const std::vector<int>& modes) {
  return std::accumulate(modes.begin(), modes.end(), 1.0,
                         [&](double size, int mode) { return size * view.extent(block, mode); });
}

}  // namespace

Step product_of(SharedView a, SharedView b, const Target& target) {
  return Join(std::move(a), std::move(b), target).run();
}

ProductSize size_of_product(const View& a, const View& b) {
  const Labels shared = shared_labels(a, b.labels);
  const Numbering depths = number_blocks(std::array{&a, &b}, shared);
  const std::vector<int> modes = a.keys(shared).modes;
  std::vector<ProductSize> per_element(depths.count);
  for (int32_t block = 0; block < a.count(); ++block) {
    ProductSize& own = per_element[depths.numbers[0][block]];
    own.pairs += 1;
    own.multiply_adds += a.sizes[block] / size_along(a, block, modes);
  }
  ProductSize size;
  for (int32_t block = 0; block < b.count(); ++block) {
    const ProductSize& met = per_element[depths.numbers[1][block]];
    size.pairs += met.pairs;
    size.multiply_adds += met.multiply_adds * b.sizes[block];
  }
  return size;
}

ProductSize size_of(const Step& step) {
  const std::vector<int> shared =
      step.b ? step.b->keys(shared_labels(*step.a, step.b->labels)).modes : std::vector<int>{};
  ProductSize size;
  for (const Group& group : step.groups) {
    size.pairs += 1.0 * group.rows * group.columns * group.depths;
    for (int32_t depth = 0; depth < group.depths; ++depth) {
      double of_a = 0;
      for (int32_t row = 0; row < group.rows; ++row) {
        of_a += step.a->sizes[step.a_of(group, row, depth)];
      }
      double of_b = step.b ? 0 : 1;
      for (int32_t column = 0; step.b && column < group.columns; ++column) {
        of_b += step.b->sizes[step.b_of(group, column, depth)];
      }
      size.multiply_adds +=
          of_a * of_b / (step.b ? size_along(*step.b, step.b_of(group, 0, depth), shared) : 1);
    }
  }
  return size;
}

}  // namespace einloom::detail::sparse
