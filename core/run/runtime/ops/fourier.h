#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <utility>
#include <vector>

namespace bitpress::op_kernels {

struct Complex {
  double real = 0;
  double imaginary = 0;
};

/// The discrete Fourier transform of a power-of-two length, by radix-2 butterflies.
class Fourier {
 public:
  explicit Fourier(size_t length) : length_(length) {
    for (size_t k = 0; k < length / 2; ++k) {
      const double angle =
          -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length);
      turns_.push_back({std::cos(angle), std::sin(angle)});
    }
  }

  void transform(Complex* values, size_t stride) const {
    reverse_bits(values, stride);
    for (size_t half = 1; half < length_; half *= 2) {
      for (size_t first = 0; first < length_; first += 2 * half) {
        for (size_t k = 0; k < half; ++k) {
          const Complex turn = turns_[k * (length_ / (2 * half))];
          Complex& even = values[(first + k) * stride];
          Complex& odd = values[(first + k + half) * stride];
          const Complex turned{odd.real * turn.real - odd.imaginary * turn.imaginary,
                               odd.real * turn.imaginary + odd.imaginary * turn.real};
          odd = {even.real - turned.real, even.imaginary - turned.imaginary};
          even = {even.real + turned.real, even.imaginary + turned.imaginary};
        }
      }
    }
  }

 private:
  void reverse_bits(Complex* values, size_t stride) const {
    for (size_t i = 1; i < length_; ++i) {
      const size_t mirrored = __builtin_bitreverse32(i) >> (32 - std::countr_zero(length_));
      if (i < mirrored) std::swap(values[i * stride], values[mirrored * stride]);
    }
  }

  size_t length_;
  std::vector<Complex> turns_;
};

}  // namespace bitpress::op_kernels
