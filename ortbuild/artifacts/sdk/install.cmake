
# install(IMPORTED_RUNTIME_ARTIFACTS) copies only the library itself, which does not load without its providers and the
# libraries that came with it. So wherever a project installs it, those follow. Nothing is installed otherwise.
if(TARGET onnxruntime::onnxruntime AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.21 AND NOT CMAKE_SKIP_INSTALL_RULES)
  get_target_property(_onnxruntime_library onnxruntime::onnxruntime LOCATION)
  set(_onnxruntime_rule "set(_onnxruntime_library [=[${_onnxruntime_library}]=])" [[
    get_filename_component(_onnxruntime_name "${_onnxruntime_library}" NAME)
    get_filename_component(_onnxruntime_folder "${_onnxruntime_library}" DIRECTORY)
    file(GLOB _onnxruntime_companions "${_onnxruntime_folder}/*")
    list(FILTER _onnxruntime_companions INCLUDE REGEX "[.](so[.0-9]*|dll|dylib)$")
    list(FILTER _onnxruntime_companions EXCLUDE REGEX "/lib(onnxruntime|stdc[+][+])[.]so$")
    foreach(_onnxruntime_file ${CMAKE_INSTALL_MANIFEST_FILES})
      get_filename_component(_onnxruntime_installed "${_onnxruntime_file}" NAME)
      list(FIND _onnxruntime_completed "${_onnxruntime_file}" _onnxruntime_index)
      if("${_onnxruntime_installed}" STREQUAL "${_onnxruntime_name}" AND _onnxruntime_index EQUAL -1)
        list(APPEND _onnxruntime_completed "${_onnxruntime_file}")
        get_filename_component(_onnxruntime_destination "${_onnxruntime_file}" DIRECTORY)
        file(INSTALL ${_onnxruntime_companions} DESTINATION "${_onnxruntime_destination}" USE_SOURCE_PERMISSIONS)
      endif()
    endforeach()
  ]])
  string(REPLACE ";" "\n" _onnxruntime_rule "${_onnxruntime_rule}")
  set_property(GLOBAL PROPERTY _ONNXRUNTIME_INSTALL_RULE "${_onnxruntime_rule}")

  function(_onnxruntime_add_install_rule)
    get_property(rule GLOBAL PROPERTY _ONNXRUNTIME_INSTALL_RULE)
    install(CODE "${rule}" ALL_COMPONENTS)
  endfunction()
  # The rule must come after the project's own. Under old policies, a subdirectory's come after those of the top.
  cmake_language(DEFER CALL _onnxruntime_add_install_rule)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _onnxruntime_add_install_rule)
endif()
