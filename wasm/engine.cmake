# The two WebAssembly modules. They differ only in how core/run/kernels is compiled.

# Everything else is compiled for size, which keeps the page's first load small.
set(HOT_UNITS ${CORE_UNITS})
list(FILTER HOT_UNITS INCLUDE REGEX "/(runtime|weights|calibrate|validate|search|gains|fit)(/[a-z_/]+)?[.]cpp$")
set_source_files_properties(${HOT_UNITS} ${KERNEL_SOURCES} PROPERTIES COMPILE_OPTIONS -O2)

add_library(kernels_relaxed OBJECT ${KERNEL_SOURCES})
target_compile_options(kernels_relaxed PRIVATE -mrelaxed-simd)

file(GLOB BINDING_SOURCES CONFIGURE_DEPENDS wasm/bindings/*.cpp)
group_into_units(BINDING_UNITS ${BINDING_SOURCES})
add_library(bindings OBJECT ${BINDING_UNITS})

# These never loop over a tensor's values, so they give up inlining too.
set(COLD_UNITS ${CORE_UNITS})
list(FILTER COLD_UNITS INCLUDE REGEX
     "core/(json|rules/|pipeline|graph/(firmware|interface|verify)|quantize/(plan|rewrite)|propose/auto)")
set_source_files_properties(${COLD_UNITS} ${BINDING_UNITS} PROPERTIES COMPILE_OPTIONS -Oz)

# wasm/src/worker/heap.ts makes the heap. It is shared memory even where only one thread may use it,
# so the same build serves pages with and without cross-origin isolation.
set(THREADS_LIBRARY ${CMAKE_SOURCE_DIR}/wasm/bindings/threads.js)

# The optimizer would inline each small kernel into its only caller. V8 swaps in optimized code only
# between calls, so they must stay functions. In the order of their names, a template's instances lie
# side by side and compress better; the names are kept until then.
function(add_engine name kernels)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE bindings ${kernels} core embind)
  set_target_properties(${name} PROPERTIES SUFFIX ".mjs" LINK_DEPENDS ${THREADS_LIBRARY})
  target_link_options(${name} PRIVATE
    -O2 -fwasm-exceptions -Wno-version-check --no-entry --profiling-funcs
    -sBINARYEN_EXTRA_PASSES=--one-caller-inline-max-function-size=60,--reorder-functions-by-name
    -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=worker -sFILESYSTEM=0 -sASSERTIONS=0
    -sDYNAMIC_EXECUTION=0 -sALLOW_MEMORY_GROWTH -sINITIAL_MEMORY=16MB -sMAXIMUM_MEMORY=4GB
    -sSTACK_SIZE=4MB -Wno-pthreads-mem-growth --js-library=${THREADS_LIBRARY})
  add_custom_command(TARGET ${name} POST_BUILD COMMAND ${CMAKE_STRIP} ${name}.wasm)
endfunction()

add_engine(engine-simd kernels)
add_engine(engine-relaxed kernels_relaxed)
