add_library(einloom_internal_headers INTERFACE)
target_include_directories(einloom_internal_headers INTERFACE . "${PROJECT_SOURCE_DIR}/include")

add_library(einloom_base OBJECT
  support/enums.cpp
  support/files.cpp
  support/host_memory.cpp
  support/interruption.cpp
  support/library_finder.cpp
  support/log.cpp
  cuda/disk_cache.cpp
  launch/device_model.cpp
  launch/kernel_spec.cpp
  launch/program.cpp
  problem/call.cpp
  problem/chained_task.cpp
  problem/check_call.cpp
  problem/group.cpp
  problem/labelled_modes.cpp
  problem/operations.cpp
  problem/overlap.cpp
  problem/pieces.cpp
  problem/problem.cpp
  problem/signature.cpp
  problem/task.cpp
  problem/tensor.cpp
  tensor_map/builder.cpp)
file(GLOB sources CONFIGURE_DEPENDS planner/*.cpp planner/common/*.cpp)
add_library(einloom_planner OBJECT ${sources})
add_library(einloom_sparse OBJECT
  sparse/axes.cpp
  sparse/descriptor.cpp
  sparse/join.cpp
  sparse/numbering.cpp
  sparse/pattern.cpp
  sparse/sum.cpp
  sparse/view.cpp)
set(planning einloom_base einloom_planner einloom_sparse)

# Each family is a target, so that an edit to one compiles no other.
file(GLOB families CONFIGURE_DEPENDS planner/*/family.cpp)
foreach(family IN LISTS families)
  cmake_path(GET family PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  add_library(einloom_${name}_family OBJECT ${sources})
  list(APPEND planning einloom_${name}_family)
endforeach()
foreach(part IN LISTS planning)
  target_link_libraries(${part} PUBLIC einloom_internal_headers)
  # The cost models pick the summation order, so they must round alike on every host.
  target_compile_options(${part} PRIVATE -ffp-contract=off)
endforeach()

add_library(einloom_cpu OBJECT
  cpu/blocking.cpp
  cpu/blockwise.cpp
  cpu/contraction.cpp
  cpu/direct.cpp
  cpu/integers.cpp
  cpu/loop_order.cpp
  cpu/map.cpp
  cpu/micro_kernel.cpp
  cpu/offsets.cpp
  cpu/operators.cpp
  cpu/packed.cpp
  cpu/packing.cpp
  cpu/program.cpp
  cpu/reduction.cpp
  cpu/scratch.cpp
  cpu/staging.cpp
  cpu/team.cpp
  cpu/tiny.cpp)
target_link_libraries(einloom_cpu PUBLIC einloom_internal_headers OpenMP::OpenMP_CXX)
# Only the micro-kernels fuse: elsewhere a loop's remainder could round unlike its body.
target_compile_options(einloom_cpu PRIVATE -ffp-contract=off)
set_source_files_properties(cpu/micro_kernel.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

add_library(einloom_cpu_blocks OBJECT cpu/block_lists.cpp cpu/block_products.cpp cpu/block_step.cpp)
target_link_libraries(einloom_cpu_blocks PUBLIC einloom_internal_headers OpenMP::OpenMP_CXX)
target_compile_options(einloom_cpu_blocks PRIVATE -ffp-contract=off)

add_library(einloom_runtime OBJECT
  plan/context.cpp
  plan/explanation.cpp
  plan/kernel_cache.cpp
  plan/math_settings.cpp
  plan/plan.cpp
  plan/plan_cache.cpp
  plan/plan_cache_file.cpp
  plan/plan_preference.cpp
  plan/plan_state.cpp
  plan/released_keys.cpp
  plan/structures.cpp
  plan/takeover.cpp
  plan/tuner.cpp
  tensor_map/encode.cpp)
target_link_libraries(einloom_runtime PUBLIC einloom_internal_headers OpenMP::OpenMP_CXX
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(einloom_runtime PRIVATE EINLOOM_VERSION="${PROJECT_VERSION}")
target_compile_options(einloom_runtime PRIVATE -ffp-contract=off)

add_library(einloom_network OBJECT
  network/annealing.cpp
  network/arena.cpp
  network/bisection.cpp
  network/checkpoint.cpp
  network/cutting.cpp
  network/einsum.cpp
  network/execution.cpp
  network/exponents.cpp
  network/expression.cpp
  network/fused_schedule.cpp
  network/fusion.cpp
  network/greedy.cpp
  network/half_range.cpp
  network/layout.cpp
  network/network.cpp
  network/network_plan.cpp
  network/network_state.cpp
  network/optimal.cpp
  network/packed_tree.cpp
  network/passes.cpp
  network/path.cpp
  network/picture.cpp
  network/refining.cpp
  network/reuse.cpp
  network/schedule.cpp
  network/search.cpp
  network/sliced_schedule.cpp
  network/tree.cpp)
target_link_libraries(einloom_network PUBLIC einloom_internal_headers)
# Costs pick the order of contraction, which must be the same on every host.
target_compile_options(einloom_network PRIVATE -ffp-contract=off)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(einloom_network PRIVATE -mpopcnt)
endif()

add_library(einloom_streaming OBJECT
  streaming/chunking.cpp streaming/host_link.cpp streaming/streamed_run.cpp)
target_link_libraries(einloom_streaming PUBLIC einloom_internal_headers)
target_compile_options(einloom_streaming PRIVATE -ffp-contract=off)

add_library(einloom_linalg OBJECT
  linalg/batch_layout.cpp
  linalg/cpu_solver.cpp
  linalg/device.cpp
  linalg/factorization.cpp
  linalg/factors.cpp
  linalg/gpu_solver.cpp
  linalg/gram_cascade.cpp
  linalg/lapack.cpp
  linalg/leading_subspace.cpp
  linalg/modes.cpp
  linalg/ragged_batch.cpp
  linalg/ragged_gpu_solver.cpp
  linalg/tall_qr.cpp
  linalg/truncation.cpp
  linalg/work.cpp)
target_link_libraries(einloom_linalg PUBLIC einloom_internal_headers OpenMP::OpenMP_CXX)
target_compile_options(einloom_linalg PRIVATE -ffp-contract=off)

add_library(einloom_blocks OBJECT
  blocks/block_factorization.cpp
  blocks/block_plan.cpp
  blocks/device_table.cpp
  blocks/memory.cpp
  blocks/order.cpp
  blocks/plan_state.cpp
  blocks/sector_factors.cpp
  blocks/sectors.cpp
  blocks/statement.cpp)
target_link_libraries(einloom_blocks PUBLIC einloom_internal_headers)
target_compile_options(einloom_blocks PRIVATE -ffp-contract=off)

# Bounds checks cost these parts little, and a bad index there may show only on a GPU.
if(EINLOOM_STRICT)
  foreach(part IN ITEMS einloom_runtime einloom_network einloom_streaming einloom_linalg einloom_blocks)
    target_compile_definitions(${part} PRIVATE _GLIBCXX_ASSERTIONS)
  endforeach()
endif()

set(parts ${planning} einloom_cpu einloom_cpu_blocks einloom_runtime einloom_network einloom_linalg
  einloom_blocks einloom_streaming)
if(EINLOOM_HAS_CUDA)
  include(cuda/kernels.cmake)
  list(APPEND parts einloom_compiler einloom_gpu)
else()
  target_sources(einloom_runtime PRIVATE cuda/no_toolkit.cpp linalg/libraries.cpp linalg/no_toolkit.cpp)
endif()

add_library(einloom SHARED)
add_library(einloom::einloom ALIAS einloom)
target_link_libraries(einloom PRIVATE ${parts} ${CMAKE_DL_LIBS})
target_compile_features(einloom PUBLIC cxx_std_20)
target_include_directories(einloom PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
set_target_properties(einloom PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
if(SKBUILD)
  # A wheel holds no links, so the library is one file under its soname.
  set_target_properties(einloom PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS einloom EXPORT einloom-targets LIBRARY NAMELINK_SKIP)
else()
  install(TARGETS einloom EXPORT einloom-targets)
endif()

# The same code with its internals in reach, for tests and tuning tools.
add_library(einloom_static STATIC EXCLUDE_FROM_ALL)
target_link_libraries(einloom_static PUBLIC ${parts} ${CMAKE_DL_LIBS})
