#include "core/rules/recipe/regex/scanner.h"

#include <algorithm>

#include "core/base/error.h"

namespace bitpress::regex {
namespace {

/// 36 for anything but an ASCII digit or letter.
int digit_value(char32_t character) {
  if (character >= '0' && character <= '9') return static_cast<int>(character - '0');
  const char32_t lower = character | 0x20;
  return lower >= 'a' && lower <= 'z' ? static_cast<int>(lower - 'a') + 10 : 36;
}

}  // namespace

void Scanner::refuse(std::string_view fault) const {
  fail(ErrorKind::BadRecipe, fault, " at position ", position_);
}

char32_t Scanner::next() {
  if (peek() == kEnd) refuse("the pattern ends too soon");
  return text_[position_++];
}

bool Scanner::take(std::u32string_view expected) {
  if (!std::u32string_view(text_).substr(position_).starts_with(expected)) return false;
  position_ += expected.size();
  return true;
}

std::u32string Scanner::take_until(char32_t terminator) {
  std::u32string taken;
  for (char32_t character = next(); character != terminator; character = next()) {
    taken += character;
    if (character == '\\') taken += next();
  }
  return taken;
}

std::optional<int64_t> Scanner::take_number(int base, size_t most) {
  std::optional<int64_t> number;
  for (; most > 0 && digit_value(peek()) < base; --most) {
    number = std::min(number.value_or(0) * base + digit_value(next()), kUnbounded);
  }
  return number;
}

std::optional<Scanner::Counts> Scanner::take_counts() {
  if (take(U"*")) return Counts{0, kUnbounded};
  if (take(U"+")) return Counts{1, kUnbounded};
  if (take(U"?")) return Counts{0, 1};
  const size_t start = position_;
  if (peek(1) == '}' || !take(U"{")) return std::nullopt;
  const auto least = take_number(10, text_.size());
  const auto most = take(U",") ? take_number(10, text_.size()) : least;
  if (!take(U"}")) {
    position_ = start;
    return std::nullopt;
  }
  if (std::max(least, most) >= kUnbounded - 1) refuse("the repeat count is too large");
  if (most && least > most) refuse("the least repeat count exceeds the most");
  return Counts{least.value_or(0), most.value_or(kUnbounded)};
}

char32_t Scanner::take_hexadecimal(size_t digits) {
  const size_t start = position_;
  const int64_t value = take_number(16, digits).value_or(0);
  if (position_ - start != digits || value > kLastCharacter) refuse("bad hexadecimal escape");
  return static_cast<char32_t>(value);
}

char32_t Scanner::take_escaped_character() {
  if (const auto octal = take_number(8, 3)) {
    if (*octal > 0377) refuse("an octal escape is past \\377");
    return static_cast<char32_t>(*octal);
  }
  const char32_t letter = next();
  const size_t control = std::u32string_view(U"abfnrtv").find(letter);
  if (control != std::u32string_view::npos) return U"\a\b\f\n\r\t\v"[control];
  if (letter == 'x') return take_hexadecimal(2);
  if (letter == 'u') return take_hexadecimal(4);
  if (letter == 'U') return take_hexadecimal(8);
  if (letter == 'N') refuse("write the character or its \\u escape in place of the \\N name");
  if (digit_value(letter) < 36) refuse(concat("bad escape \\", static_cast<char>(letter)));
  return letter;
}

std::optional<char32_t> Scanner::take_set_member(CharSet& categories, bool ascii_only) {
  if (peek() == kEnd) refuse("a [ is never closed");
  if (!take(U"\\")) return next();
  if (!is_one_of(peek(), kCategoryLetters)) return take_escaped_character();
  categories = categories.united(CharSet::category(next(), ascii_only));
  return std::nullopt;
}

CharSet Scanner::take_set(bool ascii_only, Folding folding) {
  const bool inverted = take(U"^");
  std::vector<CharRange> ranges;
  CharSet categories;
  do {  // A ] that comes first is a member.
    const auto first = take_set_member(categories, ascii_only);
    if (peek(1) != ']' && take(U"-")) {
      const auto last = take_set_member(categories, ascii_only);
      if (!first || !last || *last < *first) refuse("bad character range");
      ranges.push_back({*first, *last});
    } else if (first) {
      ranges.push_back({*first, *first});
    }
  } while (!take(U"]"));
  const CharSet set = CharSet(std::move(ranges)).with_other_cases(folding).united(categories);
  return inverted ? set.inverted() : set;
}

void Scanner::skip_ignored(bool verbose) {
  while (true) {
    if (take(U"(?#")) {
      take_until(')');
    } else if (verbose && take(U"#")) {
      while (peek() != kEnd && !take(U"\n")) {
        if (next() == '\\') next();
      }
    } else if (verbose && is_one_of(peek(), U" \t\n\r\v\f")) {
      next();
    } else {
      return;
    }
  }
}

}  // namespace bitpress::regex
