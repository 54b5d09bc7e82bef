# Parsing and instantiating the same templates is most of a file's compile time, so a folder compiles
# as one unit, and so do the files that use JSON. File-local names must be unique within a unit.
# CMake's own unity files hold absolute paths, which would keep the compiler cache from serving
# another checkout.
function(group_into_units result)
  foreach(source ${ARGN})
    file(RELATIVE_PATH path ${CMAKE_SOURCE_DIR} ${source})
    cmake_path(GET path PARENT_PATH folder)
    if(path MATCHES "^core/.*_json[.]cpp$")
      set(folder core/json)
    endif()
    # `using enum` would reach into the next file, and clang-tidy finds an unused using-declaration
    # only in a file on its own.
    file(STRINGS ${source} enums REGEX "^using enum ")
    file(STRINGS ${source} declarations REGEX "^ *using [a-z_]+::")
    if(enums OR (declarations AND NOT EMSCRIPTEN))
      list(APPEND units ${source})
    else()
      list(APPEND folders ${folder})
      string(APPEND text_${folder} "#include \"${path}\"  // NOLINT(bugprone-suspicious-include)\n")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES folders)
  foreach(folder ${folders})
    file(CONFIGURE OUTPUT units/${folder}.cpp CONTENT "${text_${folder}}")
    list(APPEND units ${CMAKE_BINARY_DIR}/units/${folder}.cpp)
  endforeach()
  set(${result} ${units} PARENT_SCOPE)
endfunction()
