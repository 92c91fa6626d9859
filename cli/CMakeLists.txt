find_package(CLI11 REQUIRED)

# Shared with the tuning tool in bench/.
add_library(einloom_bench_support OBJECT
  cases.cpp cuda_tools.cpp host_array.cpp stopwatch.cpp test_bed.cpp)
target_include_directories(einloom_bench_support PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(einloom_bench_support PUBLIC OpenMP::OpenMP_CXX)
if(EINLOOM_HAS_CUDA)
  # The static runtime opens the driver on first use, so the program still starts without one.
  target_link_libraries(einloom_bench_support PUBLIC einloom_cuda_headers CUDA::cudart_static)
endif()

add_executable(einloom_cli
  bench_command.cpp info_command.cpp main.cpp npy.cpp options.cpp output_file.cpp plan_command.cpp
  progress.cpp run_command.cpp tune_command.cpp)
target_link_libraries(einloom_cli PRIVATE
  einloom einloom_bench_support CLI11::CLI11 nlohmann_json::nlohmann_json)
file(RELATIVE_PATH library_from_program "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(einloom_cli PROPERTIES
  OUTPUT_NAME einloom INSTALL_RPATH "$ORIGIN/${library_from_program}")
install(TARGETS einloom_cli)
