find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
# The static one, where there is a choice, so that the program runs where minizip is not installed.
find_library(EINLOOM_MINIZIP NAMES libminizip.a minizip REQUIRED)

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
  bench_command.cpp info_command.cpp main.cpp npy.cpp npz.cpp options.cpp
  peer.cpp plan_command.cpp progress.cpp run_command.cpp tune_command.cpp)
# For support/output_file.hpp alone.
target_include_directories(einloom_cli PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(einloom_cli PRIVATE "${PROJECT_SOURCE_DIR}/compat/cutensor/include")
target_link_libraries(einloom_cli PRIVATE
  einloom ${CMAKE_DL_LIBS} einloom_bench_support CLI11::CLI11 nlohmann_json::nlohmann_json
  "${EINLOOM_MINIZIP}" ZLIB::ZLIB)
file(RELATIVE_PATH library_from_program "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(einloom_cli PROPERTIES
  OUTPUT_NAME einloom INSTALL_RPATH "$ORIGIN/${library_from_program}")
install(TARGETS einloom_cli)
