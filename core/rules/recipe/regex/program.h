#pragma once

// A regular expression compiled for the backtracking matcher.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/rules/recipe/regex/char_set.h"

namespace bitpress::regex {

/// The longest text that a program may be run on, in characters. Scopes are cut to it.
inline constexpr size_t kLongestText = 10'000;

/// Bounds on a pattern's bytes, and on its parts once counted repeats are written out.
inline constexpr size_t kLongestPattern = 50'000;
inline constexpr size_t kMostParts = 100'000;

struct Instruction {
  enum class Code : uint8_t {
    Literal,    ///< The character `value`, under `folding`.
    Set,        ///< A character of set `value`.
    Anchor,     ///< The Anchor `value` holds.
    Fork,       ///< Go on, and try `target` if that fails. `value` numbers the forks.
    LazyFork,   ///< The other way round.
    Jump,       ///< To `target`.
    Save,       ///< Register `value` takes the position.
    IfStalled,  ///< Jump if register `value` holds the position: a round of a loop matched nothing.
    IfUnset,    ///< Jump unless group `value` has matched.
    Reference,  ///< The text of group `value` again, under `folding`.
    Atomic,     ///< These three run what follows up to its Succeed, and then go on at `target`.
    Look,       ///< From `value` characters back.
    NegativeLook,
    Succeed,
  };

  Code code = Code::Succeed;
  Folding folding = Folding::None;
  int32_t value = 0;
  int32_t target = 0;
};

struct Program {
  std::vector<Instruction> instructions;
  std::vector<CharSet> sets;
  int32_t registers = 0;  ///< Group n starts at register 2n and ends at 2n + 1.
  int32_t forks = 0;
  bool reads_groups = false;

  std::string required_text;   ///< Every match holds this.
  bool is_plain_text = false;  ///< Holding `required_text` is also enough.

  /// Roughly the memory that it takes, in instructions.
  size_t size() const;
};

/// Takes Python's dialect. Faults are ErrorKind::BadRecipe.
Program compile(std::string_view pattern);

}  // namespace bitpress::regex
