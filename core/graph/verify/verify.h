#pragma once

// Checks a finished model against the op rows. It reads the model alone, never the plan, so a fault
// of the planner or the rewrite cannot vouch for itself.

#include <string>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

struct Fault {
  std::string subject;  ///< The op or tensor, in words.
  std::string name;     ///< Of that tensor, or of the op's first output.
  std::string problem;  ///< A clause.

  /// LiteRT has no kernel for these types, though another runtime might.
  bool is_missing_kernel = false;
};

/// Operand types, scale constraints, bias scales, finite positive scales, op versions, and the
/// ports of calls and signatures. Reads no weights.
std::vector<Fault> find_faults(const Model& model);

}  // namespace bitpress
