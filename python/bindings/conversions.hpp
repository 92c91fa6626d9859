// From Python's arguments to the library's, for dense and block-sparse calls alike.
#pragma once

#include "views.hpp"

namespace einloom::python {

template <class T>
std::vector<T> vector_from(const nb::bytes& bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  std::copy_n(bytes.c_str(), items.size() * sizeof(T), reinterpret_cast<char*>(items.data()));
  return items;
}

Expression expression_of(nb::handle subscripts);

// `given` is an Options of _parse/options.py.
NetworkOptions options_of(nb::handle given);

// It also looks for Ctrl-C. `report` may be None, and must outlive the search.
SearchProgress search_progress(nb::handle report);

// `allocate` gives an array of that many bytes, and its address.
FactorOptions factor_options(nb::handle deterministic, std::uintptr_t stream,
                             const nb::object& allocate);

template <class Factors>
Factors truncated(const Factors& factors, std::int64_t max_rank, double absolute, double relative,
                  double weight, const std::string& absorb) {
  return factors.truncated({max_rank, absolute, relative, weight, from_name<Absorb>(absorb)});
}

}  // namespace einloom::python
