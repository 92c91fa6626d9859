#include "problem/task.hpp"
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

void check_workspace(const Task& task, const Call& call, std::size_t required) {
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
      refuse_overlap(overlap_with_range(call.pointers[tensor], task.tensors[tensor].footprint,
                                        workspace.data, static_cast<int64_t>(required)),
                     "the workspace", tensor);
    }
  }
}

void check_pointer(const Task& task, const Call& call, Tensor tensor) {
  const Task::Memory& memory = task.tensors[tensor];
  const void* pointer = call.pointers[tensor];
  if (pointer == nullptr) {
    reject("the pointer to ", name_of(tensor), " is null");
  }
  if (!is_aligned(pointer, element_bytes(memory.type))) {
    reject("the pointer to ", name_of(tensor), " (", pointer, ") is not aligned to its ",
           element_bytes(memory.type), "-byte elements");
  }
  if (tensor != kD && !(memory.may_be_d && pointer == call.pointers[kD])) {
    refuse_overlap(
        overlap(call.pointers[kD], task.tensors[kD].footprint, pointer, memory.footprint),
        "the output D", tensor,
        tensor == kC || !sums(task.form)
            ? "; to update in place, give both one pointer, type and layout"
            : "");
  }
}

}  // namespace

Call checked_call(const Task& task, Call given, std::size_t required_workspace) {
  for (const Scalar factor : {given.alpha, given.b_factor, given.beta}) {
    if (!is_complex(task.tensors[kD].type) && factor.imag() != 0) {
      reject("the factor ", factor, " must be real, as D has type ", task.tensors[kD].type);
    }
    if (is_integer(task.tensors[kD].type) && !is_whole(factor)) {
      reject("the factor ", factor, " must be a whole number of at most 2^53, as D has type ",
             task.tensors[kD].type);
    }
  }
  if (task.form == Form::Contraction || task.form == Form::Group) {
    given.alpha = task.reads_factors ? given.alpha : 0;
    given.b_factor = given.alpha;
  }
  const PerTensor<bool> used = {task.reads_factors && given.alpha != 0.0, given.b_factor != 0.0,
                                given.beta != 0.0, true};
  for (const Tensor tensor : kTensors) {
    if (used[tensor]) {
      check_pointer(task, given, tensor);
    } else {
      given.pointers[tensor] = nullptr;
    }
  }
  if (required_workspace != 0) {
    check_workspace(task, given, required_workspace);
  }
  return given;
}

}  // namespace einloom::detail
