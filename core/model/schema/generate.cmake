# Headers that flatc makes from our schemas go to ${CMAKE_BINARY_DIR}/generated.
add_custom_target(generated)
