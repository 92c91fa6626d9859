// The launches of one block-sparse step: one for its sums, and at most one more.
#pragma once

#include "launch/device_model.hpp"
#include "launch/kernel_spec.hpp"
#include "planner/ragged/table_writer.hpp"
#include "sparse/step.hpp"

namespace einloom::detail::ragged {

enum class Engine { Lists, SmallTiles, LargeTiles };

struct RaggedLaunch {
  KernelSpec kernel;
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  kernels::RaggedArguments arguments;  // with no addresses or scalars yet
  bool reads_partials = false;         // as its A
};

struct Program {
  Engine engine;
  std::vector<RaggedLaunch> launches = {};
  std::size_t partial_bytes = 0;

  std::string describe() const;
};

struct Request {
  DeviceModel device;
  bool may_split = true;                        // which takes workspace
  std::optional<Engine> engine = std::nullopt;  // for tests and benchmarks, where it applies
};

Program plan_step(const sparse::Step& step, const Request& request, TableWriter& table);

// `tensors` are the addresses of A, B, C and D on the device.
kernels::RaggedArguments arguments_of(const RaggedLaunch& launch, const sparse::StepCall& tensors,
                                      const void* table, void* partials);

}  // namespace einloom::detail::ragged
