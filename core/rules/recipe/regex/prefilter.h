#pragma once

// Spares trying every pattern on every text. A recipe with a rule for each op would otherwise take
// time quadratic in the size of the model.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/rules/recipe/regex/program.h"

namespace bitpress::regex {

/// Files each program under the stretch of its required text that is rarest among the texts.
class Prefilter {
 public:
  Prefilter(std::span<const Program> programs, std::span<const std::string> texts);

  /// The indices of the programs that may match, ascending.
  std::vector<uint32_t> candidates(std::string_view text) const;

 private:
  std::vector<uint32_t> always_;
  std::vector<uint32_t>
      first_filed_;  ///< By hash; the head of a list linked through `next_filed_`.
  std::vector<uint32_t> next_filed_;
};

}  // namespace bitpress::regex
