#include "cpu/blockwise.hpp"

#include <omp.h>

#include <mutex>

#include "support/fail.hpp"
#include "support/interruption.hpp"

namespace einloom::detail::cpu {
namespace {

using Extents = std::vector<int64_t>;

// Of one core.
constexpr double kBytesPerSecond = 6e9;
constexpr double kCachedBytesPerSecond = 30e9;
constexpr double kProductBytesPerSecond = 120e9;
constexpr double kCachedBytes = 2 << 20;
constexpr double kSecondsPerCall = 3e-6;
constexpr double kSecondsPerRun = 12e-9;
// Fresh memory is read, and cleared by the system, before it is written.
constexpr double kWritingOverReading = 2;

// A cut sum has up to this many parts, whatever the threads, if the result has fewer boxes.
constexpr int64_t kLeastJobs = 32;

double product_seconds(DataType type, double terms) {
  return terms * element_bytes(type) * (is_complex(type) ? 2 : 1) / kProductBytesPerSecond;
}

double bytes_in(const Group& group, const Extents& block, int value) {
  double bytes = element_bytes(group.type);
  for (const Group::Leg& leg : group.values[value].legs) {
    bytes *= static_cast<double>(block[leg.mode]);
  }
  return bytes;
}

Group::ModeSet modes_of_step(const Group& group, std::size_t step) {
  return group.values[group.steps[step][0]].modes | group.values[group.steps[step][1]].modes;
}

bool cuts_a_sum(const Group& group, const Extents& block) {
  for (std::size_t mode = 0; mode < block.size(); ++mode) {
    if (block[mode] < group.extents[mode] && !group.values.back().modes[mode]) {
      return true;
    }
  }
  return false;
}

// Of the two largest values in the scratch, which is about what is alive at a time.
double live_bytes(const Group& group, const Extents& block) {
  std::array<double, 2> largest = {};
  for (int value = group.inputs(); value < group.result() + (cuts_a_sum(group, block) ? 1 : 0);
       ++value) {
    largest[1] = std::max(largest[1], bytes_in(group, block, value));
    std::ranges::sort(largest, std::greater());
  }
  return largest[0] + largest[1];
}

double seconds_with(const Group& group, const Extents& block) {
  double blocks = 1;
  for (std::size_t mode = 0; mode < block.size(); ++mode) {
    blocks *= static_cast<double>(ceil_div(group.extents[mode], block[mode]));
  }
  double seconds = 0;
  for (std::size_t step = 0; step < group.steps.size(); ++step) {
    const Group::ModeSet modes = modes_of_step(group, step);
    double terms = blocks;
    for (std::size_t mode = 0; mode < block.size(); ++mode) {
      terms *= modes[mode] ? static_cast<double>(block[mode]) : 1;
    }
    seconds += blocks * kSecondsPerCall + product_seconds(group.type, terms);
  }
  for (int value = 0; value <= group.result(); ++value) {
    const double bytes = bytes_in(group, block, value);
    const bool is_result = value == group.result();
    if (value >= group.inputs() && (!is_result || cuts_a_sum(group, block))) {
      seconds += blocks * 2 * bytes / kCachedBytesPerSecond;
      if (!is_result) {
        continue;
      }
    }
    const double whole = bytes_in(group, group.extents, value);
    const bool is_cached = whole <= kCachedBytes;
    const double moved = is_result ? kWritingOverReading * whole : blocks * bytes;
    int64_t run = 1;
    for (const auto& [mode, stride] : group.values[value].legs) {
      run *= stride == run ? block[mode] : 1;
    }
    seconds += is_cached ? moved / kCachedBytesPerSecond
                         : moved / kBytesPerSecond +
                               kSecondsPerRun * moved /
                                   static_cast<double>(run * element_bytes(group.type));
  }
  return seconds;
}

// About half. Only one mode may end in a shorter block.
std::optional<int64_t> smaller_size(const Group& group, const Extents& block, int mode) {
  const int64_t extent = group.extents[mode];
  const int64_t half = ceil_div(block[mode], 2);
  bool may_be_ragged = true;
  for (int other = 0; other < std::ssize(block); ++other) {
    may_be_ragged = may_be_ragged && (other == mode || group.extents[other] % block[other] == 0);
  }
  if (block[mode] == 1 || may_be_ragged) {
    return block[mode] == 1 ? std::nullopt : std::optional(half > 16 ? round_up(half, 8) : half);
  }
  constexpr int64_t kMostTriedSize = 4096;
  int64_t size = std::min(half, kMostTriedSize);
  while (extent % size != 0) {
    --size;
  }
  return size;
}

// Shrinks the block along the mode that costs least for the room that it frees.
std::optional<Extents> block_for(const Group& group) {
  const Group::ModeSet cuttable =
      group.values.back().modes | modes_of_step(group, group.steps.size() - 1);
  Extents block = group.extents;
  for (double bytes = live_bytes(group, block); bytes > kBlockBytes;
       bytes = live_bytes(group, block)) {
    const double seconds = seconds_with(group, block);
    std::optional<Extents> best;
    double least = 0;
    for (int mode = 0; mode < std::ssize(block); ++mode) {
      const std::optional<int64_t> size =
          cuttable[mode] ? smaller_size(group, block, mode) : std::nullopt;
      Extents smaller = block;
      smaller[mode] = size.value_or(block[mode]);
      if (const double freed = bytes - live_bytes(group, smaller); freed > 0) {
        const double price = (seconds_with(group, smaller) - 0.999 * seconds) / freed;
        if (!best || price < least) {
          best = std::move(smaller);
          least = price;
        }
      }
    }
    if (!best) {
      return std::nullopt;
    }
    block = std::move(*best);
  }
  return block;
}

// An intermediate keeps the order of its larger operand, within what the other one adds.
Group::Value packed_value(const Group& group, const Extents& block, int value) {
  Group::Value packed = group.values[value];
  if (value != group.result()) {
    const auto [a, b] = group.steps[value - group.inputs()];
    const int larger = bytes_in(group, block, a) >= bytes_in(group, block, b) ? a : b;
    const Group::Value leader =
        larger < group.inputs() ? group.values[larger] : packed_value(group, block, larger);
    sort_few(packed.legs, [&](const Group::Leg& leg) {
      return std::ranges::find(leader.legs, leg.mode, &Group::Leg::mode);
    });
  }
  int64_t stride = 1;
  for (Group::Leg& leg : packed.legs) {
    leg.stride = std::exchange(stride, stride * block[leg.mode]);
  }
  return packed;
}

}  // namespace

double seconds_of_step(DataType type, double terms, double read_bytes, double written_bytes) {
  const auto seconds = [](double bytes) {
    return bytes / (bytes <= kCachedBytes ? kCachedBytesPerSecond : kBytesPerSecond);
  };
  return product_seconds(type, terms) + seconds(read_bytes) +
         kWritingOverReading * seconds(written_bytes);
}

std::optional<double> forecast(const Group& group) {
  const std::optional<Extents> block = block_for(group);
  return block ? std::optional(seconds_with(group, *block)) : std::nullopt;
}

Blockwise::Blockwise(const Group& group) : group_(group), block_(block_for(group).value()) {
  Extents last = block_;
  for (const int value : {group.result(), group.steps.back()[0], group.steps.back()[1]}) {
    for (const Group::Leg& leg : group.values[value].legs) {
      const bool is_summed = !group.values.back().modes[leg.mode];
      std::vector<Cut>& cuts = is_summed ? summed_cuts_ : result_cuts_;
      const int64_t count = ceil_div(group.extents[leg.mode], block_[leg.mode]);
      if (count > 1 && std::ranges::find(cuts, leg.mode, &Cut::mode) == cuts.end()) {
        cuts.push_back({leg.mode, count});
        (is_summed ? chunks_ : boxes_) *= count;
        last[leg.mode] = group.extents[leg.mode] - (count - 1) * block_[leg.mode];
      }
    }
  }
  // A value takes the place of one that has been read, so that few places are in use.
  int64_t slot_bytes = 0;
  for (int value = group.inputs(); value <= group.result(); ++value) {
    const auto bytes =
        static_cast<int64_t>(lies_in_scratch(value) ? bytes_in(group, block_, value) : 0);
    slot_bytes = std::max(slot_bytes, round_up(bytes, 64));
  }
  places_.resize(group.values.size());
  std::vector<int64_t> free;
  for (int value = group.inputs(); value <= group.result() && lies_in_scratch(value); ++value) {
    if (free.empty() || value == group.result()) {
      free.push_back(std::exchange(scratch_bytes_, scratch_bytes_ + slot_bytes));
    }
    places_[value] = free.back();
    free.pop_back();
    for (const int operand : group.steps[value - group.inputs()]) {
      if (lies_in_scratch(operand)) {
        free.push_back(places_[operand]);
      }
    }
  }
  plan_passes(block_, whole_);
  if (last != block_) {
    plan_passes(last, short_);
  }
}

bool Blockwise::lies_in_scratch(int value) const {
  return value >= group_.inputs() && (value != group_.result() || chunks_ > 1);
}

void Blockwise::plan_passes(const Extents& extents, Passes& passes) const {
  const auto add = [&](Formula formula, const PerTensor<std::optional<Group::Value>>& values) {
    PerTensor<TensorInfo> tensors;
    Modes modes;
    for (int mode = 0; mode < std::ssize(extents); ++mode) {
      Mode own{extents[mode], {}};
      bool is_used = false;
      for (const Tensor tensor : kTensors) {
        if (const auto& value = values[tensor]) {
          tensors[tensor] = {true, group_.type,
                             value->conjugate ? Operator::Conjugate : Operator::Identity};
          own.stride[tensor] = value->stride(mode);
          is_used = is_used || value->modes[mode];
        }
      }
      if (is_used) {
        modes.push_back(own);
      }
    }
    Task& task = passes.tasks.emplace_back();
    task.pieces.push_back({Problem(formula, tensors, modes), {}});
    passes.programs.emplace_back(task);
  };
  const auto laid_out = [&](int value) {
    return lies_in_scratch(value) ? packed_value(group_, block_, value) : group_.values[value];
  };
  for (int made = group_.inputs(); made <= group_.result(); ++made) {
    const auto [a, b] = group_.steps[made - group_.inputs()];
    add({Kind::Contraction}, {laid_out(a), laid_out(b), laid_out(made), laid_out(made)});
  }
  if (chunks_ > 1) {
    add({Kind::Map},
        {laid_out(group_.result()), std::nullopt, group_.values.back(), group_.values.back()});
  }
}

Blockwise::Corner Blockwise::corner_of(int64_t box, int64_t chunk) const {
  Corner corner{};
  const int64_t bytes = element_bytes(group_.type);
  for (int value = 0; value <= group_.result(); ++value) {
    corner.offsets[value] = group_.values[value].origin * bytes;
  }
  for (auto [cuts, index] : {std::pair(&result_cuts_, box), std::pair(&summed_cuts_, chunk)}) {
    for (const auto [mode, count] : *cuts) {
      const int64_t start = index % count * block_[mode];
      index /= count;
      corner.is_short = corner.is_short || start + block_[mode] > group_.extents[mode];
      for (int value = 0; value <= group_.result(); ++value) {
        corner.offsets[value] += start * group_.values[value].stride(mode) * bytes;
      }
    }
  }
  return corner;
}

void Blockwise::run_steps(const Call& call, const Corner& corner, bool adds,
                          std::byte* scratch) const {
  const auto address = [&](int value) -> const void* {
    if (lies_in_scratch(value)) {
      return scratch + places_[value];
    }
    const void* start = value == group_.result() ? call.pointers[kD]
                        : value < 2              ? call.pointers[value]
                                                 : call.more_inputs[value - 2];
    return static_cast<const std::byte*>(start) + corner.offsets[value];
  };
  for (std::size_t step = 0; step < steps(); ++step) {
    const int made = group_.inputs() + static_cast<int>(step);
    const bool writes_output = !lies_in_scratch(made);
    const Scalar alpha = writes_output ? call.alpha : 1;
    const Scalar beta = writes_output ? call.beta : (adds && made == group_.result() ? 1 : 0);
    const auto [a, b] = group_.steps[step];
    (corner.is_short ? short_ : whole_)
        .programs[step]
        .run({alpha,
              alpha,
              beta,
              {address(a), address(b), beta != 0.0 ? address(made) : nullptr, address(made)},
              {},
              nullptr});
  }
}

void Blockwise::add_to_output(const Call& call, const Corner& corner, bool is_first,
                              std::byte* scratch) const {
  const void* output =
      static_cast<const std::byte*>(call.pointers[kD]) + corner.offsets[group_.result()];
  const Scalar beta = is_first ? call.beta : 1;
  (corner.is_short ? short_ : whole_)
      .programs.back()
      .run({call.alpha,
            0,
            beta,
            {scratch + places_.back(), nullptr, beta != 0.0 ? output : nullptr, output},
            {},
            nullptr});
}

void Blockwise::run(const Call& call) const {
  const int64_t parts = std::min(chunks_, ceil_div(kLeastJobs, boxes_));
  Interruption interruption;
  std::exception_ptr failure;
  std::atomic<bool> has_failed = false;
  const auto unless_stopped = [&](const auto& work) {
    if (!has_failed && !interruption.is_requested()) {
      try {
        const Watch unwatched(nullptr);
        work();
      } catch (...) {
        if (!has_failed.exchange(true)) {
          failure = std::current_exception();
        }
      }
    }
  };
#pragma omp parallel
  {
    omp_set_num_threads(1);  // for the steps of this thread's blocks
    std::unique_ptr<std::byte[]> memory;
    std::byte* scratch = nullptr;
    const auto sum_part = [&](int64_t job) {
      const int64_t first = chunks_ * (job % parts) / parts;
      for (int64_t chunk = first; chunk < chunks_ * (job % parts + 1) / parts; ++chunk) {
        unless_stopped([&] {
          if (scratch == nullptr) {
            memory.reset(new std::byte[scratch_bytes_ + 64]);
            scratch = memory.get() + -reinterpret_cast<std::uintptr_t>(memory.get()) % 64;
          }
          run_steps(call, corner_of(job / parts, chunk), chunk != first, scratch);
        });
      }
    };
    const auto add_part = [&](int64_t job) {
      unless_stopped(
          [&] { add_to_output(call, corner_of(job / parts, 0), job % parts == 0, scratch); });
    };
    // NOLINTNEXTLINE(bugprone-branch-clone): it does not look into OpenMP's loops
    if (chunks_ == 1) {
#pragma omp for schedule(guided) nowait
      for (int64_t job = 0; job < boxes_; ++job) {
        sum_part(job);
      }
    } else {
#pragma omp for schedule(dynamic) ordered nowait
      for (int64_t job = 0; job < boxes_ * parts; ++job) {
        sum_part(job);
#pragma omp ordered
        add_part(job);
      }
    }
    interruption.leave(omp_get_num_threads());
  }
  interruption.rethrow();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

std::string Blockwise::kernel() const {
  return concat("cpu fused blocks=", boxes_, chunks_ > 1 ? concat('x', chunks_, 'k') : "");
}

}  // namespace einloom::detail::cpu
