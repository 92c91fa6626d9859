#pragma once

#include <string_view>
#include <vector>

#include "einloom/context.hpp"
#include "einloom/contraction.hpp"
#include "einloom/plan_preference.hpp"
#include "einloom/reduction.hpp"

namespace einloom {

/// Subscripts as in numpy.einsum: "ab,bc->ac". Labels are ASCII letters, spaces are ignored, and
/// without "->" the output has the labels that occur once, in ASCII order. An input's extent of 1
/// is broadcast.
class EINLOOM_API Expression {
 public:
  explicit Expression(std::string_view subscripts);

  const std::vector<Labels>& inputs() const { return inputs_; }
  const Labels& output() const { return output_; }

  /// The row-major result for these inputs, in the type that holds them all.
  TensorDescriptor result(const std::vector<TensorDescriptor>& inputs) const;

  Contraction contraction(const TensorDescriptor& a, const TensorDescriptor& b,
                          const TensorDescriptor& result) const;

  /// For an expression of one input: a transposition, a diagonal or a sum.
  Reduction reduction(const TensorDescriptor& a, const TensorDescriptor& result) const;

 private:
  std::vector<Labels> inputs_;
  Labels output_;
};

struct InputView {
  const void* data;
  TensorDescriptor tensor;
};

struct OutputView {
  void* data;
  TensorDescriptor tensor;
};

/// Plans and runs an expression of one or two inputs on the default stream, and waits for it. All
/// pointers are on the context's device.
///
/// With JitMode::Default, a problem starts at once on a built-in kernel. If it recurs in one
/// context often enough, a specialized kernel is compiled in the background and takes over.
EINLOOM_API void einsum(
    const Context& context, std::string_view subscripts, const std::vector<InputView>& inputs,
    const OutputView& output,
    const PlanPreference& preference = PlanPreference().set_jit_mode(JitMode::Default));

}  // namespace einloom
