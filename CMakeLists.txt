# Configured by scripts/lib/native.mjs, for WebAssembly and natively for the tests.
cmake_minimum_required(VERSION 3.28)
project(bitpress CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(TOOLCHAIN_PREFIX "" CACHE PATH "The prefix that holds flatbuffers and nlohmann_json")
option(FUZZ "Instrument the native build for libFuzzer" OFF)
option(RACES "Instrument the native build for ThreadSanitizer, which excludes the others" OFF)

# The prefix's other headers are native ones, which would shadow Emscripten's.
set(LIBRARY_HEADERS ${CMAKE_BINARY_DIR}/libraries)
file(MAKE_DIRECTORY ${LIBRARY_HEADERS})
foreach(library flatbuffers nlohmann)
  file(CREATE_LINK ${TOOLCHAIN_PREFIX}/include/${library} ${LIBRARY_HEADERS}/${library} SYMBOLIC)
endforeach()
include_directories(${CMAKE_SOURCE_DIR})
include_directories(SYSTEM ${LIBRARY_HEADERS} ${CMAKE_BINARY_DIR}/generated)

# Contraction would make scales and codes depend on the build.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Werror -Wno-sign-compare
                    -Wno-missing-field-initializers)

add_compile_options(-pthread)
add_link_options(-pthread)

if(EMSCRIPTEN)
  add_compile_options(-msimd128 -fwasm-exceptions -Os -DNDEBUG)
else()
  set(SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all)
  if(RACES)
    set(SANITIZERS -fsanitize=thread)
  endif()
  add_compile_options(${SANITIZERS} -gline-tables-only)
  add_link_options(${SANITIZERS} -fuse-ld=lld)
  if(FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link -O1)
  endif()
endif()

# Defines the target `generated`.
include(core/format/model/schema/generate.cmake)
include(core/format/lut/generate.cmake)
include(core/rules/recipe/embed.cmake)

file(GLOB_RECURSE CORE_SOURCES CONFIGURE_DEPENDS core/*.cpp)
file(GLOB_RECURSE KERNEL_SOURCES CONFIGURE_DEPENDS core/run/kernels/*.cpp)

list(REMOVE_ITEM CORE_SOURCES ${KERNEL_SOURCES})

include(core/units.cmake)
group_into_units(CORE_UNITS ${CORE_SOURCES})
add_library(core STATIC ${CORE_UNITS})
add_dependencies(core generated)
add_library(kernels OBJECT ${KERNEL_SOURCES})

if(EMSCRIPTEN)
  include(wasm/engine.cmake)
else()
  include(tests/native/tests.cmake)
endif()
