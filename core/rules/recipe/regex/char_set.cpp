#include "core/rules/recipe/regex/char_set.h"

#include <algorithm>
#include <bit>
#include <span>

namespace bitpress::regex {
namespace {

struct CasePair {
  char32_t character;
  char32_t folded;
};

#include "unicode_tables.inc"

constexpr CharRange kAsciiDigits[] = {{'0', '9'}};
constexpr CharRange kAsciiSpaces[] = {{'\t', '\r'}, {' ', ' '}};
constexpr CharRange kAsciiWordCharacters[] = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};

using Ranges = std::span<const CharRange>;

bool holds(Ranges ranges, char32_t character) {
  const auto range = std::ranges::lower_bound(ranges, character, {}, &CharRange::last);
  return range != ranges.end() && range->first <= character;
}

Ranges category_ranges(char32_t letter, bool ascii_only) {
  if (letter == 'd') return ascii_only ? Ranges(kAsciiDigits) : Ranges(kDigits);
  if (letter == 's') return ascii_only ? Ranges(kAsciiSpaces) : Ranges(kSpaces);
  return ascii_only ? Ranges(kAsciiWordCharacters) : Ranges(kWordCharacters);
}

/// The table starts with the 26 ASCII letters.
std::span<const CasePair> case_pairs(Folding folding) {
  const std::span<const CasePair> all = kCasePairs;
  return folding == Folding::Unicode ? all : all.first(folding == Folding::Ascii ? 26 : 0);
}

}  // namespace

char32_t fold(char32_t character, Folding folding) {
  const auto pairs = case_pairs(folding);
  const auto pair = std::ranges::lower_bound(pairs, character, {}, &CasePair::character);
  return pair != pairs.end() && pair->character == character ? pair->folded : character;
}

bool is_word_character(char32_t character, bool ascii_only) {
  return holds(category_ranges('w', ascii_only || character < 128), character);
}

std::u32string decode_utf8(std::string_view text) {
  std::u32string characters;
  characters.reserve(text.size());
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i]);
    const size_t length = std::countl_one(lead);
    char32_t character = lead & (0x7F >> length);
    size_t taken = 1;
    for (; taken < length && i + taken < text.size() && (text[i + taken] & 0xC0) == 0x80; ++taken) {
      character = character << 6 | (text[i + taken] & 0x3F);
    }
    const bool valid = length == 0 || (length > 1 && length <= 4 && taken == length);
    characters += valid ? std::min(character, kLastCharacter) : U'\uFFFD';
    i += taken;
  }
  return characters;
}

CharSet CharSet::category(char32_t letter, bool ascii_only) {
  const Ranges ranges = category_ranges(letter | 0x20, ascii_only);
  const CharSet set({ranges.begin(), ranges.end()});
  return letter < 'a' ? set.inverted() : set;
}

CharSet::CharSet(std::vector<CharRange> ranges) {
  std::ranges::sort(ranges, {}, &CharRange::first);
  for (const CharRange& range : ranges) {
    if (!ranges_.empty() && range.first <= ranges_.back().last + 1) {
      ranges_.back().last = std::max(ranges_.back().last, range.last);
    } else {
      ranges_.push_back(range);
    }
    for (char32_t c = range.first; c <= range.last && c < 128; ++c) ascii_[c] = true;
  }
}

CharSet CharSet::inverted() const {
  std::vector<CharRange> gaps;
  char32_t next = 0;
  for (const CharRange& range : ranges_) {
    if (range.first > next) gaps.push_back({next, range.first - 1});
    next = range.last + 1;
  }
  if (next <= kLastCharacter) gaps.push_back({next, kLastCharacter});
  return CharSet(std::move(gaps));
}

CharSet CharSet::united(const CharSet& other) const {
  std::vector<CharRange> both = ranges_;
  both.insert(both.end(), other.ranges_.begin(), other.ranges_.end());
  return CharSet(std::move(both));
}

CharSet CharSet::with_other_cases(Folding folding) const {
  std::vector<CharRange> ranges = ranges_;
  for (const auto [character, folded] : case_pairs(folding)) {
    if (contains(character)) ranges.push_back({folded, folded});
  }
  const CharSet with_folded(ranges);
  for (const auto [character, folded] : case_pairs(folding)) {
    if (with_folded.contains(folded)) ranges.push_back({character, character});
  }
  return CharSet(std::move(ranges));
}

bool CharSet::ranges_contain(char32_t character) const { return holds(ranges_, character); }

}  // namespace bitpress::regex
