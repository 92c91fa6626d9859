// Sums of so few terms that any set-up in a call would take longer than they do.
#pragma once

#include <vector>

#include "problem/call.hpp"

namespace einloom::detail::cpu {

class Tiny {
 public:
  static bool suits(const Problem& problem);

  // `problem` must outlive this object.
  explicit Tiny(const Problem& problem);

  void run(const Call& call) const;

  static std::string kernel() { return "cpu tiny"; }
  std::string arithmetic() const;

 private:
  template <class T>
  void run_as(const Call& call) const;

  const int64_t* of_outputs(Tensor tensor) const { return &offsets_[tensor * outputs_]; }
  const int64_t* of_terms(Tensor input) const {
    return &offsets_[kTensorCount * outputs_ + input * terms_];
  }

  const Problem& problem_;
  int64_t outputs_;
  int64_t terms_;
  std::vector<int64_t> offsets_;
};

}  // namespace einloom::detail::cpu
