# The wheel has the headers, and no project.
add_library(cudnn_frontend INTERFACE)
target_include_directories(cudnn_frontend INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/include")
