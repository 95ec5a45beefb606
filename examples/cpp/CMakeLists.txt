cmake_minimum_required(VERSION 3.22)
project(fit LANGUAGES CXX)

find_package(argand REQUIRED)
foreach(example fit run_graph)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE argand::argand)
endforeach()
