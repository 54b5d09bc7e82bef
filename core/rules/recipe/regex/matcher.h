#pragma once

// Python's `re.search`, in bounded time. The matcher backtracks, and remembers where it has been,
// so a search is linear in the text for all patterns without look-arounds, atomic groups and
// back-references, and polynomial for all without the last. A step budget stops the rest.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/rules/recipe/regex/program.h"

namespace bitpress::regex {

/// For one search, and for all the searches of one Matcher.
inline constexpr int64_t kSearchSteps = 20'000'000;
inline constexpr int64_t kTotalSteps = 1'000'000'000;

class Matcher {
 public:
  /// UTF-8 of up to kLongestText characters, which must outlive the searches.
  void set_text(std::string_view text);

  /// Whether the program matches anywhere in the text; nothing once a budget is spent.
  std::optional<bool> search(const Program& program);

 private:
  static constexpr int32_t kNoMatch = -1;

  /// A way still to try, or, with a negative `counter`, the old value of register ~counter.
  struct Step {
    int32_t counter;
    int32_t position;
  };

  int32_t run(int32_t counter, int32_t position);
  int32_t run_nested(int32_t counter, int32_t position, bool keeps_groups);
  bool execute(const Instruction& instruction, Step& at);
  bool backtrack(size_t floor, Step& at);
  bool is_first_visit(int32_t fork, int32_t position);
  bool holds(int32_t anchor, int32_t position) const;
  bool has_matched(int32_t group) const;
  bool take_reference(const Instruction& instruction, int32_t& position);

  std::string_view bytes_;
  std::optional<std::u32string> text_;  ///< Decoded once a search needs it.
  const Program* program_ = nullptr;
  std::vector<Step> stack_;
  std::vector<int32_t> registers_;
  std::vector<bool> visited_;  ///< By fork and position; empty until a search drags on.
  std::vector<uint32_t> nested_visits_;
  int depth_ = 0;
  int64_t steps_ = 0;
  int64_t remember_from_ = 0;
  int64_t stop_at_ = 0;
};

}  // namespace bitpress::regex
