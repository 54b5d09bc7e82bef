# Parsing these is half of each file's compile and lint time. The WebAssembly build goes without,
# which lets the compiler cache serve other checkouts.
target_precompile_headers(core PRIVATE
  <algorithm> <array> <cmath> <functional> <map> <memory> <numeric> <optional> <set> <span>
  <stdexcept> <string> <unordered_map> <variant> <vector>)
target_precompile_headers(kernels REUSE_FROM core)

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
target_compile_definitions(threads_test PRIVATE
  EXAMPLE_MODEL="${CMAKE_SOURCE_DIR}/web/example/shapes.tflite")
enable_testing()
