#include "core/base/text.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <limits>

namespace bitpress {

std::string number_text(float value) {
  std::array<char, 32> text{};
  for (int digits = 6; digits <= std::numeric_limits<float>::max_digits10; ++digits) {
    std::snprintf(text.data(), text.size(), "%.*g", digits, static_cast<double>(value));
    if (std::strtof(text.data(), nullptr) == value) break;
  }
  return text.data();
}

std::string decimal_text(double value, int decimals) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.*f", decimals, value);
  return text.data();
}

std::string in_quotes(std::string_view text) { return concat('\'', text, '\''); }

}  // namespace bitpress
