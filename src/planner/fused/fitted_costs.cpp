// `make refit` rewrites these figures. They serve all architectures.
#include "planner/fused/cost_model.hpp"

namespace einloom::detail::fused {
namespace {

constexpr Costs kBuiltinFused = {
    .launch = 12000,
    .phase_at_start = 442,
    .wavefront = 1.61,
    .instruction = 0.535,
    .math = 0.973,
    .conversion = 1.2,
    .bound = 0.538,
    .held_bound = 0.226,
    .latency = 1.26,
    .phase = 1080,
    .loader_instruction = 6.9,
    .corner_digit = 121,
    .l1_round = 1750,
    .load_latency = 3790,
    .loaded_byte = 0.00624,
    .dram = 0.743,
    .sector_byte = 0.0551,
    .line = 0.69,
    .read_run = 0.973,
    .write_run = 4.57,
    .ramp = 0.374,
};

constexpr Costs kJitFused = {
    .launch = 8900,
    .phase_at_start = 453,
    .wavefront = 1.18,
    .instruction = 0.175,
    .math = 1.03,
    .conversion = 1.05,
    .bound = 0.546,
    .held_bound = 0.319,
    .latency = 1.18,
    .phase = 48.4,
    .loader_instruction = 5.15,
    .corner_digit = 6.92,
    .l1_round = 1830,
    .load_latency = 3510,
    .loaded_byte = 0.00871,
    .dram = 0.917,
    .sector_byte = 0.0373,
    .line = 2.04,
    .read_run = 0.865,
    .write_run = 2.43,
    .ramp = 0.468,
};

}  // namespace

const Costs& fitted_costs(bool jit) { return jit ? kJitFused : kBuiltinFused; }

}  // namespace einloom::detail::fused
