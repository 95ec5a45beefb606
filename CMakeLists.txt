cmake_minimum_required(VERSION 3.22)
project(argand VERSION 0.1.0 LANGUAGES CXX)

option(ARGAND_PYTHON "Build the Python package" OFF)
# These two are for working on Argand, and may change.
option(ARGAND_TESTS "Build the C++ tests" OFF)
option(ARGAND_MOCK_CUDA "Build the mock GPU driver, as ARGAND_PYTHON with ARGAND_TESTS does" OFF)
mark_as_advanced(ARGAND_TESTS ARGAND_MOCK_CUDA)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# The hot loops are vectorised by hand, so -O3 would only cost build time.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Threads REQUIRED)
if(ARGAND_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
endif()

include(cmake/Tools.cmake)
include(cmake/Unity.cmake)
set(generated ${PROJECT_BINARY_DIR}/codegen)
add_library(argand_options INTERFACE)
target_include_directories(argand_options INTERFACE include src ${generated} ${generated}/include)
target_compile_options(argand_options INTERFACE
  ${argand_numerical_flags} -Wall -Wextra -Wno-psabi)
# A precompiled header holds its folder's path, so ccache could share no object between folders.
if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "ccache")
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # GCC clears small structs with `rep stos`, which is slow to start, on the path of every call.
  target_compile_options(argand_options INTERFACE -mstringop-strategy=libcall)
endif()
target_link_libraries(argand_options INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

include(cmake/Generate.cmake)
include(cmake/Loops.cmake)
include(cmake/Kit.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/cpu/loops/[^/]*$")
add_library(argand_objects OBJECT ${sources} ${generated}/generated/operators.cpp
            ${generated}/generated/backends.cpp ${generated}/generated/kernel_headers.cpp)
target_link_libraries(argand_objects PUBLIC argand_options)
add_dependencies(argand_objects argand_generate argand_kit)
argand_compile_by_folder(argand_objects)
# Parsing these is most of the time that a short file takes.
target_precompile_headers(argand_objects PRIVATE <algorithm> <array> <atomic> <cmath> <complex> <filesystem>
  <functional> <map> <memory> <mutex> <optional> <span> <string> <unordered_map> <variant> <vector>
  include/argand/tensor.h src/core/dtype_traits.h src/core/fail.h src/plan/program.h)

# Everything, with its internals visible: for the Python module and the tests.
add_library(argand_static STATIC $<TARGET_OBJECTS:argand_objects> ${isa_objects})
target_link_libraries(argand_static PUBLIC argand_options)
add_dependencies(argand_static argand_generate)

if(NOT SKBUILD)
  include(cmake/Package.cmake)
endif()
if(ARGAND_PYTHON)
  add_subdirectory(python)
endif()
if(ARGAND_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
if(ARGAND_MOCK_CUDA OR (ARGAND_PYTHON AND ARGAND_TESTS))
  add_subdirectory(tests/mock_cuda)
endif()
