#include "problem/call.hpp"

namespace einloom::detail {

std::optional<Call> Binding::apply(const Call& whole) const {
  const bool reads_inputs = whole.touches(kA);
  if (!reads_inputs && (role == Role::Accumulate || role == Role::Intermediate)) {
    return std::nullopt;
  }
  Call call = whole;
  char* workspace = static_cast<char*>(whole.workspace.data);
  call.pointers[kA] = whole.pointers[source_of_a];
  for (const Tensor tensor : kTensors) {
    if (const auto& offset = workspace_offsets[tensor]; offset && (reads_inputs || tensor == kD)) {
      call.pointers[tensor] = workspace + *offset;
    }
  }
  call.workspace = {workspace + scratch_offset, whole.workspace.size - scratch_offset};
  switch (role) {
    case Role::Plain:
      break;
    case Role::Accumulate:
      call.beta = 1;
      call.pointers[kC] = call.pointers[kD];
      break;
    case Role::Fill:
      call = {fill, 0, 0, {nullptr, nullptr, nullptr, call.pointers[kD]}, {}, whole.stream};
      break;
    case Role::Intermediate:
      call.alpha = 1;
      call.beta = 0;
      call.pointers[kC] = nullptr;
      break;
  }
  return call;
}

}  // namespace einloom::detail
