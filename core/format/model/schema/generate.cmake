# flatc turns each schema into a header that embeds its reflection data, for flat/schema.cpp.
file(GLOB SCHEMAS ${CMAKE_CURRENT_LIST_DIR}/*.fbs)
set(SCHEMA_HEADERS)
foreach(name tflite litertlm task_metadata)
  set(header ${CMAKE_BINARY_DIR}/generated/${name}_bfbs_generated.h)
  add_custom_command(
    OUTPUT ${header}
    COMMAND ${TOOLCHAIN_PREFIX}/bin/flatc --cpp --bfbs-gen-embed --no-warnings
            -o ${CMAKE_BINARY_DIR}/generated ${CMAKE_CURRENT_LIST_DIR}/${name}.fbs
    DEPENDS ${SCHEMAS})
  list(APPEND SCHEMA_HEADERS ${header})
endforeach()
add_custom_target(generated DEPENDS ${SCHEMA_HEADERS})
