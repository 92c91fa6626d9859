#include "cuda/driver.hpp"

namespace einloom::detail::cuda {

const Driver& driver() {
  static const Driver instance;
  return instance;
}

void check(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) {
    return;
  }
  const char* text = nullptr;
  driver().error_text(result, &text);
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? Status::AllocFailed : Status::CudaError, "cannot ",
       action, ": ", text != nullptr ? text : "unknown error", " (CUDA error ",
       static_cast<int>(result), ')');
}

ScopedContext::ScopedContext(CUcontext context) {
  CUcontext current = nullptr;
  check(driver().current_context(&current), "read the current CUDA context");
  if (current != context) {
    check(driver().push_context(context), "enter the GPU's context");
    pushed_ = true;
  }
}

ScopedContext::~ScopedContext() {
  if (pushed_) {
    CUcontext popped = nullptr;
    driver().pop_context(&popped);
  }
}

}  // namespace einloom::detail::cuda
