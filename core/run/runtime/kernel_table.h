#pragma once

#include <string>
#include <vector>

#include "core/run/runtime/kernel.h"

namespace bitpress {

/// Refuses an op that has no kernel as ErrorKind::Unsupported.
KernelPointer make_kernel(const Operator& op);

/// Every op that has a kernel: a builtin by its name, a custom op by its code.
std::vector<std::string> table_op_names();

}  // namespace bitpress
