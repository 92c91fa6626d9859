find_package(GTest REQUIRED)
find_package(Boost REQUIRED COMPONENTS context)

add_library(einloom_test_support STATIC
  support/block_case.cpp support/chain_case.cpp
  support/factor_check.cpp support/fma_loop.cpp support/random_case.cpp
  support/reference.cpp support/test_case.cpp)
target_include_directories(einloom_test_support PUBLIC .)
target_link_libraries(einloom_test_support PUBLIC einloom_static GTest::gtest_main)

add_library(einloom_test_suite OBJECT
  suite/accuracy_test.cpp suite/coupling_test.cpp suite/fused_kernels_test.cpp
  suite/half_range_test.cpp suite/integers_test.cpp suite/known_faults_test.cpp
  suite/math_modes_test.cpp suite/operation_faults_test.cpp suite/random_test.cpp)
target_link_libraries(einloom_test_suite PUBLIC einloom_test_support)

# Caches, tuning and logging, on a fake GPU. A program of its own, for ThreadSanitizer.
add_executable(einloom_host_tests
  host/disk_cache_test.cpp host/log_test.cpp host/plan_cache_test.cpp host/released_tuning_test.cpp
  host/takeover_test.cpp host/tuner_test.cpp)
target_link_libraries(einloom_host_tests PRIVATE einloom_test_support)
target_compile_definitions(einloom_host_tests PRIVATE
  EINLOOM_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
add_test(NAME host COMMAND einloom_host_tests)

add_executable(einloom_tests
  blocks/block_factorization_test.cpp
  blocks/block_plan_test.cpp
  cpu/contraction_test.cpp
  linalg/factorization_test.cpp
  network/einsum_test.cpp
  network/fusion_test.cpp
  network/long_runs_test.cpp
  network/network_test.cpp
  network/path_test.cpp
  plan/algorithms_test.cpp
  plan/math_settings_test.cpp
  plan/plan_test.cpp
  planner/launches_test.cpp
  planner/planner_test.cpp
  problem/operations_test.cpp
  problem/overlap_test.cpp
  problem/problem_test.cpp
  support/enums_test.cpp
  support/library_runners.cpp
  tensor_map/builder_test.cpp)
target_link_libraries(einloom_tests PRIVATE einloom_test_suite einloom_bench_support)
if(EINLOOM_HAS_CUDA)
  target_sources(einloom_tests PRIVATE
    cuda/batch_groups_test.cpp cuda/compiler_test.cpp cuda/launcher_test.cpp cuda/reset_test.cpp
    cuda/store_warps_test.cpp cuda/tensor_map_test.cpp
    cuda/tuning_test.cpp)
  target_compile_definitions(einloom_tests PRIVATE
    EINLOOM_CASES_DIR="${PROJECT_SOURCE_DIR}/bench/cases")
endif()
add_test(NAME library COMMAND einloom_tests)
# The tests run plans from several threads, whose OpenMP teams must not spin against each other.
set_tests_properties(library PROPERTIES ENVIRONMENT
  "OMP_WAIT_POLICY=passive;EINLOOM_KERNEL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernels")

# A client of the C interface, built on NVIDIA's header where its package is installed.
file(GLOB vendor_headers "${PROJECT_SOURCE_DIR}/.venv/lib/*/site-packages/cutensor/include")
add_executable(einloom_cutensor_tests
  compat/block_sparse_test.cpp compat/interface_test.cpp compat/operations_test.cpp)
target_link_libraries(einloom_cutensor_tests PRIVATE einloom_cutensor einloom GTest::gtest_main)
target_include_directories(einloom_cutensor_tests PRIVATE .)
if(EINLOOM_HAS_CUDA AND vendor_headers)
  target_include_directories(einloom_cutensor_tests SYSTEM PRIVATE ${vendor_headers})
  target_link_libraries(einloom_cutensor_tests PRIVATE einloom_cuda_headers)
else()
  target_include_directories(einloom_cutensor_tests SYSTEM PRIVATE ../compat/cutensor/include)
endif()
add_test(NAME cutensor_client COMMAND einloom_cutensor_tests)
set_tests_properties(cutensor_client PROPERTIES ENVIRONMENT
  "EINLOOM_KERNEL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernels")

add_test(NAME install COMMAND "${CMAKE_COMMAND}" "-DBUILD=${PROJECT_BINARY_DIR}"
  "-DSOURCE=${PROJECT_SOURCE_DIR}" -P "${CMAKE_CURRENT_SOURCE_DIR}/install_test.cmake")

# The kernels' source on the host. The fiber scheduler and the tensor cores are not instrumented.
add_library(einloom_emulator OBJECT emulation/block.cpp emulation/host_mma.cpp)
target_include_directories(einloom_emulator PUBLIC .)
target_compile_options(einloom_emulator PUBLIC -fno-strict-aliasing -ffp-contract=off)
target_link_libraries(einloom_emulator PUBLIC einloom_internal_headers Boost::context)

# Apart from the tests, so that this long compilation need not wait for the built-in kernels.
add_library(einloom_host_kernels OBJECT
  emulation/host_box_kernels.cpp emulation/host_fused_kernels.cpp emulation/host_integer_kernels.cpp
  emulation/host_coupling_kernels.cpp emulation/host_memory.cpp emulation/host_pedantic_kernels.cpp
  emulation/host_ragged_kernels.cpp emulation/host_sliced_kernels.cpp
  emulation/host_small_kernels.cpp emulation/host_tile_kernels.cpp)
set(sanitizers -fsanitize=address,alignment -fno-sanitize-recover=all)
target_compile_options(einloom_host_kernels PUBLIC ${sanitizers} -O1)
# Inline checks would more than double the time that the kernels take to compile.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(einloom_host_kernels PUBLIC
    --param=asan-instrumentation-with-call-threshold=0)
endif()
target_link_options(einloom_host_kernels PUBLIC ${sanitizers})
target_link_libraries(einloom_host_kernels PUBLIC einloom_emulator)

add_executable(einloom_emulation_tests
  emulation/emulated_runners.cpp emulation/host_jit.cpp emulation/host_launcher.cpp
  emulation/matrix_kernels_test.cpp emulation/ragged_kernels_test.cpp
  emulation/specialized_kernels_test.cpp)
# JIT kernels are compiled while the tests run, and find the emulator in this program.
set_target_properties(einloom_emulator einloom_host_kernels einloom_emulation_tests
  PROPERTIES UNITY_BUILD OFF ENABLE_EXPORTS ON CXX_VISIBILITY_PRESET default)
string(JOIN " " host_jit "${CMAKE_CXX_COMPILER}" -std=c++20 -shared -fPIC -fvisibility=hidden
  -fno-strict-aliasing -ffp-contract=off -Wno-psabi ${sanitizers} -include emulation/host_entry.hpp
  "-I'${CMAKE_CURRENT_SOURCE_DIR}'" "-I'${PROJECT_SOURCE_DIR}/src'" "-I'${PROJECT_SOURCE_DIR}/include'")
set_source_files_properties(emulation/host_jit.cpp
  PROPERTIES COMPILE_OPTIONS -Wno-psabi COMPILE_DEFINITIONS "EINLOOM_HOST_JIT=\"${host_jit}\"")
target_link_libraries(einloom_emulation_tests PRIVATE
  einloom_test_suite einloom_host_kernels einloom_emulator)
add_test(NAME emulated_kernels COMMAND einloom_emulation_tests)
