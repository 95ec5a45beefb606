# Runs the generator over the schema. Sets generated_loops to the files of pointwise loops.
argand_require_generator()

file(GLOB schema CONFIGURE_DEPENDS ops/*.yaml)
file(GLOB generator CONFIGURE_DEPENDS codegen/*.py codegen/templates/*)
foreach(file IN LISTS schema)
  get_filename_component(family ${file} NAME_WE)
  file(STRINGS ${file} pointwise REGEX "^  pointwise:")
  if(pointwise)
    list(APPEND generated_loops ${generated}/generated/loops_${family}.cpp)
  endif()
endforeach()
# A family may gain its first pointwise operator.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
set(generated_files operators.h operators.cpp meta.h composites.h terms.h cpu.h gpu.h
    batch_rules.h backends.cpp bindings.cpp)
list(TRANSFORM generated_files PREPEND ${generated}/generated/)

add_custom_command(
  OUTPUT ${generated}/stamp
  BYPRODUCTS ${generated_files} ${generated_loops} ${generated}/include/argand/ops.h
  COMMAND ${Python_EXECUTABLE} -B -m codegen ops ${generated}
  COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
  DEPENDS ${schema} ${generator}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Generating from the operator schema")
add_custom_target(argand_generate DEPENDS ${generated}/stamp)

file(GLOB device_headers CONFIGURE_DEPENDS src/math/*.h src/gpu/kernels/*.h src/cpu/simd/*.h
     src/core/dtype_traits.h include/argand/*.h)
add_custom_command(
  OUTPUT ${generated}/generated/kernel_headers.cpp
  COMMAND ${Python_EXECUTABLE} -B -m codegen.embed ${generated}/generated/kernel_headers.cpp
  DEPENDS ${device_headers} codegen/embed.py
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Embedding the headers for compiling at run time")
