#include "launch/program.hpp"

namespace einloom::detail {
namespace {

std::intptr_t address_of(Address address, const GpuStep& step, const Call& call) {
  if (address == Address::None || address == Address::Scratch) {
    const bool has_scratch = address == Address::Scratch && call.touches(kA);
    return has_scratch ? reinterpret_cast<std::intptr_t>(call.workspace.data) : 0;
  }
  const auto tensor = static_cast<Tensor>(address);
  return call.touches(tensor)
             ? reinterpret_cast<std::intptr_t>(call.pointers[tensor]) + step.origins[tensor]
             : 0;
}

template <class Program>
auto* launch_with_structure(Program& program) {
  for (auto& step : program.steps) {
    for (auto& launch : step.launches) {
      if (launch.clear_sizes != nullptr && step.condition != kernels::Condition::IfFailed) {
        return &launch;
      }
    }
  }
  return static_cast<decltype(program.steps[0].launches.data())>(nullptr);
}

}  // namespace

bool GpuStep::is_specialized() const {
  return std::any_of(launches.begin(), launches.end(),
                     [](const Launch& launch) { return launch.kernel.is_specialized(); });
}

Calls GpuStep::kind_of(const Call& call) const {
  if (!call.touches(kA)) {
    return kCallsWithoutInputs;
  }
  const bool is_aligned = std::all_of(kTensors.begin(), kTensors.end(), [&](Tensor tensor) {
    return (address_of(static_cast<Address>(tensor), *this, call) & (alignments[tensor] - 1)) == 0;
  });
  if (!is_aligned) {
    return kUnalignedCalls;
  }
  return call.alpha == 1.0 && !call.touches(kB) && !call.touches(kC) ? kCallsOfAAlone
                                                                     : kOtherAlignedCalls;
}

kernels::Arguments GpuStep::arguments(const Launch& launch, const Call& call) const {
  kernels::Arguments filled{};
  for (const Tensor slot : kTensors) {
    filled.address[slot] = address_of(launch.addresses[slot], *this, call);
  }
  filled.scalars = {call.alpha.real(), call.alpha.imag(),    call.beta.real(),
                    call.beta.imag(),  call.b_factor.real(), call.b_factor.imag()};
  // No guard has run if the inputs are not read.
  filled.condition = call.touches(kA) ? condition : kernels::Condition::Always;
  return filled;
}

std::optional<KernelSpec> GpuProgram::structure_kernel() const {
  const Launch* launch = launch_with_structure(*this);
  if (launch == nullptr) {
    return std::nullopt;
  }
  KernelSpec spec = launch->kernel;
  spec.constant_layout = launch->layout;
  launch->clear_sizes(spec.constant_layout);
  spec.has_open_sizes = true;
  return spec;
}

GpuProgram GpuProgram::with_structure_kernel() const {
  GpuProgram program = *this;
  if (std::optional<KernelSpec> spec = structure_kernel()) {
    launch_with_structure(program)->kernel = std::move(*spec);
  }
  return program;
}

}  // namespace einloom::detail
