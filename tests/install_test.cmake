# Script: installs BUILD, then builds and runs the examples against that as an outside project.
set(work "${BUILD}/install_test")
file(REMOVE_RECURSE "${work}")
foreach(command IN ITEMS
    "${CMAKE_COMMAND};--install;${BUILD};--prefix;${work}/prefix"
    "${work}/prefix/bin/einloom;info"
    "${CMAKE_COMMAND};-S;${SOURCE}/examples;-B;${work}/build;-DCMAKE_PREFIX_PATH=${work}/prefix"
    "${CMAKE_COMMAND};--build;${work}/build"
    "${work}/build/contract")
  execute_process(COMMAND ${command} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
