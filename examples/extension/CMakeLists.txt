cmake_minimum_required(VERSION 3.22)
project(airfoil LANGUAGES CXX)

find_package(argand REQUIRED COMPONENTS extension)
argand_add_extension(airfoil SCHEMA airfoil.yaml HEADER airfoil.h)
