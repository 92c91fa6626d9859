# Also a model for outside projects: the tests build this folder against an installed einloom.
cmake_minimum_required(VERSION 3.25)
project(einloom_examples LANGUAGES CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(einloom REQUIRED)
endif()

add_executable(contract contract.cpp)
target_link_libraries(contract PRIVATE einloom::einloom)
