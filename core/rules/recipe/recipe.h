#pragma once

// A recipe in AI Edge Quantizer's language, as plain data. docs/recipes.md is the reference.

#include <string>
#include <vector>

#include "core/rules/ops/setting.h"

namespace bitpress {

struct Rule {
  std::string regex;
  std::string operation;  ///< "*", "INPUT", "OUTPUT" or an op's name in recipes.
  OpSetting setting;
};

struct Recipe {
  std::vector<Rule> rules;  ///< In the file's order.
};

}  // namespace bitpress
