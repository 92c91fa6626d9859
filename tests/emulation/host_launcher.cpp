#include "emulation/host_launcher.hpp"

#include "emulation/host_ptx.hpp"
#include "support/access.hpp"

namespace einloom::emulation {
namespace {

using namespace detail;

kernels::TensorMap encode(const TensorMapBuilder& builder, kernels::i64 address) {
  builder.check(reinterpret_cast<const void*>(address));
  const auto& dimensions = detail::Access::description(builder).dimensions;
  kernels::ptx::HostTensorMap host{address, {}, {}, {}};
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    host.box[i] = dimensions[i].box;
    host.extents[i] = dimensions[i].extent;
    host.stride_bytes[i] = i == 0 ? 2 : dimensions[i].stride_bytes;
  }
  kernels::TensorMap map{};
  std::memcpy(&map, &host, sizeof(host));
  return map;
}

}  // namespace

HostKernel general_kernel(const KernelSpec& spec) {
  for (const auto of_family : {host_tile_kernel, host_finish_kernel, host_box_kernel,
                               host_sliced_kernel, host_pedantic_kernel, host_integer_kernel,
                               host_small_kernel, host_fused_kernel, host_coupling_kernel}) {
    if (const HostKernel kernel = of_family(spec)) {
      return kernel;
    }
  }
  return nullptr;
}

void run_on_host(const GpuProgram& program, const Call& call, const KernelOf& kernel_of) {
  program.for_each_launch(
      call, [&](std::size_t step, std::size_t index, const kernels::Arguments& arguments) {
        const Launch& launch = program.steps[step].launches[index];
        kernels::TensorMaps maps{};
        for (std::size_t i = 0; i < launch.tensor_maps.size(); ++i) {
          if (const auto& shape = launch.tensor_maps[i]) {
            maps.operands[i] = encode(*shape, arguments.address[i]);
          }
        }
        if (launch.takes_more_inputs) {
          const MoreAddresses more = more_addresses_of(call);
          std::memcpy(&maps, &more, sizeof(more));
        }
        const Runnable kernel = kernel_of(launch.kernel);
        for (unsigned block = 0; block < launch.blocks; ++block) {
          run_block({block, launch.blocks, launch.threads, launch.shared_bytes_for(arguments)},
                    [&] { kernel(launch.layout.data(), arguments, maps); });
        }
      });
}

test::Outcome outcome_of(const test::TestCase& tested, const Task& task, const GpuProgram& program,
                         const KernelOf& kernel_of) {
  EXPECT_LE(program.workspace_bytes, tested.workspace_limit);
  test::Outcome outcome{tested.d, program.kernel};
  std::vector<unsigned char> workspace(program.workspace_bytes, 0xFF);
  Call call = host_call(tested, task, outcome.d);
  call.workspace = {workspace.data(), workspace.size()};
  run_on_host(program, call, kernel_of);
  return outcome;
}

DeviceModel small_device(int arch) {
  DeviceModel device = typical_device(arch);
  device.dram_bytes_per_second *= 3.0 / device.sm_count;
  device.sm_count = 3;
  return device;
}

}  // namespace einloom::emulation
