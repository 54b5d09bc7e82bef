# Writes generated/built_in_recipes.inc, a {name, JSON text} row for each file in recipes/.
file(GLOB RECIPE_FILES CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/recipes/*.json)
list(FILTER RECIPE_FILES EXCLUDE REGEX "\\.schema\\.json$")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${RECIPE_FILES})

set(RECIPE_ROWS "")
foreach(path ${RECIPE_FILES})
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(REGEX REPLACE "\n *" "" text "${text}")
  string(APPEND RECIPE_ROWS "{\"${name}\", R\"json(${text})json\"},\n")
endforeach()

# This leaves an unchanged file alone, so nothing is compiled again.
file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/built_in_recipes.inc CONTENT "@RECIPE_ROWS@" @ONLY)

# Recipes' regexes are Python's, so their idea of letters and case comes from the toolchain's Python.
set(UNICODE_SCRIPT ${CMAKE_SOURCE_DIR}/core/rules/recipe/regex/unicode_tables.py)
set(UNICODE_TABLES ${CMAKE_BINARY_DIR}/generated/unicode_tables.inc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${UNICODE_SCRIPT})
if(${UNICODE_SCRIPT} IS_NEWER_THAN ${UNICODE_TABLES})
  execute_process(COMMAND ${TOOLCHAIN_PREFIX}/bin/python3 ${UNICODE_SCRIPT}
                  OUTPUT_VARIABLE tables COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE ${UNICODE_TABLES} "${tables}")
endif()
