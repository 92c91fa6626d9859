// A candidate's identity among those of one problem, which is how a plan cache names a tuned
// kernel.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

namespace einloom::detail {

// Files keep these, so a family may add fields but must not change what one means.
struct KernelKey {
  std::string family;
  std::map<std::string, std::int64_t> fields;

  // A stored key lacks the fields that later releases have added.
  bool names(const KernelKey& candidate) const {
    return family == candidate.family &&
           std::includes(candidate.fields.begin(), candidate.fields.end(), fields.begin(),
                         fields.end());
  }

  bool operator==(const KernelKey&) const = default;
};

}  // namespace einloom::detail
