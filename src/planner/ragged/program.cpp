#include "planner/ragged/program.hpp"

#include "planner/ragged/list_table.hpp"
#include "planner/ragged/product_table.hpp"
#include "problem/types.hpp"

namespace einloom::detail::ragged {
namespace {

// Nothing if lists are predicted to be faster.
std::optional<TileSchedule> best_tiles(const sparse::Step& step, const sparse::ProductAxes& axes,
                                       const Request& request, double to_beat) {
  const std::vector<ShapedGroup> groups = shaped_groups(step, axes);
  constexpr double kLeastLargeDepth = 32;  // on average; it saves planning for a sure loser
  const double depth = size_of(step).multiply_adds / static_cast<double>(step.d->element_count);
  std::optional<TileSchedule> best;
  for (const Engine engine : {Engine::SmallTiles, Engine::LargeTiles}) {
    const bool exists = engine == Engine::SmallTiles || has_large_blocks(request.device.arch);
    const bool is_wanted = request.engine
                               ? request.engine == engine
                               : engine == Engine::SmallTiles || depth > kLeastLargeDepth;
    if (groups.empty() || !exists || !is_wanted) {
      continue;
    }
    const RaggedVariant variant =
        variant_for(element_type(step.type()), engine == Engine::LargeTiles, request.device.arch);
    std::optional<TileSchedule> own =
        schedule_tiles(groups, variant, request.device, request.may_split);
    if (own && (request.engine || own->cycles < (best ? best->cycles : to_beat))) {
      best = std::move(own);
    }
  }
  return best;
}

void describe_tensors(const sparse::Step& step, RaggedLaunch& launch) {
  const auto of = [](const sparse::SharedView& view) {
    return kernels::RaggedTensor{0, view && view->is_scattered, view && view->conjugates};
  };
  kernels::RaggedTensor* tensors = launch.arguments.tensors;
  tensors[kernels::kA] = of(launch.reads_partials ? nullptr : step.a);
  tensors[kernels::kB] = of(launch.reads_partials ? nullptr : step.b);
  tensors[kernels::kC] = tensors[kernels::kD] = of(step.d);
}

}  // namespace

std::string Program::describe() const {
  constexpr std::array<const char*, 3> kNames = {"lists", "small tiles", "large tiles"};
  return concat("ragged ", kNames[static_cast<int>(engine)], ", ",
                launches.empty() ? 0 : launches[0].arguments.item_count, " items",
                partial_bytes != 0 ? ", split" : "");
}

Program plan_step(const sparse::Step& step, const Request& request, TableWriter& table) {
  const double of_lists = list_cycles(step, request.device);
  const double least_of_tiles = kTileSetUpCycles * step.groups.size() / request.device.sm_count;
  Program program{Engine::Lists};
  if (step.b && (request.engine ? request.engine != Engine::Lists : least_of_tiles < of_lists)) {
    const sparse::ProductAxes axes(step);
    if (const std::optional<TileSchedule> tiles = best_tiles(step, axes, request, of_lists)) {
      program = write_products(step, axes, *tiles, table);
    }
  }
  if (program.engine == Engine::Lists) {
    program = write_lists(step, request, table);
  }
  for (RaggedLaunch& launch : program.launches) {
    describe_tensors(step, launch);
  }
  return program;
}

kernels::RaggedArguments arguments_of(const RaggedLaunch& launch, const sparse::StepCall& tensors,
                                      const void* table, void* partials) {
  const auto address = [](const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); };
  kernels::RaggedArguments filled = launch.arguments;
  filled.tensors[kernels::kA].address = address(launch.reads_partials ? partials : tensors.a);
  filled.tensors[kernels::kB].address = address(tensors.b);
  filled.tensors[kernels::kC].address = address(tensors.c);
  filled.tensors[kernels::kD].address = address(tensors.d);
  filled.scalars = {
      tensors.alpha.real(), tensors.alpha.imag(), tensors.beta.real(), tensors.beta.imag(), 0, 0};
  filled.table = address(table);
  filled.partials = address(partials);
  return filled;
}

}  // namespace einloom::detail::ragged
