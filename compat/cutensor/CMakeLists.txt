add_library(einloom_cutensor SHARED
  block_sparse.cpp boundary.cpp descriptors.cpp execution.cpp handles.cpp logger.cpp plans.cpp
  statement.cpp types.cpp unsupported.cpp)
set_source_files_properties(unsupported.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(einloom_cutensor PRIVATE include)
target_link_libraries(einloom_cutensor PRIVATE einloom ${CMAKE_DL_LIBS})
if(EINLOOM_HAS_CUDA)
  target_link_libraries(einloom_cutensor PRIVATE einloom_cuda_headers)
endif()

add_library(einloom_cutensor_mg SHARED multi_gpu.cpp)

# In a folder of their own, where no loader looks unless it is told to.
function(stand_in target name map)
  set(script "${CMAKE_CURRENT_SOURCE_DIR}/${map}")
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION 2 LINK_DEPENDS "${script}" INSTALL_RPATH "$ORIGIN/.."
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/einloom-cutensor")
endfunction()
stand_in(einloom_cutensor cutensor symbols.map)
stand_in(einloom_cutensor_mg cutensorMg multi_gpu.map)

if(SKBUILD)
  install(TARGETS einloom_cutensor einloom_cutensor_mg
          LIBRARY DESTINATION einloom/einloom-cutensor)
  install(DIRECTORY include DESTINATION einloom/einloom-cutensor)
else()
  install(TARGETS einloom_cutensor einloom_cutensor_mg
          LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/einloom-cutensor")
  install(DIRECTORY include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/einloom-cutensor")
endif()
