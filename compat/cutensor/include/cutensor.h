/* einloom's C interface. It has the functions of cuTENSOR 2, so that programs for that library run
 * on it, but it is an independent implementation. docs/cutensor.md has the details.
 *
 * An operand is a tensor descriptor, a label for each mode, and an operator on its elements. The
 * factors alpha, beta and gamma lie on the host, and have the operation's SCALAR_TYPE. A tensor
 * whose factor is 0 is not read. Objects may be destroyed in any order. */
#pragma once

#include <cutensor/types.h>
#include <stdio.h>

#define CUTENSOR_MAJOR 2
#define CUTENSOR_MINOR 9
#define CUTENSOR_PATCH 0
#define CUTENSOR_VERSION (10000 * CUTENSOR_MAJOR + 100 * CUTENSOR_MINOR + CUTENSOR_PATCH)

#define EINLOOM_OUTPUT(name) cutensorTensorDescriptor_t name, const int32_t *name##_labels
#define EINLOOM_INPUT(name) EINLOOM_OUTPUT(name), cutensorOperator_t name##_operator

#ifdef __cplusplus
extern "C" {
#endif

/* For the GPU that is current, or on a machine with none for the CPU. */
cutensorStatus_t cutensorCreate(cutensorHandle_t* handle);
cutensorStatus_t cutensorDestroy(cutensorHandle_t handle);

cutensorStatus_t cutensorHandleResizePlanCache(cutensorHandle_t handle, uint32_t entries);
cutensorStatus_t cutensorHandleWritePlanCacheToFile(cutensorHandle_t handle, const char* path);
cutensorStatus_t cutensorHandleReadPlanCacheFromFile(cutensorHandle_t handle, const char* path,
                                                     uint32_t* entries);
cutensorStatus_t cutensorWriteKernelCacheToFile(cutensorHandle_t handle, const char* path);
cutensorStatus_t cutensorReadKernelCacheFromFile(cutensorHandle_t handle, const char* path);

/* Strides count elements. Null strides mean packed, with the first mode fastest. */
cutensorStatus_t cutensorCreateTensorDescriptor(cutensorHandle_t handle,
                                                cutensorTensorDescriptor_t* tensor, uint32_t rank,
                                                const int64_t* extents, const int64_t* strides,
                                                cudaDataType_t type, uint32_t alignment);
cutensorStatus_t cutensorDestroyTensorDescriptor(cutensorTensorDescriptor_t tensor);

/* D = alpha A B + beta C */
cutensorStatus_t cutensorCreateContraction(cutensorHandle_t handle,
                                           cutensorOperationDescriptor_t* operation,
                                           EINLOOM_INPUT(a), EINLOOM_INPUT(b), EINLOOM_INPUT(c),
                                           EINLOOM_OUTPUT(d), cutensorComputeDescriptor_t compute);
cutensorStatus_t cutensorContract(cutensorHandle_t handle, cutensorPlan_t plan, const void* alpha,
                                  const void* a, const void* b, const void* beta, const void* c,
                                  void* d, void* workspace, uint64_t workspace_bytes,
                                  cudaStream_t stream);

/* E = alpha A B C + beta D */
cutensorStatus_t cutensorCreateContractionTrinary(cutensorHandle_t handle,
                                                  cutensorOperationDescriptor_t* operation,
                                                  EINLOOM_INPUT(a), EINLOOM_INPUT(b),
                                                  EINLOOM_INPUT(c), EINLOOM_INPUT(d),
                                                  EINLOOM_OUTPUT(e),
                                                  cutensorComputeDescriptor_t compute);
cutensorStatus_t cutensorContractTrinary(cutensorHandle_t handle, cutensorPlan_t plan,
                                         const void* alpha, const void* a, const void* b,
                                         const void* c, const void* beta, const void* d, void* e,
                                         void* workspace, uint64_t workspace_bytes,
                                         cudaStream_t stream);

/* D = alpha reduce(A) + beta C */
cutensorStatus_t cutensorCreateReduction(cutensorHandle_t handle,
                                         cutensorOperationDescriptor_t* operation, EINLOOM_INPUT(a),
                                         EINLOOM_INPUT(c), EINLOOM_OUTPUT(d),
                                         cutensorOperator_t reduce,
                                         cutensorComputeDescriptor_t compute);
cutensorStatus_t cutensorReduce(cutensorHandle_t handle, cutensorPlan_t plan, const void* alpha,
                                const void* a, const void* beta, const void* c, void* d,
                                void* workspace, uint64_t workspace_bytes, cudaStream_t stream);

/* B = alpha A. B's extents do not include the padding. */
cutensorStatus_t cutensorCreatePermutation(cutensorHandle_t handle,
                                           cutensorOperationDescriptor_t* operation,
                                           EINLOOM_INPUT(a), EINLOOM_OUTPUT(b),
                                           cutensorComputeDescriptor_t compute);
cutensorStatus_t cutensorPermute(cutensorHandle_t handle, cutensorPlan_t plan, const void* alpha,
                                 const void* a, void* b, cudaStream_t stream);

/* D = with_c(alpha A, gamma C) */
cutensorStatus_t cutensorCreateElementwiseBinary(cutensorHandle_t handle,
                                                 cutensorOperationDescriptor_t* operation,
                                                 EINLOOM_INPUT(a), EINLOOM_INPUT(c),
                                                 EINLOOM_OUTPUT(d), cutensorOperator_t with_c,
                                                 cutensorComputeDescriptor_t compute);
cutensorStatus_t cutensorElementwiseBinaryExecute(cutensorHandle_t handle, cutensorPlan_t plan,
                                                  const void* alpha, const void* a,
                                                  const void* gamma, const void* c, void* d,
                                                  cudaStream_t stream);

/* D = with_c(with_b(alpha A, beta B), gamma C) */
cutensorStatus_t cutensorCreateElementwiseTrinary(
    cutensorHandle_t handle, cutensorOperationDescriptor_t* operation, EINLOOM_INPUT(a),
    EINLOOM_INPUT(b), EINLOOM_INPUT(c), EINLOOM_OUTPUT(d), cutensorOperator_t with_b,
    cutensorOperator_t with_c, cutensorComputeDescriptor_t compute);
cutensorStatus_t cutensorElementwiseTrinaryExecute(cutensorHandle_t handle, cutensorPlan_t plan,
                                                   const void* alpha, const void* a,
                                                   const void* beta, const void* b,
                                                   const void* gamma, const void* c, void* d,
                                                   cudaStream_t stream);

cutensorStatus_t cutensorOperationDescriptorSetAttribute(
    cutensorHandle_t handle, cutensorOperationDescriptor_t operation,
    cutensorOperationDescriptorAttribute_t attribute, const void* value, size_t bytes);
cutensorStatus_t cutensorOperationDescriptorGetAttribute(
    cutensorHandle_t handle, cutensorOperationDescriptor_t operation,
    cutensorOperationDescriptorAttribute_t attribute, void* value, size_t bytes);
cutensorStatus_t cutensorDestroyOperationDescriptor(cutensorOperationDescriptor_t operation);

cutensorStatus_t cutensorCreatePlanPreference(cutensorHandle_t handle,
                                              cutensorPlanPreference_t* preference,
                                              cutensorAlgo_t algorithm, cutensorJitMode_t jit);
cutensorStatus_t cutensorPlanPreferenceSetAttribute(cutensorHandle_t handle,
                                                    cutensorPlanPreference_t preference,
                                                    cutensorPlanPreferenceAttribute_t attribute,
                                                    const void* value, size_t bytes);
cutensorStatus_t cutensorPlanPreferenceGetAttribute(cutensorHandle_t handle,
                                                    cutensorPlanPreference_t preference,
                                                    cutensorPlanPreferenceAttribute_t attribute,
                                                    void* value, size_t bytes);
cutensorStatus_t cutensorDestroyPlanPreference(cutensorPlanPreference_t preference);

/* A null preference stands for the defaults. */
cutensorStatus_t cutensorEstimateWorkspaceSize(cutensorHandle_t handle,
                                               cutensorOperationDescriptor_t operation,
                                               cutensorPlanPreference_t preference,
                                               cutensorWorksizePreference_t amount,
                                               uint64_t* bytes);
cutensorStatus_t cutensorCreatePlan(cutensorHandle_t handle, cutensorPlan_t* plan,
                                    cutensorOperationDescriptor_t operation,
                                    cutensorPlanPreference_t preference, uint64_t workspace_limit);
cutensorStatus_t cutensorPlanGetAttribute(cutensorHandle_t handle, cutensorPlan_t plan,
                                          cutensorPlanAttribute_t attribute, void* value,
                                          size_t bytes);
cutensorStatus_t cutensorDestroyPlan(cutensorPlan_t plan);

/* A level from 1 to 5 includes those below it, and level n is bit n - 1 of a mask: errors, plans,
 * hints, the plans' explanations, and calls. */
cutensorStatus_t cutensorLoggerSetLevel(int32_t level);
cutensorStatus_t cutensorLoggerSetMask(int32_t mask);
cutensorStatus_t cutensorLoggerSetCallback(cutensorLoggerCallback_t callback);
cutensorStatus_t cutensorLoggerSetFile(FILE* file);
cutensorStatus_t cutensorLoggerOpenFile(const char* path);
cutensorStatus_t cutensorLoggerForceDisable(void);

const char* cutensorGetErrorString(cutensorStatus_t status);
size_t cutensorGetVersion(void);
size_t cutensorGetCudartVersion(void);

/* Block-sparse tensors. Extents are given mode after mode, and coordinates and strides block after
 * block. Null strides mean column-major blocks. */
cutensorStatus_t cutensorCreateBlockSparseTensorDescriptor(
    cutensorHandle_t handle, cutensorBlockSparseTensorDescriptor_t* tensor, uint32_t rank,
    uint64_t block_count, const uint32_t* section_counts, const int64_t* extents,
    const int32_t* coordinates, const int64_t* strides, cudaDataType_t type);
cutensorStatus_t cutensorDestroyBlockSparseTensorDescriptor(
    cutensorBlockSparseTensorDescriptor_t tensor);

#define EINLOOM_SPARSE_OUTPUT(name) \
  cutensorBlockSparseTensorDescriptor_t name, const int32_t *name##_labels
#define EINLOOM_SPARSE_INPUT(name) EINLOOM_SPARSE_OUTPUT(name), cutensorOperator_t name##_operator

cutensorStatus_t cutensorCreateBlockSparseContraction(
    cutensorHandle_t handle, cutensorOperationDescriptor_t* operation, EINLOOM_SPARSE_INPUT(a),
    EINLOOM_SPARSE_INPUT(b), EINLOOM_SPARSE_INPUT(c), EINLOOM_SPARSE_OUTPUT(d),
    cutensorComputeDescriptor_t compute);

/* Each tensor is an array on the host, with a pointer for each block. */
cutensorStatus_t cutensorBlockSparseContract(cutensorHandle_t handle, cutensorPlan_t plan,
                                             const void* alpha, const void* const* a,
                                             const void* const* b, const void* beta,
                                             const void* const* c, void* const* d, void* workspace,
                                             uint64_t workspace_bytes, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
