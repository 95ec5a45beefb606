# An extension with each kind of entry, and one that cannot run on a GPU.
cmake_minimum_required(VERSION 3.22)
project(trial LANGUAGES CXX)

find_package(argand REQUIRED COMPONENTS extension)
argand_add_extension(trial SCHEMA trial.yaml HEADER trial.h)
argand_add_extension(hosted SCHEMA hosted.yaml HEADER hosted.h)
target_compile_definitions(hosted PRIVATE ROOT=std::cbrt)
target_link_options(hosted PRIVATE -ffast-math)
foreach(name trial hosted)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Werror)
  # The Python module has no symbols to offer.
  target_link_options(${name} PRIVATE LINKER:-z,defs)
endforeach()
