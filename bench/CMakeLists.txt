add_executable(einloom_sweep sweep.cpp)
target_link_libraries(einloom_sweep PRIVATE einloom_static einloom_bench_support)

add_executable(einloom_sweep_groups sweep_groups.cpp)
target_link_libraries(einloom_sweep_groups PRIVATE einloom_static einloom_bench_support)

add_executable(einloom_fit fit.cpp)
target_link_libraries(einloom_fit PRIVATE einloom_static)

if(EINLOOM_HAS_CUDA)
  add_executable(einloom_overheads overheads.cpp)
  target_link_libraries(einloom_overheads PRIVATE einloom_static einloom_bench_support)
  add_executable(einloom_math_modes math_modes.cpp)
  target_link_libraries(einloom_math_modes PRIVATE einloom_static einloom_bench_support)
endif()
