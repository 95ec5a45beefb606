cmake_minimum_required(VERSION 3.22)
project(fit LANGUAGES CXX)

find_package(argand REQUIRED)
add_executable(fit fit.cpp)
target_link_libraries(fit PRIVATE argand::argand)
