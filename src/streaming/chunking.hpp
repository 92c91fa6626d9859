// How operands on the host are cut into the chunks that pass through a device.
#pragma once

#include "network/schedule.hpp"

namespace einloom::detail::streaming {

// A *round* has one chunk of each cut. The cuts of summed indices change fastest, so each chunk of
// the output is finished on the device and comes back once.
class Chunking {
 public:
  // The *terminals* are the inputs and then the output. At first nothing is cut.
  Chunking(const network::Network& network, const std::vector<TensorDescriptor>& terminals);

  // Cuts until the chunks fit in `room`, and then while it saves time. Throws if they cannot fit.
  void choose(std::size_t room, bool keeps_bits);

  std::uint64_t rounds() const;
  std::uint64_t rounds_per_sum() const;

  struct Chunk {
    int64_t offset;  // in bytes, on the host
    TensorDescriptor tensor;

    bool operator==(const Chunk&) const = default;
  };

  Chunk chunk(std::size_t terminal, std::uint64_t round) const;

  // One round for each shape that the chunks can have.
  std::vector<std::uint64_t> distinct_rounds() const;

  // A terminal that is cut has two slots on the device: one to work on, and one to copy.
  std::size_t slot_bytes(std::size_t terminal) const;
  std::size_t slots(std::size_t terminal) const;
  // Of the FP32 sum that the rounds of a 16-bit output are added up in, or 0.
  std::size_t wide_sum_bytes() const;
  std::size_t device_bytes() const;

  double transfer_seconds() const;
  std::string describe() const;

 private:
  struct Rated {
    std::vector<network::Cut> cuts;
    double seconds;
    double chunk_bytes;
  };

  const network::Indices& modes_of(std::size_t terminal) const;
  double seconds_to_move(std::size_t terminal) const;
  network::Indices candidates() const;
  std::optional<Chunking> with_halved(int index) const;
  Chunking with_cuts(std::vector<network::Cut> cuts) const;
  Rated rated(const network::Schedule& schedule) const;
  static std::vector<Rated> best_trades(std::vector<Rated> all);

  const network::Network* network_;
  const std::vector<TensorDescriptor>* terminals_;
  std::vector<network::Cut> cuts_;  // the first changes fastest
};

}  // namespace einloom::detail::streaming
