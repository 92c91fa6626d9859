// Keeps a run's values near 1, and their powers of two on the host.
#pragma once

#include "network/network_state.hpp"

namespace einloom::detail::network {

class Exponents {
 public:
  Exponents(const NetworkState& state, void* output, Stream stream);

  // After a step that does not write the output. It waits for the result.
  void strip(const Step& step, void* result, std::uint64_t portion);

  // The factor with which a step adds to the output, which is first scaled down if it must be.
  double factor_for_output(const Step& step);

  // Leaves the output's largest part between 0.5 and 1, and returns its exponent.
  int64_t finish();

  int64_t& of_output() { return exponents_[state_.schedule.output()]; }

 private:
  int64_t sum_of_operands(const Step& step) const;
  int64_t normalize(const Operand& operand, void* data, int tolerance) const;
  void scale(const Operand& operand, void* data, int64_t exponent) const;

  const NetworkState& state_;
  void* output_;
  Stream stream_;
  Buffer largest_;
  std::vector<int64_t> exponents_;  // by value
};

}  // namespace einloom::detail::network
