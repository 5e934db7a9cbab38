# `optimize: size`. A model spends its time in the kernels and in MLAS, so those keep ORT's own flags.

set(ORTBUILD_SMALL_TARGETS
  onnxruntime_framework onnxruntime_graph onnxruntime_optimizer onnxruntime_session onnxruntime_lora
  onnxruntime_common onnxruntime_flatbuffers onnxruntime_pybind11_state
  onnx onnx_proto flatbuffers libprotobuf-lite libprotobuf)
# These lie in small targets, and do a kernel's work: they loop over whole tensors, or hand the loops to threads.
set(ORTBUILD_HOT_SOURCES core/framework/transpose_helper.cc core/framework/murmurhash3.cc core/common/threadpool.cc)

function(ortbuild_compile_for_size)
  ortbuild_abseil_archives("${CMAKE_CURRENT_SOURCE_DIR}" abseil)
  foreach(target IN LISTS ORTBUILD_SMALL_TARGETS abseil)
    ortbuild_is_compiled_here(${target} is_compiled)
    if(is_compiled)
      target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Os>")
    endif()
  endforeach()
  foreach(source IN LISTS ORTBUILD_HOT_SOURCES)
    set_property(SOURCE "${ONNXRUNTIME_ROOT}/${source}" APPEND PROPERTY COMPILE_OPTIONS -O3)
  endforeach()
endfunction()

# schema_tables.py writes the folder's headers. Only this source registers the schemas.
function(ortbuild_use_reduced_schemas)
  if(onnxruntime_REDUCED_OPS_BUILD)
    set_property(SOURCE "${ONNXRUNTIME_ROOT}/core/session/environment.cc"
      APPEND PROPERTY INCLUDE_DIRECTORIES "${CMAKE_BINARY_DIR}/ortbuild-schemas")
  endif()
endfunction()

# Templates give many functions with the same code. GNU's default linker cannot fold them into one.
# ORT's builds for Windows fold them too, so its code does not count on distinct addresses.
function(ortbuild_fold_identical_code)
  include(CheckLinkerFlag)
  foreach(linker gold lld)
    set(options -fuse-ld=${linker} -Wl,--icf=all -Wl,-O2)
    check_linker_flag(CXX "${options}" ORTBUILD_CAN_FOLD_WITH_${linker})
    if(ORTBUILD_CAN_FOLD_WITH_${linker})
      foreach(target onnxruntime onnxruntime_pybind11_state)
        if(TARGET ${target})
          target_link_options(${target} PRIVATE ${options})
        endif()
      endforeach()
      return()
    endif()
  endforeach()
  message(STATUS "Neither gold nor lld is installed, so identical code is not folded.")
endfunction()

cmake_language(DEFER CALL ortbuild_compile_for_size)
cmake_language(DEFER CALL ortbuild_use_reduced_schemas)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  cmake_language(DEFER CALL ortbuild_fold_identical_code)
endif()
