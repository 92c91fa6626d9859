# The GPU back end: embeds the kernel sources, and compiles the built-in kernels through NVRTC.
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS kernels/*.cuh kernels/*.hpp)
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp")
add_custom_command(
  OUTPUT "${embedded}"
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${CMAKE_CURRENT_SOURCE_DIR}/kernels" "-DOUTPUT=${embedded}"
          -P "${PROJECT_SOURCE_DIR}/cmake/embed_headers.cmake"
  DEPENDS ${kernel_sources} "${PROJECT_SOURCE_DIR}/cmake/embed_headers.cmake"
  VERBATIM)

add_library(einloom_cuda_headers INTERFACE)
target_include_directories(einloom_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(einloom_cuda_headers INTERFACE
  EINLOOM_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")

add_library(einloom_compiler OBJECT cuda/compiler.cpp "${embedded}")
target_link_libraries(einloom_compiler PUBLIC einloom_internal_headers einloom_cuda_headers)

add_executable(einloom_build_images tools/build_images.cpp)
target_link_libraries(einloom_build_images PRIVATE
  ${planning} einloom_compiler OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
set_target_properties(einloom_build_images PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

set(archs ${EINLOOM_CUDA_ARCHS})
# `make run` sets this in the environment, since in the cache it would also thin out a later install.
if(NOT archs AND DEFINED ENV{EINLOOM_PREFERS_NATIVE})
  set(archs native)
elseif(NOT archs)
  set(archs 80 90 100 120)
endif()
if(archs STREQUAL "native")
  # Machine code runs on the later minor versions of its major one. With no GPU the list is empty.
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE capabilities ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" archs "${capabilities}")
  list(TRANSFORM archs REPLACE "\\.[0-9]" "0")
  # Any other card translates sm_80's PTX.
  list(TRANSFORM archs REPLACE "^(70|110|1[3-9]0)$" "80")
  if(CUDAToolkit_VERSION VERSION_LESS 12.8)
    list(TRANSFORM archs REPLACE "^1.0$" "80")
  endif()
  list(REMOVE_DUPLICATES archs)
  message(STATUS "einloom: built-in kernels for this machine's GPUs: [${archs}]")
elseif(CUDAToolkit_VERSION VERSION_LESS 12.8)
  list(REMOVE_ITEM archs 100 120)
endif()
set(images "${CMAKE_CURRENT_BINARY_DIR}/builtin_images")
set(EINLOOM_IMAGE_CACHE "${images}.cache" CACHE PATH "Compiled kernels, which builds may share")
# This takes minutes once. From then on it compiles only the kernels whose headers have changed.
add_custom_command(
  OUTPUT "${images}.cpp" "${images}.bin"
  COMMAND einloom_build_images "${CUDAToolkit_BIN_DIR}/fatbinary" "${images}"
          "$<IF:$<BOOL:${EINLOOM_STRICT}>,fail-on-spill,allow-spill>" "${EINLOOM_IMAGE_CACHE}"
          ${archs}
  DEPENDS einloom_build_images
  COMMENT "Compiling the built-in kernels"
  VERBATIM)

add_library(einloom_gpu OBJECT
  cuda/driver.cpp cuda/event_timer.cpp cuda/gpu.cpp cuda/jit.cpp cuda/launcher.cpp
  cuda/loaded_kernels.cpp cuda/profiler_range.cpp cuda/tensor_map.cpp linalg/cuda_device.cpp
  linalg/libraries.cpp
  "${images}.cpp")
set_source_files_properties("${embedded}" "${images}.cpp" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(einloom_gpu PUBLIC einloom_internal_headers einloom_cuda_headers)
