#pragma once

// The parts of a pattern that do not nest: escapes, sets, counts and names.

#include <optional>
#include <string>
#include <string_view>

#include "core/rules/recipe/regex/syntax.h"

namespace bitpress::regex {

inline bool is_one_of(char32_t character, std::u32string_view choices) {
  return choices.contains(character);
}

inline constexpr std::u32string_view kCategoryLetters = U"dDsSwW";

class Scanner {
 public:
  static constexpr char32_t kEnd = kLastCharacter + 1;

  explicit Scanner(std::string_view pattern) : text_(decode_utf8(pattern)) {}

  [[noreturn]] void refuse(std::string_view fault) const;

  char32_t peek(size_t ahead = 0) const {
    return position_ + ahead < text_.size() ? text_[position_ + ahead] : kEnd;
  }
  char32_t next();
  bool take(std::u32string_view expected);

  /// The text before `terminator`, which is taken too.
  std::u32string take_until(char32_t terminator);

  /// Up to `most` digits; nothing if there is none.
  std::optional<int64_t> take_number(int base, size_t most);

  struct Counts {
    int64_t least = 0;
    int64_t most = 0;
  };

  /// `*`, `+`, `?` or `{m,n}`. Any other brace is a literal, and is left.
  std::optional<Counts> take_counts();

  /// After a backslash that stands for one character.
  char32_t take_escaped_character();

  /// After `[`.
  CharSet take_set(bool ascii_only, Folding folding);

  /// Comments, and in verbose patterns white space.
  void skip_ignored(bool verbose);

 private:
  /// Nothing for a category, which is added to `categories`.
  std::optional<char32_t> take_set_member(CharSet& categories, bool ascii_only);
  char32_t take_hexadecimal(size_t digits);

  std::u32string text_;
  size_t position_ = 0;
};

}  // namespace bitpress::regex
