// Another library with cuTENSOR's interface, to time beside einloom.
#pragma once

#include <optional>

#include "test_bed.hpp"

namespace einloom::cli {

class Peer {
 public:
  // Throws if the library does not load. It computes on the first GPU, if there is one.
  Peer(const std::string& path, const Context& context, DataType type, bool jit);

  // With its default algorithm and the workspace that it asks for. Nothing if it refuses the case.
  std::optional<Work> plan(const Case& entry) const;

 private:
  struct Functions;

  std::shared_ptr<const Functions> functions_;
  Context context_;
  DataType type_;
  bool jit_;
};

}  // namespace einloom::cli
