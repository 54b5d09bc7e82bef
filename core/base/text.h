#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace bitpress {

/// The shortest text that reads back as the same float32.
std::string number_text(float value);

/// `value` with a fixed count of decimals, as in "12.3".
std::string decimal_text(double value, int decimals);

/// A user's text set off in a message: 'name'.
std::string in_quotes(std::string_view text);

namespace detail {

template <class Part>
void append(std::string& text, const Part& part) {
  if constexpr (std::floating_point<Part>) {
    text += number_text(static_cast<float>(part));
  } else if constexpr (std::is_enum_v<Part>) {
    text += std::to_string(static_cast<int64_t>(part));
  } else if constexpr (std::integral<Part> && !std::same_as<Part, char>) {
    text += std::to_string(part);
  } else {
    text += part;
  }
}

}  // namespace detail

/// Joins strings, numbers and indices. Stands in for <format>, which is slow to compile and large.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (detail::append(text, parts), ...);
  return text;
}

}  // namespace bitpress
