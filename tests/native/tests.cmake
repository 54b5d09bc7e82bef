# Parsing these is half of each file's compile and lint time. The WebAssembly build goes without,
# which lets the compiler cache serve other checkouts, and shows up any missing include.
target_precompile_headers(core PRIVATE
  <algorithm> <array> <cmath> <functional> <map> <memory> <numeric> <optional> <set> <span>
  <stdexcept> <string> <unordered_map> <variant> <vector>)
target_precompile_headers(kernels REUSE_FROM core)

# Instantiating the same templates is most of the rest, so a folder compiles as one unit, and so do
# the files that use JSON. Clang-tidy finds an unused using-declaration only in a file on its own.
set_target_properties(core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source ${CORE_SOURCES})
  file(STRINGS ${source} using_declarations REGEX "^ *using [a-z_]+::|^using enum ")
  file(RELATIVE_PATH folder ${CMAKE_SOURCE_DIR} ${source}/..)
  string(MAKE_C_IDENTIFIER ${folder} unit)
  if(source MATCHES "_json[.]cpp$")
    set(unit json)
  endif()
  if(NOT using_declarations)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endif()
endforeach()

function(add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE kernels core)
  target_precompile_headers(${name} REUSE_FROM core)
endfunction()

# Built with the tests too, so that they keep compiling. Only FUZZ gives them coverage to follow.
file(GLOB FUZZ_SOURCES CONFIGURE_DEPENDS tests/fuzz/*_fuzzer.cpp)
foreach(source ${FUZZ_SOURCES})
  cmake_path(GET source STEM name)
  add_program(${name} ${source})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()

find_package(Catch2 3 REQUIRED)

# One program a folder, so that a stage's tests build without the others.
file(GLOB TEST_FOLDERS CONFIGURE_DEPENDS LIST_DIRECTORIES true tests/native/*)
foreach(folder ${TEST_FOLDERS})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(sources)
    cmake_path(GET folder FILENAME name)
    add_program(${name}_test ${sources})
    target_link_libraries(${name}_test PRIVATE Catch2::Catch2WithMain)
    add_test(NAME ${name} COMMAND ${name}_test)
  endif()
endforeach()
enable_testing()
