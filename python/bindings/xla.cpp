// Handlers for XLA's foreign function interface. They run on XLA's threads, without the GIL.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <xla/ffi/api/ffi.h>

#include <cfenv>
#include <map>
#include <memory>
#include <mutex>

#include "bindings.hpp"

namespace einloom::python {
namespace {

namespace ffi = xla::ffi;

// By the text that describes a call whole, so that a stored program finds the right one too.
class PlansOfPrograms {
 public:
  // Takes the text, the device and the bytes of the workspace, and returns a Network.
  nb::handle planner;

  void add(std::string_view text, int device, const NetworkPlan& plan) {
    constexpr std::size_t kMostSteps = 1 << 16;
    std::map<int, ByText> dropped;
    const std::lock_guard lock(mutex_);
    if (steps_ > kMostSteps) {
      dropped.swap(by_device_);
      steps_ = 0;
    }
    if (by_device_[device].insert_or_assign(std::string(text), plan).second) {
      steps_ += plan.path().size();
    }
  }

  NetworkPlan find_or_make(std::string_view text, int device, std::size_t workspace_bytes) {
    {
      const std::lock_guard lock(mutex_);
      const ByText& known = by_device_[device];
      if (const auto found = known.find(text);
          found != known.end() && found->second.required_workspace() <= workspace_bytes) {
        return found->second;
      }
    }
    NetworkPlan plan = [&] {
      const nb::gil_scoped_acquire locked;
      return nb::cast<NetworkPlan>(planner(text, device, workspace_bytes));
    }();
    add(text, device, plan);
    return plan;
  }

 private:
  using ByText = std::map<std::string, NetworkPlan, std::less<>>;

  std::mutex mutex_;
  std::map<int, ByText> by_device_;
  std::size_t steps_ = 0;
};

// Never destroyed: XLA may still be working at exit.
PlansOfPrograms& plans_of_programs() {
  static auto* const plans = new PlansOfPrograms;
  return *plans;
}

ffi::ErrorCode error_code_for(Status status) {
  switch (status) {
    case Status::AllocFailed:
    case Status::InsufficientWorkspace:
      return ffi::ErrorCode::kResourceExhausted;
    case Status::ExecutionFailed:
      return ffi::ErrorCode::kFailedPrecondition;
    case Status::CudaError:
    case Status::InternalError:
      return ffi::ErrorCode::kInternal;
    default:
      return ffi::ErrorCode::kInvalidArgument;
  }
}

// XLA's threads flush subnormal numbers to zero, and OpenMP's would inherit that.
template <class Work>
ffi::Error with_ieee_arithmetic(Work work) {
  std::fenv_t of_xla;
  std::fegetenv(&of_xla);
  std::fesetenv(FE_DFL_ENV);
  ffi::Error outcome = ffi::Error::Success();
  try {
    work();
  } catch (const Error& error) {
    outcome = {error_code_for(error.status()), error.what()};
  } catch (const std::bad_alloc&) {
    outcome = {ffi::ErrorCode::kResourceExhausted, "out of host memory"};
  } catch (const std::exception& error) {
    outcome = ffi::Error::Internal(error.what());
  }
  std::fesetenv(&of_xla);
  return outcome;
}

using AnyResult = ffi::Result<ffi::AnyBuffer>;

ffi::Error einsum_on(Stream stream, std::int32_t device, ffi::RemainingArgs operands,
                     AnyResult result, AnyResult workspace, std::string_view call) {
  return with_ieee_arithmetic([&] {
    std::vector<const void*> inputs(operands.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = operands.get<ffi::AnyBuffer>(i)->untyped_data();
    }
    plans_of_programs()
        .find_or_make(call, device, workspace->size_bytes())
        .execute(inputs, result->untyped_data(),
                 {workspace->untyped_data(), workspace->size_bytes()}, stream);
  });
}

ffi::Error einsum_on_cpu(ffi::RemainingArgs operands, AnyResult result, AnyResult workspace,
                         std::string_view call) {
  return einsum_on(nullptr, kCpu, operands, result, workspace, call);
}

DataType factorizable_type(ffi::DataType type) {
  switch (type) {
    case ffi::F32:
      return DataType::F32;
    case ffi::F64:
      return DataType::F64;
    case ffi::C64:
      return DataType::C64;
    case ffi::C128:
      return DataType::C128;
    default:
      throw Error(Status::NotSupported, "factorizations take f32, f64, c64 and c128");
  }
}

// The results are those of the left factor, the values and the right factor that the request has.
ffi::Error factorize_with(FactorOptions options, int device, ffi::AnyBuffer matrices,
                          ffi::RemainingRets results, const ffi::Dictionary& request) {
  return with_ieee_arithmetic([&] {
    const auto flag = [&](std::string_view name) { return request.get<bool>(name).value(); };
    const auto text = [&](std::string_view name) {
      return request.get<std::string_view>(name).value();
    };
    options.full = flag("full");
    options.vectors = flag("vectors");
    options.upper = flag("upper");
    options.deterministic_mode = from_name<DeterministicMode>(text("deterministic"));
    const auto method = from_name<FactorMethod>(text("method"));
    const auto shape = matrices.dimensions();
    const InputView input{
        matrices.untyped_data(),
        {factorizable_type(matrices.element_type()), {shape.begin(), shape.end()}}};
    const Context& context = context_of(device);
    const Factorization factors =
        text("subscripts").empty()
            ? Factorization(context, method, input, options)
            : Factorization(context, method, text("subscripts"), input, options);
    std::size_t next = 0;
    for (const Factor factor : {Factor::Left, Factor::Values, Factor::Right}) {
      if (flag(to_string(factor))) {
        AnyResult result = results.get<ffi::AnyBuffer>(next++).value();
        factors.copy_to(factor, {result->untyped_data(), factors.tensor(factor)});
      }
    }
  });
}

ffi::Error factorize_on_cpu(ffi::AnyBuffer matrices, ffi::RemainingRets results,
                            ffi::Dictionary request) {
  return factorize_with({}, kCpu, matrices, results, request);
}

// XLA frees the scratch memory when this returns, in the order of the stream.
ffi::Error factorize_on_gpu(Stream stream, std::int32_t device, ffi::ScratchAllocator scratch,
                            ffi::AnyBuffer matrices, ffi::RemainingRets results,
                            ffi::Dictionary request) {
  const Allocator allocate = [&](std::size_t bytes) {
    // XLA refuses to promise an alignment above 16.
    constexpr std::size_t kAlignment = 256;
    std::size_t room = bytes + kAlignment;
    void* start = scratch.Allocate(room, 16).value_or(nullptr);
    return std::shared_ptr<void>(
        start == nullptr ? nullptr : std::align(kAlignment, bytes, start, room), [](void*) {});
  };
  return factorize_with({.stream = stream, .allocate = allocate}, device, matrices, results,
                        request);
}

auto bind_on_gpu() {
  return ffi::Ffi::Bind().Ctx<ffi::PlatformStream<Stream>>().Ctx<ffi::DeviceOrdinal>();
}

template <class Binding>
auto as_einsum(Binding binding) {
  return std::move(binding)
      .RemainingArgs()
      .template Ret<ffi::AnyBuffer>()
      .template Ret<ffi::AnyBuffer>()
      .template Attr<std::string_view>("call");
}

template <class Binding>
auto as_factorization(Binding binding) {
  return std::move(binding).template Arg<ffi::AnyBuffer>().RemainingRets().Attrs();
}

XLA_FFI_DEFINE_HANDLER(kEinsumOnCpu, einsum_on_cpu, as_einsum(ffi::Ffi::Bind()));
XLA_FFI_DEFINE_HANDLER(kEinsumOnGpu, einsum_on, as_einsum(bind_on_gpu()),
                       {ffi::Traits::kCmdBufferCompatible});
XLA_FFI_DEFINE_HANDLER(kFactorizeOnCpu, factorize_on_cpu, as_factorization(ffi::Ffi::Bind()));
XLA_FFI_DEFINE_HANDLER(kFactorizeOnGpu, factorize_on_gpu,
                       as_factorization(bind_on_gpu().Ctx<ffi::ScratchAllocator>()));

}  // namespace

void bind_xla(nb::module_& module) {
  module.def("xla_handlers", [](nb::handle planner) {
    plans_of_programs().planner = planner.inc_ref();
    nb::list handlers;
    const auto add = [&](const char* target, const char* platform, XLA_FFI_Handler* handler) {
      handlers.append(
          nb::make_tuple(target, platform, nb::capsule(reinterpret_cast<void*>(handler))));
    };
    add("einloom_einsum", "cpu", kEinsumOnCpu);
    add("einloom_einsum", "CUDA", kEinsumOnGpu);
    add("einloom_factorize", "cpu", kFactorizeOnCpu);
    add("einloom_factorize", "CUDA", kFactorizeOnGpu);
    return handlers;
  });
  module.def("keep_for_xla", [](std::string_view text, int device, const NetworkPlan& plan) {
    plans_of_programs().add(text, device, plan);
  });
}

}  // namespace einloom::python
