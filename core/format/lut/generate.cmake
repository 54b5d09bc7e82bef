set(LUT_HEADER ${CMAKE_BINARY_DIR}/generated/lut_metadata_generated.h)
add_custom_command(
  OUTPUT ${LUT_HEADER}
  COMMAND ${TOOLCHAIN_PREFIX}/bin/flatc --cpp -o ${CMAKE_BINARY_DIR}/generated
          ${CMAKE_CURRENT_LIST_DIR}/lut_metadata.fbs
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/lut_metadata.fbs)
add_custom_target(lut_metadata DEPENDS ${LUT_HEADER})
add_dependencies(generated lut_metadata)
