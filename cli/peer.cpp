#include "peer.hpp"

#include <cutensor.h>
#include <dlfcn.h>

#include <array>

#define EINLOOM_PEER_FUNCTION(name) decltype(&::name) name = find<decltype(&::name)>(#name)

namespace einloom::cli {

// The library stays loaded, as plans may be destroyed at exit.
struct Peer::Functions {
  std::string path;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);

  template <class Pointer>
  Pointer find(const char* name) const {
    void* const symbol = library == nullptr ? nullptr : dlsym(library, name);
    if (symbol == nullptr) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): per thread in glibc
      throw Error(Status::InvalidValue, "cannot use " + path + " as cuTENSOR: " + dlerror());
    }
    return reinterpret_cast<Pointer>(symbol);
  }

  EINLOOM_PEER_FUNCTION(cutensorCreate);
  EINLOOM_PEER_FUNCTION(cutensorCreateTensorDescriptor);
  EINLOOM_PEER_FUNCTION(cutensorCreateContraction);
  EINLOOM_PEER_FUNCTION(cutensorCreateReduction);
  EINLOOM_PEER_FUNCTION(cutensorCreatePermutation);
  EINLOOM_PEER_FUNCTION(cutensorCreatePlanPreference);
  EINLOOM_PEER_FUNCTION(cutensorEstimateWorkspaceSize);
  EINLOOM_PEER_FUNCTION(cutensorCreatePlan);
  EINLOOM_PEER_FUNCTION(cutensorContract);
  EINLOOM_PEER_FUNCTION(cutensorReduce);
  EINLOOM_PEER_FUNCTION(cutensorPermute);
  EINLOOM_PEER_FUNCTION(cutensorDestroyPlan);
  EINLOOM_PEER_FUNCTION(cutensorDestroyPlanPreference);
  EINLOOM_PEER_FUNCTION(cutensorDestroyOperationDescriptor);
  EINLOOM_PEER_FUNCTION(cutensorDestroyTensorDescriptor);
  EINLOOM_PEER_FUNCTION(cutensorGetErrorString);
  cutensorHandle_t handle = nullptr;

  void check(cutensorStatus_t status) const {
    if (status != CUTENSOR_STATUS_SUCCESS) {
      const bool is_refusal =
          status == CUTENSOR_STATUS_NOT_SUPPORTED || status == CUTENSOR_STATUS_INVALID_VALUE;
      throw Error(is_refusal ? Status::NotSupported : Status::CudaError,
                  path + " failed with " + cutensorGetErrorString(status));
    }
  }

  // Calls create(handle, &object, arguments...).
  template <class Object, class Create, class... Arguments>
  std::shared_ptr<Object> make(cutensorStatus_t (*destroy)(Object*), Create create,
                               Arguments... arguments) const {
    Object* object = nullptr;
    check(create(handle, &object, arguments...));
    return {object, destroy};
  }
};

Peer::Peer(const std::string& path, const Context& context, DataType type, bool jit)
    : context_(context), type_(type), jit_(jit) {
  if (context.backend() != Context().backend()) {
    throw Error(Status::InvalidValue,
                "--against does not go with --device cpu where there is a GPU");
  }
  const auto functions = std::make_shared<Functions>(Functions{path});
  functions->check(functions->cutensorCreate(&functions->handle));
  functions_ = functions;
}

std::optional<Work> Peer::plan(const Case& entry) const try {
  constexpr std::uint32_t kAlignment = 256;
  const Functions& with = *functions_;
  const bool is_double = type_ == DataType::F64 || type_ == DataType::C128;
  const auto compute = *with.find<const cutensorComputeDescriptor_t*>(
      is_double ? "CUTENSOR_COMPUTE_DESC_64F" : "CUTENSOR_COMPUTE_DESC_32F");
  const auto describe = [&](const TensorDescriptor& tensor) {
    return with.make(with.cutensorDestroyTensorDescriptor, with.cutensorCreateTensorDescriptor,
                     static_cast<std::uint32_t>(tensor.rank()), tensor.extents().data(),
                     tensor.strides().data(), static_cast<cudaDataType_t>(type_),
                     context_.backend() == Backend::Cuda ? kAlignment : 64);
  };
  const auto a = describe(entry.inputs(type_).front());
  const auto b = describe(entry.inputs(type_).back());
  const auto d = describe(entry.output(type_));
  const std::int32_t* const of_a = entry.expression.inputs().front().data();
  const std::int32_t* const of_b = entry.expression.inputs().back().data();
  const std::int32_t* const of_d = entry.expression.output().data();
  const bool contracts = !entry.is_unary();
  const bool permutes =
      !contracts && entry.expression.inputs()[0].size() == entry.expression.output().size();
  constexpr cutensorOperator_t kPlain = CUTENSOR_OP_IDENTITY;
  const auto destroy = with.cutensorDestroyOperationDescriptor;
  const auto operation =
      contracts ? with.make(destroy, with.cutensorCreateContraction, a.get(), of_a, kPlain, b.get(),
                            of_b, kPlain, d.get(), of_d, kPlain, d.get(), of_d, compute)
      : permutes ? with.make(destroy, with.cutensorCreatePermutation, a.get(), of_a, kPlain,
                             d.get(), of_d, compute)
                 : with.make(destroy, with.cutensorCreateReduction, a.get(), of_a, kPlain, d.get(),
                             of_d, kPlain, d.get(), of_d, CUTENSOR_OP_ADD, compute);
  const auto preference = with.make(
      with.cutensorDestroyPlanPreference, with.cutensorCreatePlanPreference, CUTENSOR_ALGO_DEFAULT,
      jit_ && contracts ? CUTENSOR_JIT_MODE_DEFAULT : CUTENSOR_JIT_MODE_NONE);
  std::uint64_t bytes = 0;
  with.check(with.cutensorEstimateWorkspaceSize(with.handle, operation.get(), preference.get(),
                                                CUTENSOR_WORKSPACE_DEFAULT, &bytes));
  const auto plan = with.make(with.cutensorDestroyPlan, with.cutensorCreatePlan, operation.get(),
                              preference.get(), bytes);
  const auto scratch = std::make_shared<Buffer>(context_, bytes);

  return [=, all = functions_](const void* left, const void* right, void* result) {
    // Each serves as a real and as a complex number.
    static constexpr std::array<double, 2> kDoubleOne{1};
    static constexpr std::array<float, 2> kFloatOne{1};
    static constexpr std::array<double, 2> kZero{};
    const void* const one = is_double ? static_cast<const void*>(&kDoubleOne) : &kFloatOne;
    all->check(contracts ? all->cutensorContract(all->handle, plan.get(), one, left, right, &kZero,
                                                 result, result, scratch->data(), bytes, nullptr)
               : permutes
                   ? all->cutensorPermute(all->handle, plan.get(), one, left, result, nullptr)
                   : all->cutensorReduce(all->handle, plan.get(), one, left, &kZero, result, result,
                                         scratch->data(), bytes, nullptr));
  };
} catch (const Error& error) {
  if (error.status() != Status::NotSupported) {
    throw;
  }
  return std::nullopt;
}

}  // namespace einloom::cli
