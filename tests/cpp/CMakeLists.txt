if(ARGAND_GTEST_SOURCE)
  set(INSTALL_GTEST OFF)
  set(BUILD_GMOCK OFF)
  add_subdirectory(${ARGAND_GTEST_SOURCE} googletest EXCLUDE_FROM_ALL)
else()
  find_package(GTest REQUIRED)
endif()

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(argand_tests ${tests})
target_link_libraries(argand_tests PRIVATE argand_static GTest::gtest_main)

foreach(isa IN LISTS ARGAND_ISAS)
  add_test(NAME cpp_${isa} COMMAND argand_tests --gtest_brief=1)
  set_tests_properties(cpp_${isa} PROPERTIES
    ENVIRONMENT ARGAND_ISA=${isa}
    SKIP_REGULAR_EXPRESSION "ARGAND_ISA is '${isa}', but the sets that run here")
  if(isa MATCHES "^avx")
    add_test(NAME symbols_${isa} COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.py
             ${CMAKE_NM} ${isa} $<TARGET_OBJECTS:argand_${isa}> COMMAND_EXPAND_LISTS)
  endif()
endforeach()

if(NOT CMAKE_CROSSCOMPILING)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
  add_test(NAME install_package COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
  add_test(NAME use_package COMMAND ${CMAKE_CTEST_COMMAND}
           --build-and-test ${PROJECT_SOURCE_DIR}/examples/cpp ${CMAKE_CURRENT_BINARY_DIR}/example
           --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_PREFIX_PATH=${prefix}
           --test-command fit)
  set_tests_properties(install_package PROPERTIES FIXTURES_SETUP package)
  set_tests_properties(use_package PROPERTIES FIXTURES_REQUIRED package)
endif()
