# Clang's flags for a sanitized build. scripts/sanitized passes this file as
# CMAKE_PROJECT_argand_INCLUDE, with ARGAND_SANITIZER set to address or thread.
add_compile_options(-gline-tables-only -fno-omit-frame-pointer -DARGAND_COMPACT_CODE)
if(ARGAND_SANITIZER STREQUAL "thread")
  set(checks -fsanitize=thread)
else()
  # vptr and function need type information that hidden visibility withholds.
  set(checks -fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
add_compile_options(${checks})
add_link_options(${checks})

# All but the loops are left unoptimised, which compiles fastest and removes no faulty access.
function(argand_tune_for_sanitizers)
  foreach(isa IN LISTS ARGAND_ISAS)
    # Pointer checks would keep every vector in memory, and make the build ten times as slow.
    target_compile_options(argand_${isa} PRIVATE -O1 -fno-sanitize=null,alignment,object-size,pointer-overflow)
    if(ARGAND_SANITIZER STREQUAL "address")
      # The same checks as calls, with which unrolled loops compile in little over half the time.
      target_compile_options(argand_${isa} PRIVATE -fsanitize-address-outline-instrumentation)
    endif()
  endforeach()
  if(ARGAND_SANITIZER STREQUAL "address")
    # The coverage that guides scripts/fuzz.
    target_compile_options(argand_objects PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
    target_compile_options(_core PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  endif()
  # The mock driver's threads switch stacks by hand.
  target_compile_options(mock_cuda PRIVATE -fno-sanitize=all)
endfunction()
cmake_language(DEFER CALL argand_tune_for_sanitizers)
