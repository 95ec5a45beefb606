# Compiles src/cpu/loops once an instruction set. Sets isa_objects, narrowest set first.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(default_isas baseline avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(default_isas neon)
else()
  set(default_isas baseline)
endif()
set(ARGAND_ISAS "${default_isas}" CACHE STRING "The instruction sets to build, narrowest first")

# Baseline serves processors too old to be fast, so it is built for size and build time.
set(flags_baseline -DARGAND_COMPACT_CODE -O1)
# A loop of a few instructions loses a third of its speed if it straddles a cache line.
set(tight_loops -falign-loops=64 $<$<CXX_COMPILER_ID:GNU>:-funswitch-loops>)
set(flags_avx2 -mavx2 -mfma -mf16c ${tight_loops})
# GCC 12 warns about the deliberately undefined registers in its own AVX-512 header.
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl
    -Wno-uninitialized $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
set(flags_neon "")
# For tests on processors without AVX-512: its vector width, on portable code.
set(flags_portable512 ${flags_baseline} -DARGAND_REGISTER_BYTES=64)

file(GLOB loops CONFIGURE_DEPENDS src/cpu/loops/*.cpp)
set(isa_list "")
foreach(isa IN LISTS ARGAND_ISAS)
  if(NOT DEFINED flags_${isa})
    message(FATAL_ERROR "ARGAND_ISAS names '${isa}', which is not an instruction set")
  endif()
  add_library(argand_${isa} OBJECT ${loops} ${generated_loops})
  target_link_libraries(argand_${isa} PRIVATE argand_options)
  target_compile_options(argand_${isa} PRIVATE -DARGAND_ISA=${isa} ${flags_${isa}})
  add_dependencies(argand_${isa} argand_generate)
  list(APPEND isa_objects $<TARGET_OBJECTS:argand_${isa}>)
  string(APPEND isa_list " X(${isa}, __VA_ARGS__)")
endforeach()
file(CONFIGURE OUTPUT ${generated}/generated/isa_list.h
     CONTENT "#pragma once\n#define ARGAND_FOR_EACH_ISA(X, ...)${isa_list}\n")
