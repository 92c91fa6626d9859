// `make refit` rewrites these figures. They serve all architectures, with and without JIT.
#include "planner/small/cost_model.hpp"

namespace einloom::detail::small {
namespace {

constexpr Costs kBuiltinSmall = {
    .launch = 2400,
    .digit = 28.2,
    .batch = 172,
    .instruction = 3.58,
    .fold = 127,
    .wave = 0.525,
    .block = 170,
    .warp_digit = 4.15,
    .warp_instruction = 0.391,
    .math = 1.68,
    .load_line = 0.537,
    .load_sector = 0.0337,
    .fetched_sector = 0.482,
    .store_line = 3.16,
    .store_sector = 0.908,
    .serial_share = 0.468,
};

}  // namespace

const Costs& fitted_costs() { return kBuiltinSmall; }

}  // namespace einloom::detail::small
