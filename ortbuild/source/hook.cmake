# ORT's project() call includes this file. Its work is put off until every target exists.

include("${CMAKE_CURRENT_LIST_DIR}/settings.cmake")
set(ORTBUILD_DIR "${CMAKE_BINARY_DIR}/ortbuild")
file(REMOVE "${ORTBUILD_DIR}/inventory.txt")

# __FILE__ and debug information then hold no path of this machine. The later, longer prefix wins.
foreach(mapping "${ORTBUILD_CACHE}=/ortbuild/cache" "${ORTBUILD_WORKSPACE}=/ortbuild")
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang>:-ffile-prefix-map=${mapping}>"
                      "$<$<COMPILE_LANG_AND_ID:C,GNU,Clang,AppleClang>:-ffile-prefix-map=${mapping}>")
  # nvcc has no such option. Under ccache its paths are relative, and this one would only cause misses.
  if(UNIX AND NOT CMAKE_CUDA_COMPILER_LAUNCHER)
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-ffile-prefix-map=${mapping}>")
  endif()
endforeach()

if(ORTBUILD_OLD_STRING_ABI)
  add_compile_definitions(_GLIBCXX_USE_CXX11_ABI=0)
endif()

# Only the binding depends on Python, so one core serves every version, and a foreign one too.
function(ortbuild_use_python_headers)
  if(TARGET onnxruntime_pybind11_state)
    target_include_directories(onnxruntime_pybind11_state SYSTEM BEFORE PRIVATE ${ORTBUILD_PYTHON_HEADERS})
  endif()
endfunction()

if(ORTBUILD_PYTHON_HEADERS)
  cmake_language(DEFER CALL ortbuild_use_python_headers)
endif()
if(ORTBUILD_ACCELERATE AND NOT MSVC)
  include("${CMAKE_CURRENT_LIST_DIR}/slots.cmake")
endif()
