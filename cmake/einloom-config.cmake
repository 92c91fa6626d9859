include("${CMAKE_CURRENT_LIST_DIR}/einloom-targets.cmake")
