# The C++ package: find_package(argand) gives the target argand::argand.
include(GNUInstallDirs)

add_library(argand SHARED $<TARGET_OBJECTS:argand_objects> ${isa_objects})
add_library(argand::argand ALIAS argand)
add_dependencies(argand argand_generate)
target_link_libraries(argand PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_features(argand PUBLIC cxx_std_20)
target_include_directories(argand PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${generated}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(argand PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/argand)
install(TARGETS argand EXPORT argand)
install(DIRECTORY include/argand ${generated}/include/argand TYPE INCLUDE)
install(EXPORT argand NAMESPACE argand:: FILE argand-targets.cmake DESTINATION ${config_folder})
argand_install_kit(${CMAKE_INSTALL_DATADIR}/argand ${config_folder})
