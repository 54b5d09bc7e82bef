#pragma once

// Between floats and codes. Inputs need Memory::kSlackBytes after them.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/run/kernels/codes.h"

namespace bitpress::kernels {

/// value / scale, with ties rounded away from zero. NaN takes the lowest code. Not for Int32.
void quantize(std::span<const float> values, const CodeFormat& format, void* codes);
void quantize_reference(std::span<const float> values, const CodeFormat& format, void* codes);

/// Not for Int32.
void dequantize(const void* codes, const CodeFormat& format, std::span<float> values);
void dequantize_reference(const void* codes, const CodeFormat& format, std::span<float> values);

void widen_float16(const uint16_t* halves, std::span<float> values);
void widen_float16_reference(const uint16_t* halves, std::span<float> values);

/// What a dynamic-range op does to its input: 8 bits over the values' own range. Writes the codes
/// less their zero point, and gives the scale.
float quantize_dynamically(std::span<const float> values, bool is_symmetric, int16_t* centered);
float quantize_dynamically_reference(std::span<const float> values, bool is_symmetric,
                                     int16_t* centered);

/// Any function of an 8-bit code, by the code's bit pattern.
using CodeTable = std::array<int16_t, 256>;

/// Not for Int32.
void look_up(const CodeTable& table, std::span<const uint8_t> codes, CodeType output_type,
             void* output);

}  // namespace bitpress::kernels
