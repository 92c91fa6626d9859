// A plan as an SVG picture. Each step is a row, and an arc leads to the row that reads its result.
#include <iomanip>
#include <numeric>
#include <sstream>

#include "network/fusion.hpp"
#include "network/network_state.hpp"

namespace einloom {
namespace {

constexpr std::size_t kMostRows = 48;

// In pixels.
constexpr int kRowHeight = 20;
constexpr int kArcsEnd = 60;
constexpr int kBarStart = 350;
constexpr int kBarWidth = 100;
constexpr int kKernelStart = 640;
constexpr int kPictureWidth = 1000;

std::string as_markup(const std::string& text, std::size_t most_characters = SIZE_MAX) {
  std::string markup;
  for (const char byte : text) {
    const bool starts_character = (byte & 0xC0) != 0x80;
    if (starts_character && most_characters-- == 0) {
      return markup + "...";
    }
    markup += byte == '<'   ? "&lt;"
              : byte == '>' ? "&gt;"
              : byte == '&' ? "&amp;"
                            : std::string(1, byte);
  }
  return markup;
}

// `units` ascend by factors of 1000.
std::string with_unit(double number, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; number >= 999.5 && unit + 1 != units.end(); ++unit) {
    number /= 1000;
  }
  std::ostringstream text;
  text << std::setprecision(3) << number << ' ' << *unit;
  return text.str();
}

std::string as_time(double seconds) { return with_unit(1e6 * seconds, {"us", "ms", "s"}); }
std::string as_size(double bytes) { return with_unit(bytes, {"B", "kB", "MB", "GB", "TB"}); }

struct PictureRow {
  std::size_t step;  // the last of its group
  double seconds;
};

std::vector<PictureRow> longest_steps(const detail::NetworkState& state) {
  std::vector<PictureRow> rows;
  double seconds = 0;
  for (std::size_t i = 0; i < state.steps.size(); ++i) {
    seconds += state.steps[i].seconds;
    if (!state.schedule.steps[i].is_inner) {
      rows.push_back({i, std::exchange(seconds, 0)});
    }
  }
  if (rows.size() > kMostRows) {
    // The root stays, so that all arcs end.
    std::stable_sort(rows.begin(), rows.end() - 1,
                     [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
    rows.erase(rows.begin() + kMostRows - 1, rows.end() - 1);
    std::ranges::sort(rows, {}, &PictureRow::step);
  }
  return rows;
}

// By value, the nearest row that uses it, or -1.
std::vector<int> rows_above(const detail::network::Schedule& schedule,
                            const std::vector<PictureRow>& rows) {
  std::vector<int> above(schedule.values.size(), -1);
  for (std::size_t i = schedule.steps.size(); i-- > 0;) {
    const detail::network::Step& step = schedule.steps[i];
    const auto own = std::ranges::find(rows, i, &PictureRow::step);
    above[step.a] = above[step.b.value_or(step.a)] =
        own == rows.end() ? above[step.d] : static_cast<int>(own - rows.begin());
  }
  return above;
}

}  // namespace

std::string NetworkPlan::picture() const {
  const detail::network::Schedule& schedule = state_->schedule;
  const std::vector<PictureRow> rows = longest_steps(*state_);
  const std::vector<int> above = rows_above(schedule, rows);
  const auto middle_of = [](int row) { return (row + 3) * kRowHeight; };
  std::ostringstream svg;
  svg.imbue(std::locale::classic());
  const auto write = [&](int x, int row, const std::string& text, std::size_t most = SIZE_MAX) {
    svg << "<text x='" << x << "' y='" << middle_of(row) + 4 << "'><title>" << as_markup(text)
        << "</title>" << as_markup(text, most) << "</text>\n";
  };
  svg << "<svg xmlns='http://www.w3.org/2000/svg' font-family='monospace' font-size='12' width='"
      << kPictureWidth << "' height='" << middle_of(static_cast<int>(rows.size()))
      << "'>\n<rect width='100%' height='100%' fill='white'/>\n";
  const int arch = state_->options.preference.gpu_arch();
  write(10, -2,
        (arch != 0 ? "sm_" + std::to_string(arch) : state_->context.device_name()) + ": " +
            as_time(predicted_seconds()) + " predicted, " +
            as_size(static_cast<double>(required_workspace())) +
            " of workspace, slices: " + std::to_string(slice_count()) +
            (rows.size() < steps().size() ? "; only the longest steps are shown" : ""));
  write(kArcsEnd + 10, -1, "step");
  write(kBarStart, -1, "time");
  write(kKernelStart - 90, -1, "result");
  write(kKernelStart, -1, "kernel");
  for (int row = 0; row < std::ssize(rows); ++row) {
    const auto [number, seconds] = rows[row];
    const int result = schedule.steps[number].d;
    if (const int reader = above[result]; reader >= 0) {
      const int bend = std::max(kArcsEnd - 10 - 8 * (reader - row), -10);
      svg << "<path fill='none' stroke='gray' d='M" << kArcsEnd << ' ' << middle_of(row) << 'C'
          << bend << ' ' << middle_of(row) << ' ' << bend << ' ' << middle_of(reader) << ' '
          << kArcsEnd << ' ' << middle_of(reader) << "'/>\n";
    }
    svg << "<circle r='3' cx='" << kArcsEnd << "' cy='" << middle_of(row)
        << "'/><rect fill='steelblue' height='12' x='" << kBarStart << "' y='" << middle_of(row) - 6
        << "' width='" << kBarWidth * seconds / std::max(predicted_seconds(), 1e-12) << "'/>\n";
    write(kArcsEnd + 10, row, state_->subscripts_of(schedule.group_ending_at(number)), 34);
    write(kBarStart + kBarWidth + 10, row, as_time(seconds));
    write(kKernelStart - 90, row, as_size(schedule.bytes(result)));
    write(kKernelStart, row, state_->steps[number].plans[0].kernel(), 45);
  }
  return svg.str() + "</svg>\n";
}

}  // namespace einloom
