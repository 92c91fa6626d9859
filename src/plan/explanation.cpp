#include <algorithm>
#include <iomanip>
#include <sstream>

#include "plan/plan_state.hpp"

namespace einloom {
namespace {

constexpr int kRanksShown = 8;

void print_time(std::ostream& text, const std::optional<double>& seconds) {
  text << std::setw(14);
  if (seconds) {
    text << *seconds * 1e6;
  } else {
    text << '-';
  }
}

}  // namespace

std::string Plan::explain() const {
  const std::vector<KernelCandidate> all = candidates();
  const int in_use = kernel_rank();
  std::ostringstream text;
  text << std::fixed << std::setprecision(1) << "algorithm: " << algorithm()
       << "\nkernel: " << kernel() << "\narch: " << gpu_arch() << "\narithmetic: " << arithmetic()
       << "\nrequired_workspace: " << required_workspace() << "\nkernel_rank: " << in_use << '\n';
  if (!all[in_use].predicted_seconds) {
    return text.str();
  }
  const char* tuning = state_->tuned_choice() ? "done" : "none";
  text << "tile: " << all[in_use].tile << "\nloader: " << all[in_use].loader
       << "\njit: " << (state_->request.preference.jit_mode() == JitMode::Default ? "on" : "off")
       << "\ntuning: " << (is_tuning() ? "under way" : tuning) << "\ncandidates: " << all.size()
       << "\n   rank  predicted us   measured us  kernel\n";
  for (int rank = 0; rank < std::ssize(all); ++rank) {
    if (rank < kRanksShown || rank == in_use || all[rank].measured_seconds) {
      text << (rank == in_use ? "  *" : "   ") << std::setw(4) << rank;
      print_time(text, all[rank].predicted_seconds);
      print_time(text, all[rank].measured_seconds);
      text << "  " << all[rank].kernel << '\n';
    }
  }
  return text.str();
}

}  // namespace einloom
