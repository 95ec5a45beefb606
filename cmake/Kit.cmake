# The kit: the headers, generator and CMake helper with which extensions are built.
include(CMakePackageConfigHelpers)

file(GLOB_RECURSE kit_sources CONFIGURE_DEPENDS cmake/*.cmake include/*.h src/*.h)
add_custom_command(
  OUTPUT ${generated}/kit_stamp
  BYPRODUCTS ${generated}/generated/identity.h
  COMMAND ${Python_EXECUTABLE} -B -m codegen.kit ${generated} ${PROJECT_VERSION} ${ARGAND_ISAS}
  COMMAND ${CMAKE_COMMAND} -E touch ${generated}/kit_stamp
  DEPENDS ${kit_sources} ${schema} ${generator} ${generated}/generated/isa_list.h
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Gathering the kit for extensions")
add_custom_target(argand_kit DEPENDS ${generated}/kit_stamp)

# Writes the files that find_package reads. `kit` is absolute, or relative to where they end up.
function(argand_write_config folder kit)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/argand-config.cmake.in ${folder}/argand-config.cmake @ONLY)
  write_basic_package_version_file(${folder}/argand-config-version.cmake COMPATIBILITY AnyNewerVersion)
endfunction()

function(argand_install_kit kit_folder config_folder)
  install(DIRECTORY ${generated}/kit/ DESTINATION ${kit_folder})
  cmake_path(ABSOLUTE_PATH kit_folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE kit)
  cmake_path(ABSOLUTE_PATH config_folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE config)
  cmake_path(RELATIVE_PATH kit BASE_DIRECTORY ${config})
  argand_write_config(${PROJECT_BINARY_DIR}/config ${kit})
  install(DIRECTORY ${PROJECT_BINARY_DIR}/config/ DESTINATION ${config_folder})
endfunction()
