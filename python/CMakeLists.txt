execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
set_source_files_properties(${generated}/generated/bindings.cpp PROPERTIES GENERATED ON)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${bindings} ${generated}/generated/bindings.cpp)
target_include_directories(_core PRIVATE bindings)
target_link_libraries(_core PRIVATE argand_static)
target_compile_definitions(_core PRIVATE ARGAND_VERSION="${PROJECT_VERSION}")
if(NOT APPLE)
  # The module exports its entry point alone, so it can share a process with anything.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
add_dependencies(_core argand_generate)
argand_compile_by_folder(_core)

# LAPACK is loaded by its path beside the module.
execute_process(COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/bundle.py ${CMAKE_CURRENT_BINARY_DIR}/argand ${CMAKE_NM}
                COMMAND_ERROR_IS_FATAL ANY)
if(SKBUILD)
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/argand DESTINATION .)
endif()

if(SKBUILD)
  install(TARGETS _core DESTINATION argand)
  install(DIRECTORY ${generated}/stubs/ DESTINATION argand)
  argand_install_kit(argand/_kit argand/cmake)
else()
  # A package to put on PYTHONPATH, whose Python files are links to the sources.
  set(package ${CMAKE_CURRENT_BINARY_DIR}/argand)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package})
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/argand argand/*)
  foreach(entry IN LISTS entries)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/argand/${entry} ${package}/${entry} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${generated}/stubs/_core ${package}/_core SYMBOLIC)
  argand_write_config(${package}/cmake ${generated}/kit)
  # torch.compile finds its backends in the metadata that pip would have written.
  set(metadata ${CMAKE_CURRENT_BINARY_DIR}/argand_build-0.dist-info)
  file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: argand-build\nVersion: 0\n")
  file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]\nargand = argand.torch:backend\n")
endif()
