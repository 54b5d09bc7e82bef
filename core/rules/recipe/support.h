#pragma once

// Which settings an operation can take.

#include <optional>
#include <string>

#include "core/format/model/op_code.h"
#include "core/rules/recipe/recipe.h"

namespace bitpress {

/// Why an op of this kind, or with no `code` the virtual INPUT and OUTPUT, cannot take `setting`,
/// as a clause; nothing if it can. `skip_checks` waives all but the algorithm's own needs.
std::optional<std::string> why_passed_over(std::optional<OpCode> code, const OpSetting& setting);

/// Whether AI Edge Quantizer would refuse to load the rule without `skip_checks`, because it names
/// an op for which only Bitpress has that setting.
bool is_beyond_peer(const Rule& rule);

}  // namespace bitpress
