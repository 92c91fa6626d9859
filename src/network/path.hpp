#pragma once

#include "einloom/network.hpp"
#include "network/search.hpp"

namespace einloom::detail::network {

// Operands are numbered as they come into being: the inputs, and then each pair's result.
using Pairs = std::vector<std::pair<int, int>>;

// Only a random search heeds the goal's limit on memory.
bool searches_randomly(const Network& network, PathSearch search);
Order search_order(const Network& network, const Goal& goal);

// The best order if the intermediates stay on the chip. Nothing for more inputs than an exact
// search takes in about a millisecond.
std::optional<Path> search_path_on_chip(const Network& network, bool is_complex);

// Throws for a bad path. An entry of more than two operands becomes several pairs.
Pairs pairs_of(const Network& network, const Path& path);

}  // namespace einloom::detail::network
