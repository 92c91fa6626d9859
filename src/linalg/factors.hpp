// The computed factors, in the layout that the solvers use.
#pragma once

#include "linalg/modes.hpp"
#include "linalg/solvers.hpp"

namespace einloom::detail::linalg {

struct Factors {
  Work work;
  Modes modes;
  FactorMethod method;
  FactorOptions options;
  MatrixBatch batch{};
  std::shared_ptr<void> memory;
  int64_t least_size_of_part = 768;  // below it, an SVD is computed whole in any case

  // Allocates them.
  Factors(const Context& context, FactorMethod how, Modes divided, bool by_magnitude, DataType type,
          const FactorOptions& given);

  // Tests give a `device`, which then runs the GPU's method on any context.
  void compute(const InputView& input, const std::function<void()>& on_queued,
               Device* device = nullptr);

  // With `rank` values, unless the factors are full.
  std::map<std::int32_t, int64_t> extents_of(Factor factor, int64_t rank) const;
  Labels labels_of(Factor factor) const;
  Placed source_of(Factor factor, int64_t rank) const;

  // By batch entry, one after another.
  std::vector<double> read_values() const;

 private:
  void lay_out(bool by_magnitude);
  void pack(const InputView& input) const;
  Entries unsolved_entries() const;
  std::string entry_name(int64_t matrix) const;

  std::shared_ptr<void> temporaries_;
};

void check_truncation(const Truncation& truncation, const Factors& factors);

}  // namespace einloom::detail::linalg
