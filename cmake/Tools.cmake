# What Argand and its extensions both need of the compiler and of Python.

# Each FMA is written out, so that every instruction set gives the same results.
set(argand_numerical_flags -ffp-contract=off -fno-math-errno -fno-semantic-interposition)

function(argand_require_generator)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import jinja2, yaml" RESULT_VARIABLE missing ERROR_QUIET)
  if(missing)
    message(FATAL_ERROR "Building needs two Python packages: ${Python_EXECUTABLE} -m pip install jinja2 pyyaml")
  endif()
endfunction()
