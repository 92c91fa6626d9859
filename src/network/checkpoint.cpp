#include "network/checkpoint.hpp"

#include <cstring>
#include <numeric>

#include "problem/types.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

namespace einloom::detail::network {
namespace {

constexpr std::string_view kCheckpointMagic = "einloom checkpoint 1\n";
constexpr int64_t kMostPieceBytes = 1 << 22;

// Saving takes at most this share of a run.
constexpr double kMostShareOfSaving = 0.02;

int64_t packed_bytes(const TensorDescriptor& tensor) {
  return tensor.element_count() * element_bytes(tensor.type());
}

// Pieces that are small enough to pack, in row-major order. A broadcast mode counts once.
void for_each_piece(const TensorDescriptor& tensor, char* data,
                    const std::function<void(const TensorDescriptor&, char*)>& visit) {
  if (tensor.block()) {
    fail(Status::NotSupported, "a run with a checkpoint takes no channel-blocked tensor");
  }
  std::vector<int64_t> extents = tensor.extents();
  const std::vector<int64_t>& strides = tensor.strides();
  for (std::size_t mode = 0; mode < extents.size(); ++mode) {
    extents[mode] = strides[mode] == 0 ? std::min<int64_t>(extents[mode], 1) : extents[mode];
  }
  if (const TensorDescriptor whole(tensor.type(), extents, strides);
      packed_bytes(whole) <= kMostPieceBytes) {
    if (whole.element_count() != 0) {
      visit(whole, data);
    }
    return;
  }
  const auto outer = std::ranges::find_if(extents, [](int64_t extent) { return extent > 1; });
  const int64_t rest = *outer / 2;
  const int64_t first = *outer -= rest;
  for_each_piece({tensor.type(), extents, strides}, data, visit);
  *outer = rest;
  for_each_piece({tensor.type(), extents, strides},
                 data + first * strides[outer - extents.begin()] * element_bytes(tensor.type()),
                 visit);
}

// The piece, and the same in row-major order.
std::pair<Operand, Operand> as_is_and_packed(const TensorDescriptor& piece) {
  Labels labels(piece.rank());
  std::iota(labels.begin(), labels.end(), 0);
  return {{piece, labels}, {{piece.type(), piece.extents()}, labels}};
}

std::string description_of(const NetworkState& state, const RunOptions& run) {
  std::string text = concat(version(), ' ', state.context.device_name(), ' ', run.share.index, '/',
                            run.share.count, ' ', state.options.strips_exponent);
  const auto add = [&](const auto& numbers) {
    text += ';';
    for (const auto number : numbers) {
      text += concat(' ', number);
    }
  };
  add(state.options.conjugate);
  for (int value = 0; value <= state.schedule.output(); ++value) {
    text += concat(' ', state.terminals[value].tensor.type());
    add(state.terminals[value].tensor.extents());
    add(state.terminals[value].tensor.strides());
    add(value < state.schedule.output() ? state.network.inputs[value] : state.network.output);
  }
  add(state.schedule.chunks);
  add(state.schedule.order_of_cuts);
  for (std::size_t i = 0; i < state.steps.size(); ++i) {
    add(std::array{state.schedule.steps[i].a, state.schedule.steps[i].b.value_or(-1)});
    for (const Plan& plan : state.steps[i].plans) {
      text += concat(' ', plan.algorithm(), ' ', plan.arithmetic());
    }
  }
  return text;
}

}  // namespace

Checkpoint::Checkpoint(const NetworkState& state, const RunOptions& run,
                       std::span<const void* const> inputs, void* output, void* sum, Stream stream)
    : state_(state),
      run_(run),
      output_(static_cast<char*>(output)),
      sum_(static_cast<char*>(sum)),
      stream_(stream),
      identity_(digest(description_of(state, run))) {
  const OutputFile file(run.checkpoint);
  if (file.is_stream() || !(run.checkpoint_seconds >= 0)) {
    reject("a checkpoint is a regular file, with 0 or more seconds between its versions");
  }
  file.check_access();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for_each_piece(state.terminals[i].tensor,
                   const_cast<char*>(static_cast<const char*>(inputs[i])),
                   [&](const TensorDescriptor& piece, const char* data) {
                     poll_watch();
                     identity_ = digest(identity_ + digest(download(piece, data)));
                   });
  }
  wait_at_least(0);
}

std::optional<Checkpoint::Position> Checkpoint::load() const {
  if (std::error_code ignored; !std::filesystem::exists(run_.checkpoint, ignored)) {
    return std::nullopt;
  }
  const std::string file = read_file(run_.checkpoint);
  std::string_view rest = file;
  const auto take = [&](std::size_t bytes) {
    const std::string_view taken = rest.substr(0, bytes);
    rest.remove_prefix(taken.size());
    return taken;
  };
  const auto require = [&](bool holds, const char* otherwise) {
    if (!holds) {
      reject(run_.checkpoint.string(), otherwise,
             "; name another file, or delete it to start anew");
    }
  };
  require(take(kCheckpointMagic.size()) == kCheckpointMagic, " is no checkpoint of this version");
  const std::string_view checksum = take(kDigestLength);
  require(checksum == digest(rest) && rest.size() >= kDigestLength + sizeof(Position),
          " is damaged");
  require(take(kDigestLength) == identity_,
          " is the checkpoint of a run with other inputs, options, slices, device or release");
  Position position{};
  std::memcpy(&position, take(sizeof(position)).data(), sizeof(position));
  require(position.next_portion <= state_.portions, " is damaged");
  for_each_saved_piece(position.next_portion, [&](const TensorDescriptor& piece, char* data) {
    require(std::ssize(rest) >= packed_bytes(piece), " is damaged");
    upload(take(packed_bytes(piece)).data(), piece, data);
  });
  return position;
}

void Checkpoint::save(Position position) {
  state_.context.synchronize(stream_);
  const auto start = std::chrono::steady_clock::now();
  std::string body = identity_;
  body.append(reinterpret_cast<const char*>(&position), sizeof(position));
  for_each_saved_piece(position.next_portion, [&](const TensorDescriptor& piece, const char* data) {
    body += download(piece, data);
  });
  OutputFile(run_.checkpoint).replace_with({kCheckpointMagic, digest(body), body});
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  wait_at_least(run_.checkpoint_seconds == 0 ? 0 : taken.count() / kMostShareOfSaving);
}

void Checkpoint::for_each_saved_piece(std::uint64_t next_portion, const Visit& visit) const {
  for_each_piece(state_.terminals.back().tensor, output_, visit);
  if (sum_ != nullptr && next_portion % state_.portions_per_sum != 0) {
    for_each_piece(state_.operand(state_.schedule.sum, state_.extents_in(next_portion)).tensor,
                   sum_, visit);
  }
}

std::string Checkpoint::download(const TensorDescriptor& piece, const char* data) const {
  const auto [as_is, packed] = as_is_and_packed(piece);
  const Buffer staged(state_.context, packed_bytes(piece));
  Plan(state_.context, Permutation(as_is, packed)).permute(1, data, staged.data(), stream_);
  state_.context.synchronize(stream_);
  std::string bytes(staged.size(), 0);
  staged.copy_to_host(bytes.data(), bytes.size());
  return bytes;
}

void Checkpoint::upload(const char* bytes, const TensorDescriptor& piece, char* data) const {
  const auto [as_is, packed] = as_is_and_packed(piece);
  Buffer staged(state_.context, packed_bytes(piece));
  staged.copy_from_host(bytes, staged.size());
  Plan(state_.context, Permutation(packed, as_is)).permute(1, staged.data(), data, stream_);
  state_.context.synchronize(stream_);
}

void Checkpoint::wait_at_least(double seconds) {
  constexpr double kNever = 1e9;
  const std::chrono::duration<double> wait(
      std::min(std::max(seconds, run_.checkpoint_seconds), kNever));
  due_ = std::chrono::steady_clock::now() +
         std::chrono::duration_cast<std::chrono::steady_clock::duration>(wait);
}

}  // namespace einloom::detail::network
