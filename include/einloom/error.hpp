#pragma once

#include <stdexcept>
#include <string>

#include "einloom/enums.hpp"
#include "einloom/export.hpp"

namespace einloom {

/// The one exception type of the library. what() names the operand, the mode and the sizes.
class EINLOOM_API Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  Status status() const noexcept { return status_; }

 private:
  Status status_;
};

}  // namespace einloom
