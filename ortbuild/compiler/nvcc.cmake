# Makes nvcc's output the same in every folder and at every run.
#
# nvcc names a file's private symbols after its full path and its first ordinary global symbol. A file of templates has
# none, and gets the process id instead. So every file is given one path, and a symbol of its own.

function(ortbuild_steady_nvcc)
  if(NOT CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA" OR CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
    return()
  endif()
  set(header "${ORTBUILD_DIR}/unit.h")
  file(CONFIGURE OUTPUT "${header}" CONTENT "#ifdef ORTBUILD_UNIT\nchar ORTBUILD_UNIT = 1;\n#endif\n")
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cu$")
    if(sources)
      target_compile_options(${target} PRIVATE
        "$<$<COMPILE_LANGUAGE:CUDA>:-Xcudafe=--orig_src_path_name=/ortbuild>"
        "$<$<COMPILE_LANGUAGE:CUDA>:SHELL:-include \"${header}\">")
    endif()
    foreach(source IN LISTS sources)
      string(REPLACE "${ORTBUILD_WORKSPACE}" "" inside "${source}")
      string(MD5 tag "${inside}")
      set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_DEFINITIONS "ORTBUILD_UNIT=ortbuild_unit_${tag}")
    endforeach()
  endforeach()
endfunction()

cmake_language(DEFER CALL ortbuild_steady_nvcc)
