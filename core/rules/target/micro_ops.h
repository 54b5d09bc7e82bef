#pragma once

// One row for each op of TFLite Micro's portable kernels.

#include <cstdint>
#include <span>
#include <string_view>

#include "core/format/model/model.h"
#include "core/rules/target/type_set.h"

namespace bitpress {

struct MicroOp {
  OpCode code{};
  std::string_view resolver_method;  ///< Of MicroMutableOpResolver.
  TypeSet types = 0;                 ///< Of the data input.
  /// What the op keeps in the arena whatever its operands, its options included, on a 64-bit host.
  uint16_t state_bytes = 0;
  int8_t data_input = 0;
  uint8_t constant_inputs = 0;  ///< Bit i: input i is read before the model runs.
  int8_t max_rank = 0;          ///< Of the inputs; 0 for the runtime's general limit.
  std::string_view custom_code;

  bool needs_constant(size_t input) const {
    return input < 8 && (constant_inputs >> input & 1) != 0;
  }
};

/// Null for an op that TFLite Micro lacks.
const MicroOp* micro_op(OpCode code, std::string_view custom_code = {});

}  // namespace bitpress
