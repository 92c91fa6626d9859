#include "cases.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <sstream>

#include "host_array.hpp"

namespace einloom::cli {
namespace {

// Without the blanks and the quotes that a spreadsheet may put around a cell.
std::string trimmed(const std::string& text) {
  constexpr const char* kPadding = " \t\r\"";
  const std::size_t first = text.find_first_not_of(kPadding);
  return first == std::string::npos
             ? ""
             : text.substr(first, text.find_last_not_of(kPadding) + 1 - first);
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(trimmed(part));
  }
  return parts;
}

Labels labels_in(const std::string& text) {
  try {
    return Expression(text).inputs()[0];
  } catch (const Error&) {
    return {};
  }
}

std::map<std::int32_t, std::int64_t> parse_extents(const std::string& list) {
  std::map<std::int32_t, std::int64_t> extents;
  for (const std::string& entry : split(list, ',')) {
    const std::vector<std::string> sides = split(entry, '=');
    const Labels labels = sides.size() == 2 ? labels_in(sides[0]) : Labels{};
    const std::string number = labels.size() == 1 ? sides[1] : "";
    std::int64_t extent = 0;
    const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), extent);
    if (error == std::errc::result_out_of_range) {
      reject("size overflow: the extent \"" + entry + "\" exceeds 2^63");
    }
    if (error != std::errc() || end != number.data() + number.size() || extent < 0) {
      reject("\"" + entry + "\" is no extent; write a label and a whole number, as in a=64,b=32");
    }
    if (!extents.emplace(labels[0], extent).second) {
      reject("the extent of '" + sides[0] + "' is given twice");
    }
  }
  return extents;
}

bool is_heading(std::string cell) {
  std::transform(cell.begin(), cell.end(), cell.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  return cell == "extents";
}

}  // namespace

Case::Case(std::string case_name, std::string case_subscripts, const std::string& extent_list)
    : name(std::move(case_name)), subscripts(std::move(case_subscripts)), expression(subscripts) {
  const auto given = parse_extents(extent_list);
  for (const Labels& labels : expression.inputs()) {
    for (const std::int32_t label : labels) {
      if (label == kEllipsis) {
        reject("an ellipsis has no extents; name every mode, or give plan --shapes");
      }
      if (!given.contains(label)) {
        reject("mode '" + expression.label_name(label) + "' has no extent");
      }
      extents[label] = given.at(label);
    }
  }
  for (const auto& [label, extent] : given) {
    if (!extents.contains(label)) {
      reject("'" + expression.label_name(label) + "' has an extent but is not in \"" + subscripts +
             '"');
    }
  }
}

std::vector<TensorDescriptor> Case::inputs(DataType type) const {
  std::vector<TensorDescriptor> tensors;
  for (const Labels& labels : expression.inputs()) {
    std::vector<std::int64_t> shape(labels.size());
    std::transform(labels.begin(), labels.end(), shape.begin(),
                   [&](std::int32_t label) { return extents.at(label); });
    tensors.emplace_back(type, shape);
  }
  return tensors;
}

TensorDescriptor Case::output(DataType type) const { return expression.result(inputs(type)); }

Operation Case::operation(DataType type) const {
  const std::vector<TensorDescriptor> tensors = inputs(type);
  if (tensors.size() > 2) {
    throw Error(Status::NotSupported, "a case has one or two inputs, but \"" + subscripts +
                                          "\" has " + std::to_string(tensors.size()));
  }
  if (is_unary()) {
    return expression.reduction(tensors[0], output(type));
  }
  return expression.contraction(tensors[0], tensors[1], output(type));
}

double Case::flops(DataType type) const {
  double count = is_unary() ? 1 : 2;
  count *= traits_of(type).is_complex ? 2 * count : 1;
  for (const auto& [label, extent] : extents) {
    count *= static_cast<double>(extent);
  }
  return count;
}

double Case::bytes(DataType type) const {
  std::size_t total = packed_bytes(output(type));
  for (const TensorDescriptor& input : inputs(type)) {
    total += packed_bytes(input);
  }
  return static_cast<double>(total);
}

std::vector<TensorDescriptor> parse_shapes(const std::string& list, DataType type) {
  std::vector<TensorDescriptor> tensors;
  for (const std::string& shape : split(list + ',', ',')) {
    std::vector<std::int64_t> extents;
    for (const std::string& number : split(shape, 'x')) {
      const char* last = number.data() + number.size();
      const auto [end, error] = std::from_chars(number.data(), last, extents.emplace_back());
      if (error != std::errc() || end != last) {
        reject('"' + shape + "\" is no shape; write extents as in 8x64x32,32x16");
      }
    }
    tensors.emplace_back(type, extents);
  }
  return tensors;
}

std::vector<Case> read_cases(const std::filesystem::path& path, DataType type,
                             bool takes_networks) {
  std::ifstream file(path);
  if (!file) {
    throw Error(Status::IoError,
                "cannot read " + path.string() + ": " + std::generic_category().message(errno));
  }
  std::vector<Case> cases;
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    const std::vector<std::string> cells = split(line, '\t');
    if (trimmed(line).empty() || cells[0].starts_with('#') ||
        (cells.size() > 2 && is_heading(cells[2]))) {
      continue;
    }
    try {
      if (line.find('\r') < line.size() - 1) {
        reject("save the list with LF or CRLF line ends");
      }
      if (cells.size() < 3) {
        reject("expected a name, an expression and extents, separated by tabs, in UTF-8");
      }
      const Case& added = cases.emplace_back(cells[0], cells[1], cells[2]);
      if (!takes_networks) {
        added.operation(type);
      }
      if (added.flops(type) == 0) {
        reject("an extent is 0, which leaves nothing to time");
      }
    } catch (const Error& error) {
      throw Error(error.status(),
                  path.string() + ", line " + std::to_string(number) + ": " + error.what());
    }
  }
  if (cases.empty()) {
    reject(path.string() + " has no cases");
  }
  return cases;
}

int name_width(const std::vector<Case>& cases) {
  int width = 4;
  for (const Case& entry : cases) {
    width = std::max(width, static_cast<int>(entry.name.size()));
  }
  return width;
}

}  // namespace einloom::cli
