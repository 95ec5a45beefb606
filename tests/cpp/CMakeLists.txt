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
argand_compile_by_folder(argand_tests)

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
  set_tests_properties(use_package PROPERTIES FIXTURES_REQUIRED package FIXTURES_SETUP examples)
  if(ARGAND_PYTHON)
    # A graph that Python saved, run by a program without Python.
    set(graph ${CMAKE_CURRENT_BINARY_DIR}/example/sums.graph)
    add_test(NAME save_graph COMMAND ${Python_EXECUTABLE} -c
             "import argand as ag; w = ag.asarray([1., 10., 100.]); ag.jit.save(lambda x: ag.cumulative_sum(x * w, axis=1), '${graph}', [ag.jit.InputSpec([-1, 3])])")
    add_test(NAME run_graph COMMAND ${CMAKE_CURRENT_BINARY_DIR}/example/run_graph ${graph} 1 2 3)
    set_tests_properties(save_graph PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
                         FIXTURES_REQUIRED examples FIXTURES_SETUP graph)
    set_tests_properties(run_graph PROPERTIES FIXTURES_REQUIRED graph PASS_REGULAR_EXPRESSION "^1 21 321\n")
  endif()
endif()
