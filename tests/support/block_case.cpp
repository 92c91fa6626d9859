#include "support/block_case.hpp"

#include <algorithm>
#include <numeric>

#include "problem/types.hpp"
#include "support/access.hpp"

namespace einloom::test {
namespace {

using std::int64_t;

int64_t total_of(const Integers& extents) {
  return std::accumulate(extents.begin(), extents.end(), int64_t{0});
}

Integers dense_strides(const Sections& sections) {
  Integers strides(sections.size() + 1, 1);
  for (std::size_t mode = sections.size(); mode-- > 0;) {
    strides[mode] = strides[mode + 1] * total_of(sections[mode]);
  }
  return strides;  // the first is the size
}

// Calls visit(an offset for each list of strides) for each index.
template <class Visit>
void for_each_index(const Integers& extents, const std::vector<Integers>& strides, Visit visit) {
  Integers index(extents.size());
  Integers offsets(strides.size());
  for (bool more = std::count(extents.begin(), extents.end(), 0) == 0; more;) {
    visit(offsets);
    more = false;
    for (std::size_t mode = extents.size(); mode-- > 0 && !more;) {
      more = ++index[mode] < extents[mode];
      for (std::size_t i = 0; i < strides.size(); ++i) {
        offsets[i] += strides[i][mode] * (more ? 1 : 1 - extents[mode]);
      }
      index[mode] = more ? index[mode] : 0;
    }
  }
}

struct Placing {
  Integers origins;
  Integers strides;
  int64_t size = 0;
};

// Modes are permuted, padded and reversed, either alike in all blocks or in each by itself.
Placing place_randomly(const BlockPattern& pattern, Random& random) {
  Placing placing;
  const bool is_uniform = random() % 4 != 0;
  const std::uint64_t seed = random();
  for (std::size_t block = 0; block < pattern.block_count(); ++block) {
    Random own(is_uniform ? seed : random());
    const Integers extents = pattern.extents(block);
    Integers order(extents.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), own);
    Integers strides(extents.size());
    int64_t origin = placing.size + static_cast<int64_t>(random() % 3);
    int64_t size = 1;
    for (const int64_t mode : order) {
      const bool is_reversed = own() % 8 == 0;
      strides[mode] = is_reversed ? -size : size;
      origin += is_reversed ? size * std::max<int64_t>(extents[mode] - 1, 0) : 0;
      size *= std::max<int64_t>(extents[mode], 1) + (own() % 6 == 0 ? 1 : 0);
    }
    placing.origins.push_back(origin);
    placing.strides.insert(placing.strides.end(), strides.begin(), strides.end());
    placing.size += size + 2;
  }
  return placing;
}

Exact random_number(DataType type, Random& random) {
  std::uniform_real_distribution<double> uniform(-1, 1);
  const double real = uniform(random);
  return {real, detail::is_complex(type) ? uniform(random) : 0};
}

struct Shape {
  std::vector<Labels> inputs;
  Labels output;
  std::map<std::int32_t, Integers> sections;

  Sections sections_of(const Labels& labels) const {
    Sections found;
    for (const std::int32_t label : labels) {
      found.push_back(sections.at(label));
    }
    return found;
  }
};

// Modes are added by kind: which inputs have them, and whether the result does.
Shape random_shape(double terms, Random& random) {
  const std::size_t count = std::array{1, 2, 2, 2, 2, 2, 3, 4}[random() % 8];
  Shape shape{std::vector<Labels>(count), {}, {}};
  std::vector<std::pair<std::uint64_t, bool>> kinds;
  const std::uint64_t most = random() % 4 == 0 ? 5 : 2;
  if (count == 2) {
    for (const auto& kind : {std::pair(1, true), std::pair(2, true), std::pair(3, false)}) {
      kinds.insert(kinds.end(), random() % 8 == 0 ? 0 : 1 + random() % most, kind);
    }
    kinds.insert(kinds.end(), random() % 4 == 0 ? 1 + random() % 2 : 0, {3, true});
  }
  for (std::uint64_t i = count == 2 ? random() % 8 / 7 : random() % 7; i > 0; --i) {
    kinds.emplace_back(1 + random() % ((1U << count) - 1), random() % 2 == 0);
  }
  // Each mode gets a random share of the logarithm of the size.
  std::vector<double> shares(kinds.size());
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    shares[i] =
        (0.2 + std::uniform_real_distribution<double>()(random)) * (kinds[i].second ? 1 : 1.3);
  }
  const double all = std::max(std::accumulate(shares.begin(), shares.end(), 0.0), 1.5);
  const double size = std::pow(terms, count == 2 && random() % 4 != 0 ? 1 : 0.7);
  for (std::int32_t label = 0; label < std::ssize(kinds); ++label) {
    const auto extent = static_cast<std::uint64_t>(std::pow(size, shares[label] / all));
    Integers cuts = {0, static_cast<int64_t>(extent)};
    for (std::uint64_t i =
             random() % (kinds.size() > 6 ? 2 : (kinds.size() < 4 && random() % 4 == 0 ? 40 : 4));
         i > 0; --i) {
      cuts.push_back(static_cast<int64_t>(random() % (extent + 1)));
    }
    std::sort(cuts.begin(), cuts.end());
    std::adjacent_difference(cuts.begin(), cuts.end(), cuts.begin());
    shape.sections[label].assign(cuts.begin() + 1, cuts.end());
    for (std::size_t input = 0; input < count; ++input) {
      const bool is_diagonal = extent < 12 && random() % (count == 1 ? 4 : 30) == 0;
      shape.inputs[input].insert(shape.inputs[input].end(),
                                 (kinds[label].first >> input & 1) * (is_diagonal ? 2 : 1), label);
    }
    shape.output.insert(shape.output.end(), kinds[label].second ? 1 : 0, label);
  }
  for (Labels& labels : shape.inputs) {
    std::shuffle(labels.begin(), labels.end(), random);
  }
  std::shuffle(shape.output.begin(), shape.output.end(), random);
  return shape;
}

struct DenseSums {
  std::vector<Exact> sums;
  std::vector<double> magnitudes;
  double terms = 1;  // of each sum
};

DenseSums reference_of(const Shape& shape, const std::vector<std::vector<Exact>>& inputs) {
  std::vector<Labels> all = shape.inputs;
  all.push_back(shape.output);
  std::vector<Integers> strides(all.size(), Integers(shape.sections.size()));
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Integers own = dense_strides(shape.sections_of(all[i]));
    for (std::size_t mode = 0; mode < all[i].size(); ++mode) {
      strides[i][all[i][mode]] += own[mode + 1];
    }
  }
  const int64_t size = dense_strides(shape.sections_of(shape.output))[0];
  DenseSums reference{std::vector<Exact>(size), std::vector<double>(size)};
  Integers extents;
  for (const auto& [label, sections] : shape.sections) {
    extents.push_back(total_of(sections));
    reference.terms *= strides.back()[label] == 0 ? extents.back() : 1;
  }
  for_each_index(extents, strides, [&](const Integers& offsets) {
    Exact product = inputs[0][offsets[0]];
    for (std::size_t i = 1; i < inputs.size() && product != 0.0L; ++i) {
      product *= inputs[i][offsets[i]];
    }
    reference.sums[offsets.back()] += product;
    reference.magnitudes[offsets.back()] += std::abs(product.real()) + std::abs(product.imag());
  });
  return reference;
}

}  // namespace

BlockData::BlockData(const Context& context, DataType type, const BlockPattern& pattern,
                     Layout layout, Random& random)
    : host({{type, {0}}, {0}}), tensor_(type, pattern), context_(context) {
  Placing placing{pattern.offsets(), {}, pattern.element_count()};
  if (layout != Layout::Packed) {
    placing = place_randomly(pattern, random);
    tensor_ = layout == Layout::Strided
                  ? BlockTensorDescriptor(type, pattern, placing.origins, placing.strides)
                  : BlockTensorDescriptor::scattered(type, pattern, placing.strides);
  }
  origins_ = placing.origins;
  host = TestTensor({{type, {placing.size}}, {0}});
}

void BlockData::for_each(const std::function<void(std::size_t, int64_t, int64_t)>& visit) const {
  const BlockPattern& pattern = tensor_.pattern();
  const Integers whole = dense_strides(pattern.sections());
  for (std::size_t block = 0; block < pattern.block_count(); ++block) {
    int64_t corner = 0;
    for (std::size_t mode = 0; mode < pattern.rank(); ++mode) {
      const auto first = pattern.sections()[mode].begin();
      corner += whole[mode + 1] *
                std::accumulate(first, first + pattern.coordinate(block)[mode], int64_t{0});
    }
    for_each_index(pattern.extents(block),
                   {{whole.begin() + 1, whole.end()}, tensor_.block(block).strides()},
                   [&](const Integers& offsets) {
                     visit(block, corner + offsets[0], origins_[block] + offsets[1]);
                   });
  }
}

void BlockData::randomize(Random& random) {
  for_each([&](std::size_t /*block*/, int64_t /*index*/, int64_t offset) {
    host.set(offset, random_number(tensor_.type(), random));
  });
}

int64_t BlockData::dense_size() const { return dense_strides(tensor_.pattern().sections())[0]; }

std::vector<Exact> BlockData::dense() const {
  std::vector<Exact> values(dense_size());
  for_each([&](std::size_t /*block*/, int64_t index, int64_t offset) {
    values[index] = host.get(offset);
  });
  return values;
}

void* BlockData::upload() {
  memory_ = std::make_shared<Buffer>(context_, host.storage.size());
  memory_->copy_from_host(host.storage.data(), host.storage.size());
  char* start = static_cast<char*>(memory_->data()) + host.origin;
  pointers_.clear();
  for (const int64_t origin : origins_) {
    pointers_.push_back(start + origin * static_cast<int64_t>(size_of(tensor_.type())));
  }
  return tensor_.is_scattered() ? static_cast<void*>(pointers_.data()) : start;
}

void BlockData::download() { memory_->copy_to_host(host.storage.data(), host.storage.size()); }

BlockPattern random_pattern(const Sections& sections, double share, Random& random) {
  const BlockPattern full = BlockPattern::full(sections);
  // A conserved charge gives large groups, and chance gives small ones.
  const int modulus = random() % 2 == 0 ? static_cast<int>(std::lround(1 / share)) : 0;
  std::vector<std::vector<std::int32_t>> coordinates;
  for (std::size_t block = 0; block < full.block_count(); ++block) {
    const std::span<const std::int32_t> own = full.coordinate(block);
    if (modulus != 0 ? std::accumulate(own.begin(), own.end(), 0) % modulus == 0
                     : std::bernoulli_distribution(share)(random)) {
      coordinates.emplace_back(own.begin(), own.end());
    }
  }
  std::shuffle(coordinates.begin(), coordinates.end(), random);
  return {sections, coordinates};
}

std::string check_block_case(const Context& context, std::uint64_t seed, double terms,
                             std::optional<RaggedEngine> engine) {
  Random random(seed);
  const DataType type = kBlockTypes[random() % 4];
  const Shape shape = random_shape(terms, random);
  const auto make_data = [&](const Labels& labels) {
    const BlockPattern pattern = random_pattern(
        shape.sections_of(labels), std::array{1.0, 1.0, 0.8, 0.5}[random() % 4], random);
    return BlockData(context, type, pattern, static_cast<BlockData::Layout>(random() % 4 % 3),
                     random);
  };
  std::vector<BlockData> data;
  std::vector<BlockOperand> inputs;
  std::vector<std::vector<Exact>> values;
  for (const Labels& labels : shape.inputs) {
    BlockData& own = data.emplace_back(make_data(labels));
    own.randomize(random);
    BlockOperand& input = inputs.emplace_back(BlockOperand{
        own.tensor(), labels, random() % 3 == 0 ? Operator::Conjugate : Operator::Identity});
    input.factors.resize(random() % 3 == 0 ? own.tensor().pattern().block_count() : 0);
    for (Scalar& factor : input.factors) {
      factor = random() % 2 == 0 ? Scalar(1) : static_cast<Scalar>(random_number(type, random));
    }
    std::vector<Exact>& dense = values.emplace_back(own.dense());
    own.for_each([&](std::size_t block, int64_t index, int64_t /*offset*/) {
      dense[index] = (input.op == Operator::Conjugate ? std::conj(dense[index]) : dense[index]) *
                     (input.factors.empty() ? 1 : Exact(input.factors[block]));
    });
  }
  std::optional<BlockData> d =
      random() % 2 == 0 ? std::optional(make_data(shape.output)) : std::nullopt;
  const bool is_inferred = !d;
  const BlockPlan plan = detail::Access::plan(detail::blocks::make_state(
      context, inputs, {shape.output, d ? std::optional(d->tensor()) : std::nullopt}, {}, engine));
  SCOPED_TRACE(to_string(type) + ": " + plan.explain());
  if (is_inferred) {
    d.emplace(context, type, plan.result().pattern(), BlockData::Layout::Packed, random);
  }

  const auto alpha = random() % 16 == 0 ? 0 : static_cast<Scalar>(random_number(type, random));
  const auto beta = random() % 2 == 0 ? 0 : static_cast<Scalar>(random_number(type, random));
  BlockData c = *d;
  c.randomize(random);
  const bool is_in_place = beta != 0.0 && random() % 2 == 0;
  d = is_in_place ? c : *d;
  std::vector<const void*> pointers;
  pointers.reserve(data.size());
  for (BlockData& own : data) {
    pointers.push_back(alpha == 0.0 ? nullptr : own.upload());
  }
  Buffer workspace(context, plan.required_workspace());
  workspace.copy_from_host(std::vector<char>(workspace.size(), -1).data(), workspace.size());
  void* output = d->upload();
  plan.execute(alpha, pointers, beta, is_in_place ? output : (beta != 0.0 ? c.upload() : nullptr),
               output, {workspace.data(), workspace.size()});
  d->download();

  DenseSums reference = reference_of(shape, values);
  const double unit = detail::is_double(type) ? 0x1p-53 : 0x1p-24;
  const double growth =
      8 * (static_cast<double>(inputs.size()) + 2) + 4 * std::sqrt(reference.terms);
  int64_t wrong = 0;
  TestTensor& found = d->host;
  d->for_each([&](std::size_t /*block*/, int64_t index, int64_t offset) {
    const Exact old = Exact(beta) * c.host.get(offset);
    const double bound =
        growth * unit *
        (std::abs(alpha) * std::exchange(reference.magnitudes[index], 0) + std::abs(old));
    wrong +=
        std::abs(found.get(offset) - Exact(alpha) * reference.sums[index] - old) <= bound ? 0 : 1;
    std::fill_n(found.storage.begin() + found.origin + offset * size_of(type), size_of(type), 0xFF);
  });
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(std::count(found.storage.begin(), found.storage.end(), 0xFF), found.storage.size())
      << "a gap is written";
  EXPECT_TRUE(!is_inferred || std::count(reference.magnitudes.begin(), reference.magnitudes.end(),
                                         0.0) == std::ssize(reference.magnitudes))
      << "a block is missing";
  return plan.explain();
}

}  // namespace einloom::test
