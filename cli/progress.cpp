#include "progress.hpp"

#include <unistd.h>

#include <iostream>
#include <mutex>
#include <utility>

#include "test_bed.hpp"

namespace einloom::cli {
namespace {

class Bar {
 public:
  void show(double done, const std::string& text) {
    constexpr std::size_t kWidth = 30;
    const int tenths = static_cast<int>(10 * done);
    if (isatty(STDERR_FILENO) != 0 || std::exchange(logged_tenths_, tenths) != tenths) {
      const auto filled = static_cast<std::size_t>(kWidth * done);
      show_progress('[' + std::string(filled, '#') + std::string(kWidth - filled, '.') + "] " +
                    text);
    }
    if (done == 1) {
      show_progress("");
    }
  }

 private:
  int logged_tenths_ = -1;
};

}  // namespace

void show_progress(const std::string& text) {
  if (isatty(STDERR_FILENO) != 0) {
    std::cerr << "\r\033[K" << text << std::flush;
  } else if (!text.empty()) {
    std::cerr << text << '\n';
  }
}

void show_progress(std::size_t index, std::size_t count, const std::string& text) {
  show_progress('[' + std::to_string(index + 1) + '/' + std::to_string(count) + "] " + text);
}

Progress slice_bar() {
  return [bar = Bar()](std::uint64_t done, std::uint64_t slices) mutable {
    if (slices == 1) {
      return;
    }
    bar.show(static_cast<double>(done) / static_cast<double>(slices),
             std::to_string(done) + '/' + std::to_string(slices) + " slices");
  };
}

SearchProgress search_bar() {
  return [bar = Bar()](double done) mutable { bar.show(done, "searching for an order"); };
}

std::vector<Plan> plan_with_progress(const Context& context, const Options& options,
                                     const std::vector<Case>& cases) {
  const PlanPreference preference = options.preference();
  const std::size_t limit = options.workspace_bytes();
  show_progress("planning " + std::to_string(cases.size()) + " cases");
  std::mutex mutex;
  std::size_t done = 0;
  return make_plans(cases.size(), [&](std::size_t i) {
    Plan plan(context, cases[i].operation(options.type()), preference, limit);
    if (options.jit && plan.gpu_arch() != 0) {
      const std::lock_guard lock(mutex);
      show_progress(done++, cases.size(), "compiled " + cases[i].name);
    }
    return plan;
  });
}

}  // namespace einloom::cli
