// A coupled-cluster term, R[a,b,i,j] = sum over c, k of T[a,c,i,k] * W[k,b,c,j], on the best
// device.
#include <cmath>
#include <einloom/einloom.hpp>
#include <iostream>
#include <random>
#include <vector>

int main() try {
  using namespace einloom;
  constexpr std::int64_t kOccupied = 16;
  constexpr std::int64_t kVirtual = 64;
  const TensorDescriptor t(DataType::F64, {kVirtual, kVirtual, kOccupied, kOccupied});
  const TensorDescriptor w(DataType::F64, {kOccupied, kVirtual, kVirtual, kOccupied});
  const Contraction term({t, {'a', 'c', 'i', 'k'}}, {w, {'k', 'b', 'c', 'j'}},
                         {t, {'a', 'b', 'i', 'j'}});

  const Context context;
  const Plan plan(context, term);

  std::vector<double> host_t(t.element_count());
  std::vector<double> host_w(w.element_count());
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  for (std::size_t i = 0; i < host_t.size(); ++i) {
    host_t[i] = normal(random);
    host_w[i] = normal(random);
  }
  const std::size_t bytes = host_t.size() * sizeof(double);
  Buffer device_t(context, bytes);
  Buffer device_w(context, bytes);
  const Buffer device_r(context, bytes);
  const Buffer workspace(context, plan.required_workspace());
  device_t.copy_from_host(host_t.data(), bytes);
  device_w.copy_from_host(host_w.data(), bytes);

  plan.execute(1, device_t.data(), device_w.data(), 0, nullptr, device_r.data(),
               {workspace.data(), workspace.size()});

  double first = 0;
  device_r.copy_to_host(&first, sizeof(first));
  double expected = 0;
  for (std::int64_t c = 0; c < kVirtual; ++c) {
    for (std::int64_t k = 0; k < kOccupied; ++k) {
      expected += host_t[c * t.strides()[1] + k] * host_w[k * w.strides()[0] + c * w.strides()[2]];
    }
  }
  std::cout << "acik,kbcj->abij on " << context.device_name() << "\nkernel: " << plan.kernel()
            << "\nR[0,0,0,0] = " << first << "; a plain loop gives " << expected << '\n';
  return std::abs(first - expected) < 1e-9 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
