#include "planner/integer/launch.hpp"

#include <bit>

#include "planner/common/mode_writer.hpp"

namespace einloom::detail::integer {
namespace {

using kernels::Encoding;
using kernels::kIntegerBatch;
using kernels::kIntegerThreads;

constexpr int64_t kThreadsPerSm = 1024;
constexpr int64_t kLeastChunksPerPart = 8;

// The bytes that each of a warp's threads fetches if they lie along this mode.
int64_t bytes_per_lane(const Problem& problem, const Mode& mode) {
  constexpr int64_t kSectorBytes = 32;
  int64_t bytes = 0;
  for (const Tensor input : {kA, kB}) {
    bytes +=
        std::min(std::abs(mode.stride[input]) * problem.bytes_per_element(input), kSectorBytes);
  }
  return bytes;
}

struct Sharing {
  Modes outputs;
  Modes terms;
  int64_t lanes = 1;
  int64_t batch = 1;
  int64_t chunks_per_run = 1;

  explicit Sharing(const Problem& problem) : outputs(problem.output_modes()) {
    if (problem.k.empty()) {
      return;
    }
    const Tensor larger = tensor_bytes(problem, kA) >= tensor_bytes(problem, kB) ? kA : kB;
    terms = problem.depth_along(larger);
    if (tensor_bytes(problem, larger) > 2 * tensor_bytes(problem, kD)) {
      outputs = in_memory_order(outputs, larger);
    }
    const int64_t run = terms[0].extent;
    if (total_extent(outputs) < kernels::kWarpSize ||
        bytes_per_lane(problem, terms[0]) < bytes_per_lane(problem, outputs[0])) {
      lanes = std::min<int64_t>(
          static_cast<int64_t>(std::bit_ceil<std::uint64_t>(ceil_div(run, kIntegerBatch))),
          kernels::kWarpSize);
    }
    batch = run > 2 ? kIntegerBatch : 1;
    chunks_per_run = ceil_div(run, lanes * batch);
  }

  int64_t chunks() const {
    return terms.empty() ? 1 : total_extent(terms) / terms[0].extent * chunks_per_run;
  }
};

kernels::StoredType stored_type(const TensorInfo& tensor, bool is_logical) {
  const DataTypeTraits& traits = traits_of(tensor.type);
  if (!traits.is_integer) {
    return {Encoding::Floating, element_type(tensor.type), traits.bytes, tensor.conjugate()};
  }
  const Encoding of_numbers = traits.is_signed ? Encoding::Signed : Encoding::Unsigned;
  return {is_logical || tensor.type == DataType::Bool ? Encoding::Truth : of_numbers,
          ElementType::F32, traits.bytes, 0};
}

Launch launch_for(const Problem& problem, const Sharing& sharing, int64_t parts,
                  const DeviceModel& device) {
  kernels::IntegerLayout layout{};
  ModeWriter writer(problem, kA, layout.modes);
  layout.output = writer.append(sharing.outputs);
  layout.outputs = make_divisor(problem.output_count());
  layout.parts = parts;
  writer.append_runs(sharing.terms, layout.run, layout.runs);
  layout.chunks_per_run = make_divisor(sharing.chunks_per_run);
  layout.chunks_per_part = ceil_div(sharing.chunks(), parts);
  for (const Tensor tensor : kTensors) {
    layout.types[tensor] = stored_type(problem.tensors[tensor], problem.type(kD) == DataType::Bool);
  }
  layout.lane_bits = std::countr_zero<std::uint64_t>(sharing.lanes);
  layout.is_batched = sharing.batch > 1;
  layout.fills = problem.formula.kind == Kind::Map;
  const int64_t items = problem.output_count() * parts;
  layout.wide = writer.wide() || items >= kNarrowLimit;
  const DataType sum = sum_type_of(problem);
  const int64_t blocks =
      std::min(ceil_div(items, kIntegerThreads / sharing.lanes), int64_t{device.sm_count} * 128);
  return {.kernel = spec_of(is_integer(sum) ? kernels::kWrappingSum : element_type(sum)),
          .blocks = static_cast<unsigned>(blocks),
          .threads = kIntegerThreads,
          .shared_bytes = 0,
          .layout = words_of(layout)};
}

// Its A is the workspace, in which the parts follow each other, each in the order of `outputs`.
Problem sum_of_parts(const Problem& problem, Modes outputs, int64_t parts) {
  int64_t stride = 1;
  for (Mode& mode : outputs) {
    mode.stride[kA] = std::exchange(stride, stride * mode.extent);
    mode.stride[kB] = 0;
  }
  outputs.push_back({parts, {stride, 0, 0, 0}});
  return {{Kind::Reduction},
          {{{true, sum_type_of(problem)}, {}, problem.tensors[kC], problem.tensors[kD]}},
          outputs};
}

}  // namespace

KernelSpec spec_of(ElementType sum) {
  return {"kernels/integer/entry.cuh", "INTEGER", {{"sum", sum}}};
}

DataType sum_type_of(const Problem& problem) {
  return is_integer(problem.type(kD)) ? DataType::U64 : problem.compute_type();
}

int64_t parts_for(const Problem& problem, const DeviceModel& device, std::size_t workspace_limit) {
  const Sharing sharing(problem);
  const int64_t outputs = problem.output_count();
  const auto fitting =
      static_cast<int64_t>(workspace_limit / element_bytes(sum_type_of(problem))) / outputs;
  return std::max<int64_t>(std::min({kThreadsPerSm * device.sm_count / sharing.lanes / outputs,
                                     sharing.chunks() / kLeastChunksPerPart, fitting}),
                           1);
}

std::vector<Launch> launches_for(const Problem& problem, int64_t parts, const DeviceModel& device) {
  const Sharing sharing(problem);
  Launch first = launch_for(problem, sharing, parts, device);
  if (parts == 1) {
    return {std::move(first)};
  }
  first.addresses = {Address::A, Address::B, Address::None, Address::Scratch};
  first.serves = kCallsWithInputs;
  const Problem finish = sum_of_parts(problem, sharing.outputs, parts);
  Launch second = launch_for(finish, Sharing(finish), 1, device);
  second.addresses = {Address::Scratch, Address::None, Address::C, Address::D};
  return {std::move(first), std::move(second)};
}

}  // namespace einloom::detail::integer
