// Random operands on a device, shared by all cases of a list, and a check of what a plan makes of
// them.
#pragma once

#include "cases.hpp"
#include "host_array.hpp"
#include "stopwatch.hpp"

namespace einloom::cli {

// Queues one call of a case.
using Work = std::function<void(const void* a, const void* b, void* d)>;

class TestBed {
 public:
  TestBed(const Context& context, DataType type, const std::vector<Case>& cases);

  Ceilings ceilings() const { return measure_ceilings(context_, type_, a_, b_, d_); }

  // Throws unless the plan writes every output and a sample of them matches a long double sum,
  // as closely as its math mode promises.
  void check(const Case& tested, const Plan& plan, const PlanPreference& preference = {}) const;
  void check(const Case& tested, const Work& work, const std::string& name,
             const PlanPreference& preference = {}) const;

  // Runs the plan until its autotuning has ended.
  void tune(const Case& tuned, const Plan& plan) const;

  double seconds(const Case& timed, const Plan& plan, double budget_seconds = 0.05) const;
  double seconds(const Work& work) const;

  // Of a square product; NaN if cuBLAS does not load.
  double cublas_seconds(std::int64_t size, bool tf32, double budget_seconds) const;

  void run(const Case& entry, const Plan& plan, const Buffer& workspace) const;

 private:
  Context context_;
  DataType type_;
  HostArray host_a_;
  HostArray host_b_;
  HostArray host_d_;
  Buffer a_;
  Buffer b_;
  Buffer d_;
};

// Makes plans on all cores, since compiling them takes longer than timing them.
std::vector<Plan> make_plans(std::size_t count, const std::function<Plan(std::size_t)>& make);

}  // namespace einloom::cli
