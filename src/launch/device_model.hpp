// What the planner knows of a GPU.
#pragma once

namespace einloom::detail {

constexpr double kWgmmaRate = 2048;  // 16-bit multiply-adds per cycle and SM
constexpr int kSectorBytes = 32;
constexpr int kReservedSharedBytes = 1024;  // per block, by the driver

struct DeviceModel {
  int arch;  // 10 * major + minor
  int sm_count;
  int shared_bytes_per_sm;
  int l2_bytes;
  double clock_hz;
  double dram_bytes_per_second;

  // Multiply-adds per cycle and SM.
  double fp64_rate() const;
  double fp32_rate() const;
  double half_mma_rate() const;
  double plain_rate(bool is_double) const;  // without tensor cores

  // What is left for L1 when the blocks of an SM take this much shared memory.
  int l1_bytes(int shared_bytes) const;

  // The most that stays in L2 while other tensors stream through it.
  double lasting_l2_bytes() const { return l2_bytes / 4.0; }

  int threads_per_sm() const { return arch == 80 || arch == 90 || arch == 100 ? 2048 : 1536; }
  bool has_wgmma() const { return arch == 90; }
};

// The best-known card of an architecture, for planning with no GPU. Throws for an unknown one.
DeviceModel typical_device(int arch);

}  // namespace einloom::detail
