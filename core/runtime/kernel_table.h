#pragma once

#include <string>
#include <vector>

#include "core/runtime/kernel.h"

namespace bitpress {

/// Refuses an op that has no kernel as ErrorKind::Unsupported.
KernelPointer make_kernel(const Operator& op);

/// The ops that core/runtime/ops runs. Those of core/runtime/compute are not among them.
std::vector<std::string> table_op_names();

}  // namespace bitpress
