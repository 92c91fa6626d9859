// Runs a program's launches on the host, as src/cuda does on a GPU.
#pragma once

#include <functional>

#include "emulation/host_kernels.hpp"
#include "launch/device_model.hpp"
#include "support/runner.hpp"

namespace einloom::emulation {

using Runnable =
    std::function<void(const void* layout, const kernels::Arguments&, const kernels::TensorMaps&)>;
using KernelOf = std::function<Runnable(const detail::KernelSpec&)>;

// Null if no family has a host build of it.
HostKernel general_kernel(const detail::KernelSpec& spec);

void run_on_host(const detail::GpuProgram& program, const detail::Call& call,
                 const KernelOf& kernel_of = general_kernel);

// With a poisoned workspace.
test::Outcome outcome_of(const test::TestCase& tested, const detail::Task& task,
                         const detail::GpuProgram& program,
                         const KernelOf& kernel_of = general_kernel);

// Few SMs, so that small problems give each block several tiles.
detail::DeviceModel small_device(int arch);

}  // namespace einloom::emulation
