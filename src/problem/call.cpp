#include "problem/call.hpp"

#include "support/fail.hpp"

namespace einloom::detail {
namespace {

constexpr std::size_t kWorkspaceAlignment = 16;

bool is_aligned(const void* pointer, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(pointer) % bytes == 0;
}

void refuse_overlap(Overlap verdict, const char* written, Tensor tensor, const char* advice = "") {
  if (verdict == Overlap::Yes) {
    reject(written, " overlaps ", name_of(tensor), advice);
  }
  if (verdict == Overlap::Unknown) {
    fail(Status::NotSupported, "the strides are too irregular to rule out that ", written,
         " overlaps ", name_of(tensor));
  }
}

void check_workspace(const Problem& problem, const Call& call, std::size_t required) {
  const Workspace& workspace = call.workspace;
  if (workspace.data == nullptr || workspace.size < required) {
    fail(Status::InsufficientWorkspace, "the plan needs ", required,
         " bytes of workspace but was given ", workspace.data == nullptr ? 0 : workspace.size);
  }
  if (!is_aligned(workspace.data, kWorkspaceAlignment)) {
    reject("the workspace is not aligned to ", kWorkspaceAlignment, " bytes");
  }
  for (const Tensor tensor : kTensors) {
    if (call.touches(tensor)) {
      refuse_overlap(overlap_with_range(call.pointers[tensor], problem.tensors[tensor].footprint,
                                        workspace.data, static_cast<int64_t>(required)),
                     "the workspace", tensor);
    }
  }
}

}  // namespace

void check_call(const Problem& problem, const Call& call, std::size_t required_workspace) {
  if (!is_complex(problem.type(kD)) && (call.alpha.imag() != 0 || call.beta.imag() != 0)) {
    reject("alpha ", call.alpha, " and beta ", call.beta, " must be real, as D has type ",
           problem.type(kD));
  }
  for (const Tensor tensor : kTensors) {
    if (!call.touches(tensor)) {
      continue;
    }
    const void* pointer = call.pointers[tensor];
    if (pointer == nullptr) {
      reject("the pointer to ", name_of(tensor), " is null");
    }
    if (!is_aligned(pointer, problem.bytes_per_element(tensor))) {
      reject("the pointer to ", name_of(tensor), " (", pointer, ") is not aligned to its ",
             problem.bytes_per_element(tensor), "-byte elements");
    }
    const bool in_place = tensor == kC && problem.c_like_d && pointer == call.pointers[kD];
    if (tensor != kD && !in_place) {
      refuse_overlap(overlap(call.pointers[kD], problem.tensors[kD].footprint, pointer,
                             problem.tensors[tensor].footprint),
                     "the output D", tensor,
                     tensor == kC ? "; to update in place, give both one pointer and layout" : "");
    }
  }
  if (required_workspace != 0) {
    check_workspace(problem, call, required_workspace);
  }
}

}  // namespace einloom::detail
