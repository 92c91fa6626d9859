// A file from which a sliced run goes on after it was stopped. docs/networks.md has the format.
#pragma once

#include <chrono>

#include "network/network_state.hpp"

namespace einloom::detail::network {

class Checkpoint {
 public:
  struct Position {
    std::uint64_t next_portion;
    int64_t exponent;
  };

  // `sum` is where the portions are added up, if that is not in the output.
  Checkpoint(const NetworkState& state, const RunOptions& run, std::span<const void* const> inputs,
             void* output, void* sum, Stream stream);

  // Restores the output and the sum, unless there is no file yet. Throws, and leaves the file
  // alone, if it is damaged or belongs to another run.
  std::optional<Position> load() const;

  bool is_due() const { return std::chrono::steady_clock::now() >= due_; }
  void save(Position position);

 private:
  using Visit = std::function<void(const TensorDescriptor& piece, char* data)>;

  void for_each_saved_piece(std::uint64_t next_portion, const Visit& visit) const;
  std::string download(const TensorDescriptor& piece, const char* data) const;
  void upload(const char* bytes, const TensorDescriptor& piece, char* data) const;
  void wait_at_least(double seconds);

  const NetworkState& state_;
  const RunOptions& run_;
  char* output_;
  char* sum_;
  Stream stream_;
  std::string identity_;  // a digest of all that decides the result's bits
  std::chrono::steady_clock::time_point due_;
};

}  // namespace einloom::detail::network
