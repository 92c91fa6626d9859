#include "launch/device_model.hpp"

#include <algorithm>
#include <array>

#include "support/fail.hpp"

namespace einloom::detail {
namespace {

constexpr int kKiB = 1024;
constexpr int kMiB = kKiB * kKiB;

// From the data sheets of the A100, RTX 3090, RTX 4090, H100, B200 and RTX 5090.
constexpr std::array<DeviceModel, 6> kTypicalDevices = {{
    {80, 108, 164 * kKiB, 40 * kMiB, 1.41e9, 2.04e12},
    {86, 82, 100 * kKiB, 6 * kMiB, 1.70e9, 0.94e12},
    {89, 128, 100 * kKiB, 72 * kMiB, 2.52e9, 1.01e12},
    {90, 132, 228 * kKiB, 50 * kMiB, 1.98e9, 3.35e12},
    {100, 148, 228 * kKiB, 126 * kMiB, 1.96e9, 7.7e12},
    {120, 170, 100 * kKiB, 96 * kMiB, 2.41e9, 1.79e12},
}};

}  // namespace

double DeviceModel::fp64_rate() const {
  if (arch == 90) {
    return 128;
  }
  return arch == 80 || arch == 100 ? 64 : 2;
}

double DeviceModel::fp32_rate() const { return arch == 80 ? 64 : 128; }

double DeviceModel::half_mma_rate() const {
  if (arch == 90 || arch == 100) {
    return 1280;
  }
  return arch == 80 ? 1024 : 256;
}

double DeviceModel::plain_rate(bool is_double) const {
  return is_double ? std::min(fp64_rate(), 64.0) : fp32_rate();
}

// The two share one memory, which is divided in steps.
int DeviceModel::l1_bytes(int shared_bytes) const {
  constexpr int kLeast = 28 * kKiB;
  constexpr int kStep = 32 * kKiB;
  return kLeast + (shared_bytes_per_sm - shared_bytes) / kStep * kStep;
}

DeviceModel typical_device(int arch) {
  for (const DeviceModel& device : kTypicalDevices) {
    if (device.arch == arch) {
      return device;
    }
  }
  std::string known;
  for (const DeviceModel& device : kTypicalDevices) {
    known += concat(known.empty() ? "" : ", ", device.arch);
  }
  reject(arch, " is no GPU architecture that can be planned for; the values are ", known);
}

}  // namespace einloom::detail
