// Adds up elements of a block of D from its pairs of blocks, where they lie, in FP64.
#include <algorithm>

#include "cpu/block_access.hpp"
#include "cpu/block_step.hpp"

namespace einloom::detail::cpu {
namespace {

template <class T, bool IsProduct>
class ListedTask {
 public:
  ListedTask(const sparse::Step& step, const sparse::ListAxes& axes, const ListedBlock& listed,
             int64_t task, const sparse::StepCall& call)
      : step_(step),
        axes_(axes),
        listed_(listed),
        group_(step.groups[listed.group]),
        call_(call),
        d_{sparse::kResult, *step.d, step.d_of(group_, listed.row, listed.column)},
        first_(task * kListedElementsPerTask),
        count_(std::min(step.d->sizes[d_.block] - first_, kListedElementsPerTask)) {}

  void run() const {
    Sums sums(count_);
    for (std::int32_t depth = 0; depth < group_.depths && call_.alpha != 0.0; ++depth) {
      add_pair(depth, sums);
    }
    Offsets offsets;
    fill_offsets(axes_.outputs, d_, d_, first_, std::span(offsets).first(count_));
    const auto alpha = number_as<Wide>(call_.alpha);
    const auto beta = number_as<Wide>(call_.beta);
    const T* c = call_.beta != 0.0 ? block_data<T>(d_.view, call_.c, d_.block) : nullptr;
    T* d = block_data<T>(d_.view, call_.d, d_.block);
    for (int64_t i = 0; i < count_; ++i) {
      const Wide old = c != nullptr ? scaled_by<Wide>(c[offsets[i]], beta) : Wide{};
      d[offsets[i]] = static_cast<T>(scaled_by(sums.values[i], alpha) + old);
    }
  }

 private:
  using Wide = std::conditional_t<kIsComplexNumber<T>, std::complex<double>, double>;
  using Offsets = std::array<std::int32_t, kListedElementsPerTask>;
  static constexpr int kInputs = IsProduct ? 2 : 1;

  // An array of std::complex would be cleared whole, however few are used.
  union Sums {
    Wide values[kListedElementsPerTask];
    explicit Sums(int64_t count) { std::uninitialized_fill_n(values, count, Wide{}); }
  };

  struct Input {
    const T* data;
    bool conjugates;
    Offsets outputs;
    Offsets terms;

    Wide at(int64_t output, int64_t term) const {
      return conjugated_if<Wide>(conjugates, data[outputs[output] + terms[term]]);
    }
  };

  void add_pair(std::int32_t depth, Sums& sums) const {
    const BlockOf a{sparse::kLeft, *step_.a, step_.a_of(group_, listed_.row, depth)};
    const std::array<BlockOf, 2> blocks = {
        a, IsProduct ? BlockOf{sparse::kRight, *step_.b, step_.b_of(group_, listed_.column, depth)}
                     : a};
    std::array<Input, kInputs> inputs;
    Scalar factor = 1;
    for (int i = 0; i < kInputs; ++i) {
      const BlockOf& own = blocks[i];
      inputs[i].data = block_data<T>(own.view, i == 0 ? call_.a : call_.b, own.block);
      inputs[i].conjugates = own.view.conjugates;
      fill_offsets(axes_.outputs, d_, own, first_, std::span(inputs[i].outputs).first(count_));
      factor = plain_product(factor, own.view.factor(own.block));
    }
    const auto term_at = [&](int64_t output, int64_t term) {
      const Wide value = inputs[0].at(output, term);
      return IsProduct ? plain_product(value, inputs.back().at(output, term)) : value;
    };
    const auto weight = number_as<Wide>(factor);
    const int64_t length = extent_along(axes_.terms, a.role, a.view, a.block);
    // A short run of terms for one output after another keeps their cache lines in L1.
    const int64_t run = count_ > 8 ? 16 : kListedElementsPerTask;
    for (int64_t done = 0; done < length; done += run) {
      const int64_t terms = std::min(length - done, run);
      for (int i = 0; i < kInputs; ++i) {
        fill_offsets(axes_.terms, a, blocks[i], done, std::span(inputs[i].terms).first(terms));
      }
      for (int64_t output = 0; output < count_; ++output) {
        Wide sum = term_at(output, 0);
        for (int64_t term = 1; term < terms; ++term) {
          sum += term_at(output, term);
        }
        sums.values[output] += scaled_by(sum, weight);
      }
    }
  }

  const sparse::Step& step_;
  const sparse::ListAxes& axes_;
  const ListedBlock& listed_;
  const sparse::Group& group_;
  const sparse::StepCall& call_;
  BlockOf d_;
  int64_t first_;
  int64_t count_;
};

}  // namespace

void run_listed_task(const sparse::Step& step, const sparse::ListAxes& axes,
                     const ListedBlock& block, int64_t task, const sparse::StepCall& call) {
  with_element<std::complex>(step.type(), [&]<class T>(T /*element*/) {
    if (step.b) {
      ListedTask<T, true>(step, axes, block, task, call).run();
    } else {
      ListedTask<T, false>(step, axes, block, task, call).run();
    }
  });
}

}  // namespace einloom::detail::cpu
