#include "unsupported.hpp"

namespace einloom::compat {
int unsupported(const char* function) noexcept;
}
using einloom::compat::unsupported;

// NVIDIA's library exports these, but its headers do not have them.
EINLOOM_UNSUPPORTED(cutensorCreateComputeDescriptor)
EINLOOM_UNSUPPORTED(cutensorDestroyComputeDescriptor)
EINLOOM_UNSUPPORTED(cutensorComputeDescriptorGetAttribute)
EINLOOM_UNSUPPORTED(cutensorComputeDescriptorSetAttribute)
EINLOOM_UNSUPPORTED(cutensorTensorDescriptorSetAttribute)
EINLOOM_UNSUPPORTED(cutensorOperationEstimateRuntime)
EINLOOM_UNSUPPORTED(cutensorOperationNumAlgos)
EINLOOM_UNSUPPORTED(cutensorCreateExtraction)
EINLOOM_UNSUPPORTED(cutensorCreateInsertion)
EINLOOM_UNSUPPORTED(cutensorExtract)
EINLOOM_UNSUPPORTED(cutensorInsert)
