find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  bindings/blocks.cpp bindings/conversions.cpp bindings/interpreter.cpp bindings/linalg.cpp
  bindings/module.cpp bindings/network.cpp bindings/numpy_arrays.cpp bindings/runner.cpp
  bindings/runner_cache.cpp bindings/short_way.cpp bindings/views.cpp bindings/xla.cpp)
target_link_libraries(_core PRIVATE einloom Python::NumPy)
# Only the headers of XLA's foreign function interface are used; nothing of JAX is linked.
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import jaxlib; print(jaxlib.__path__[0])"
  OUTPUT_VARIABLE jaxlib OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
target_include_directories(_core SYSTEM PRIVATE "${jaxlib}/include")
set_source_files_properties(bindings/xla.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(TARGET nanobind-static)
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(nanobind-static PRIVATE -w)
endif()

# A package that works from the build folder, with PYTHONPATH=build/python.
set(package "${CMAKE_CURRENT_BINARY_DIR}/einloom")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "$ORIGIN")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/einloom"
  einloom/*.py einloom/*/__init__.py)
list(TRANSFORM modules REPLACE "/.*" "")
foreach(module IN LISTS modules)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/einloom/${module}" "${package}/${module}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/einloom-cutensor" "${package}/einloom-cutensor"
  SYMBOLIC)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION einloom)
endif()
