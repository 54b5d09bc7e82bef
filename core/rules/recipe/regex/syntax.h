#pragma once

// The syntax tree of a regular expression in Python's dialect.

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/rules/recipe/regex/char_set.h"

namespace bitpress::regex {

inline constexpr int64_t kUnbounded = int64_t{1} << 32;

enum class Anchor : uint8_t {
  TextStart,
  TextEnd,
  LineStart,
  LineEnd,
  LastLineEnd,  ///< The end of the text, or before a newline that ends it.
  Boundary,
  AsciiBoundary,
  NoBoundary,
  NoAsciiBoundary,
};

struct Node {
  enum class Kind : uint8_t {
    Sequence,
    Choice,
    Literal,    ///< `value` is the character, already folded.
    Set,        ///< `value` indexes Syntax::sets.
    Anchor,     ///< `value` is the Anchor.
    Repeat,     ///< From `least` to `most` times.
    Capture,    ///< `value` is the group, here and in the next two.
    Reference,  ///< \1
    Condition,  ///< (?(1)yes|no)
    Atomic,
    Look,  ///< `value` is how far behind it starts.
    NegativeLook,
  };

  Kind kind = Kind::Sequence;
  Folding folding = Folding::None;
  bool lazy = false;
  int32_t value = 0;
  int64_t least = 0;
  int64_t most = 0;
  std::vector<Node> children;
};

struct Syntax {
  Node root;
  std::vector<CharSet> sets;
  int groups = 0;
  bool reads_groups = false;
};

/// Refuses what Python refuses, as ErrorKind::BadRecipe, naming the position.
Syntax parse(std::string_view pattern);

}  // namespace bitpress::regex
