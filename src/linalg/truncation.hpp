// Which values a truncation keeps. They are given by descending magnitude.
#pragma once

#include <span>

#include "einloom/linalg.hpp"

namespace einloom::detail::linalg {

void check_truncation(const Truncation& truncation, FactorMethod method);

// By rank, what keeping that many values discards.
std::vector<double> weights_by_rank(std::span<const double> values);

// By the cutoffs alone. There must be a value.
std::int64_t needed_rank(std::span<const double> values, const Truncation& truncation);

}  // namespace einloom::detail::linalg
