#include "plan/released_keys.hpp"

#include <charconv>
#include <vector>

#include "support/text.hpp"

namespace einloom::detail {
namespace {

using Text = std::string_view;

std::vector<Text> parts_between(Text text, char separator) {
  std::vector<Text> parts;
  for (std::size_t start = 0, end = 0; !text.empty() && end != Text::npos; start = end + 1) {
    end = text.find(separator, start);
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

// The one that follows the mark, as 16 follows '/' in "4x4/16".
std::int64_t number_after(Text text, Text mark, std::int64_t otherwise) {
  if (const std::size_t at = text.find(mark); at != Text::npos) {
    std::from_chars(text.data() + at + mark.size(), text.data() + text.size(), otherwise);
  }
  return otherwise;
}

// 0 if there is none.
std::int64_t first_number(Text text) {
  return number_after(text.substr(std::min(text.find_first_of("0123456789"), text.size())), "", 0);
}

// What follows the mark, up to the next space.
Text word_after(Text text, Text mark) {
  const std::size_t at = text.find(mark);
  text = at == Text::npos ? "" : text.substr(at + mark.size());
  return text.substr(0, text.find(' '));
}

// "gather 128x32 rows=A box=16*8x32x16 warps=4x1 blocks=2 stages=3o load=tma,async2-once splits=4"
KernelKey tile_key(Text text) {
  const Text shape = word_after(text, " ");
  const Text warps = word_after(text, " warps=");
  KernelKey key{"tile",
                {{"wgmma", text.starts_with("hopper")},
                 {"rows", first_number(shape)},
                 {"columns", number_after(shape, "x", 0)},
                 {"row_input", word_after(text, " rows=") == "B"},
                 {"warps_m", first_number(warps)},
                 {"warps_n", number_after(warps, "x", 0)},
                 {"blocks_per_sm", number_after(text, " blocks=", 0)},
                 {"stages", number_after(text, " stages=", 0)},
                 {"overlays", word_after(text, " stages=").ends_with('o')},
                 {"stagings", number_after(text, " stagings=", 0)},
                 {"splits", number_after(text, " splits=", 1)},
                 {"atomic", text.ends_with(" atomic")}}};
  for (int i = 0; const Text side : parts_between(word_after(text, " box="), 'x')) {
    key.fields[concat("inner", i)] = first_number(side);
    key.fields[concat("outer", i++)] = number_after(side, "*", 0);
  }
  for (int i = 0; const Text load : parts_between(word_after(text, " load="), ',')) {
    key.fields[concat("vector", i)] = first_number(load);
    key.fields[concat("resident", i++)] = load.ends_with("-once") ? 1 : 0;
  }
  return key;
}

// "reduce box=256kx16x16 threads=256 sums=4x4/16 load=async2,cover2 store=8 splits=3"
KernelKey box_key(Text text) {
  const Text sums = word_after(text, " sums=");
  KernelKey key{"box",
                {{"threads", number_after(text, " threads=", 0)},
                 {"rows", number_after(sums, "", 1)},
                 {"columns", number_after(sums, "x", 1)},
                 {"planes", number_after(sums, "/", 1)},
                 {"store", number_after(text, " store=", 1)},
                 {"splits", number_after(text, " splits=", 1)}}};
  int sides = 0;
  for (const Text side : parts_between(word_after(text, " box="), 'x')) {
    if (side != "1") {
      key.fields[concat(side.ends_with('k') ? "summed" : "free", sides++)] = first_number(side);
    }
  }
  key.fields["sides"] = sides;
  for (int i = 0; const Text load : parts_between(word_after(text, " load="), ',')) {
    key.fields[concat("vector", i)] = first_number(load);
    key.fields[concat("registers", i)] = load.starts_with("regs") ? 1 : 0;
    key.fields[concat("covers", i++)] = load.starts_with("cover") ? 1 : 0;
  }
  return key;
}

// "sliced 128x192 rows=A box=128x192x32 stages=5 load=bulk splits=2 slabs=4"
KernelKey sliced_key(Text text) {
  const Text shape = word_after(text, " ");
  const Text box = word_after(text, " box=");
  return {"sliced",
          {{"rows", first_number(shape)},
           {"columns", number_after(shape, "x", 0)},
           {"row_input", word_after(text, " rows=") == "B"},
           {"depth", first_number(box.substr(box.rfind('x') + 1))},
           {"stages", number_after(text, " stages=", 0)},
           {"splits", number_after(text, " splits=", 1)},
           {"slabs", number_after(text, " slabs=", 1)}}};
}

}  // namespace

KernelKey key_of_released(std::string_view description) {
  const Text kind = description.substr(0, description.find(' '));
  if (kind == "gather" || kind == "hopper") {
    return tile_key(description);
  }
  if (kind == "map" || kind == "stream" || kind == "reduce") {
    return box_key(description);
  }
  if (kind == "sliced") {
    return sliced_key(description);
  }
  return {kind == "chain" ? "pedantic" : "", {}};
}

}  // namespace einloom::detail
