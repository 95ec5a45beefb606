# argand_add_extension(NAME SCHEMA file.yaml HEADER file.h) builds pointwise operators as NAME.so,
# which argand.extensions.load opens. NAME is a target: what it links to or defines, all its
# sources get. The build needs a Python with jinja2 and pyyaml.
function(argand_add_extension name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "SCHEMA;HEADER" "")
  if(given_UNPARSED_ARGUMENTS OR NOT given_SCHEMA OR NOT given_HEADER)
    message(FATAL_ERROR "Usage: argand_add_extension(NAME SCHEMA file.yaml HEADER file.h)")
  endif()
  cmake_path(ABSOLUTE_PATH given_SCHEMA)
  cmake_path(ABSOLUTE_PATH given_HEADER)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH kit)
  include(${kit}/cmake/Build.cmake)
  include(${kit}/cmake/InstructionSets.cmake)
  include(${kit}/cmake/Tools.cmake)

  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
  argand_require_generator()
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name}_generated)
  add_custom_command(
    OUTPUT ${generated}/stamp
    BYPRODUCTS ${generated}/extension.cpp ${generated}/loops.cpp
    COMMAND ${Python_EXECUTABLE} -B -m codegen.extension ${name} ${given_SCHEMA} ${given_HEADER} ${generated}
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
    DEPENDS ${given_SCHEMA} ${given_HEADER} ${kit}/src/generated/identity.h
    WORKING_DIRECTORY ${kit}
    COMMENT "Generating the extension ${name}"
    VERBATIM)
  add_custom_target(${name}_generate DEPENDS ${generated}/stamp)

  # The loops are useless unoptimised, and wrong with fast maths, whatever the build type says.
  set(options -O2 -fno-fast-math ${argand_numerical_flags} -Wno-psabi)
  add_library(${name} MODULE ${generated}/extension.cpp)
  set(targets ${name})
  # Narrowest first: of an inline function that several sets define, the linker keeps the first.
  foreach(isa IN LISTS argand_kit_isas)
    add_library(${name}_${isa} OBJECT ${generated}/loops.cpp)
    target_compile_options(${name}_${isa} PRIVATE $<TARGET_PROPERTY:${name},COMPILE_OPTIONS>
                           -DARGAND_ISA=${isa} ${flags_${isa}})
    target_compile_definitions(${name}_${isa} PRIVATE $<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>)
    target_include_directories(${name}_${isa} PRIVATE $<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>)
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:${name}_${isa}>)
    list(APPEND targets ${name}_${isa})
  endforeach()
  target_compile_options(${name} PRIVATE ${options})
  target_include_directories(${name} PRIVATE ${kit}/include ${kit}/src)
  set_target_properties(${name} PROPERTIES PREFIX "")
  foreach(target IN LISTS targets)
    add_dependencies(${target} ${name}_generate)
    target_compile_features(${target} PRIVATE cxx_std_20)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_SCAN_FOR_MODULES OFF
                          CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  endforeach()
endfunction()
