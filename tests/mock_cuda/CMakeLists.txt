# One library that stands in for NVIDIA's, in a folder for ARGAND_CUDA_LIBRARIES to name.
set(folder ${PROJECT_BINARY_DIR}/mock_cuda)
add_library(mock_cuda SHARED cublas.cpp cudnn.cpp cufft.cpp cusolver.cpp driver.cpp graphs.cpp
            memory.cpp nvrtc.cpp threads.cpp)
# Threads switch stacks with _longjmp, which the fortified version refuses.
target_compile_options(mock_cuda PRIVATE -O1 -Wall -Wextra -U_FORTIFY_SOURCE)
target_link_libraries(mock_cuda PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(mock_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
configure_file(builtins.h ${folder}/builtins.h COPYONLY)
foreach(name libcuda.so.1 libnvrtc.so.13 libcublas.so.13 libcudnn.so.9 libcufft.so.12 libcusolver.so.12)
  file(CREATE_LINK libmock_cuda.so ${folder}/${name} SYMBOLIC)
endforeach()
add_library(mock_older_nvrtc SHARED older_nvrtc.cpp)
target_link_libraries(mock_older_nvrtc PRIVATE mock_cuda)
set_target_properties(mock_older_nvrtc PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
file(CREATE_LINK libmock_older_nvrtc.so ${folder}/libnvrtc.so.12 SYMBOLIC)
