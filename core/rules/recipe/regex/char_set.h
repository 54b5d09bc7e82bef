#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bitpress::regex {

inline constexpr char32_t kLastCharacter = 0x10FFFF;

/// Which letters count as equal.
enum class Folding : uint8_t { None, Ascii, Unicode };

/// The first of the characters that are equal to `character`.
char32_t fold(char32_t character, Folding folding);

bool is_word_character(char32_t character, bool ascii_only);

/// Each byte that is not part of a UTF-8 sequence becomes U+FFFD.
std::u32string decode_utf8(std::string_view text);

struct CharRange {
  char32_t first = 0;
  char32_t last = 0;
};

class CharSet {
 public:
  /// The class that `\d`, `\s` or `\w` stands for, by its letter; a capital gives the opposite.
  static CharSet category(char32_t letter, bool ascii_only);

  CharSet() = default;
  explicit CharSet(std::vector<CharRange> ranges);

  CharSet inverted() const;
  CharSet united(const CharSet& other) const;
  CharSet with_other_cases(Folding folding) const;

  bool contains(char32_t character) const {
    return character < 128 ? ascii_[character] : ranges_contain(character);
  }
  size_t range_count() const { return ranges_.size(); }

 private:
  bool ranges_contain(char32_t character) const;

  std::vector<CharRange> ranges_;  ///< Ascending and apart.
  std::bitset<128> ascii_;
};

}  // namespace bitpress::regex
