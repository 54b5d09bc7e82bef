#pragma once

// One constant row per operator that can be quantized. The planner, the verifier and the docs'
// support table all read these rows.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/format/model/model.h"
#include "core/rules/ops/encoding.h"
#include "core/rules/ops/setting.h"

namespace bitpress {

/// What an integer kernel demands of its operands' scales and zero points.
enum class Constraint : uint8_t {
  None,
  SameAsInput,   ///< The outputs take the parameters of the data input.
  SameAsOutput,  ///< All data inputs take the parameters of the output.
  FixedOutput,   ///< See `fixed_output`.
  Recurrent,     ///< A scheme of its own, in core/quantize/plan/recurrent.
  Boundary,      ///< Passes tensors on unchanged, to a subgraph or a resource variable.
  ShapeOnly,     ///< Reads no values, so it takes its input however that is stored.
};

/// The integer weight formats that a kernel reads, as a set of flags.
enum WeightFormats : uint8_t {
  kNoWeights = 0,
  kInt8Weights = 1,
  kInt4Weights = 2,
  kInt2Weights = 4,
  kInt4Blocks = 8,
  kInt2Blocks = 16,
};

/// What an op that computes nothing does with the values of its data input.
enum class Movement : uint8_t {
  Computes,
  Reshapes,  ///< It gives all of them, in the same order.
  Picks,     ///< It reorders, selects or repeats them.
};

inline constexpr int8_t kNoOperand = -1;

struct WeightRow {
  int8_t input = kNoOperand;
  int8_t bias = kNoOperand;
  int8_t axis = 0;  ///< Read it through `channel_axis`, since BATCH_MATMUL's depends on the op.
  uint8_t with_int8 = kNoWeights;
  uint8_t with_int16 = kNoWeights;
  uint8_t dynamic = kNoWeights;
  uint8_t weight_only = kNoWeights;
  uint32_t others = 0;  ///< A bit for each further input of a recurrent op that holds weights.
};

struct OpRow {
  OpCode code{};
  Constraint constraint = Constraint::None;
  /// The op version that int8 and int16 activations need at least; 0 where there is no kernel.
  int8_t int8_version = 0;
  int8_t int16_version = 0;
  int8_t data_input = 0;  ///< The first input that carries activations.
  WeightRow weights;

  /// The kernel takes code 0 for the value 0, so int8 operands must be symmetric.
  bool needs_zero_at_zero = false;

  Movement movement = Movement::Computes;

  bool has_weights() const { return weights.input != kNoOperand; }
  /// The op picks values out of its data, which counts as weights where it is a constant.
  bool reads_table() const { return weights.input == 0; }
  /// Otherwise a static op stores a constant table like any other constant operand.
  bool has_static_weights() const { return weights.with_int8 != kNoWeights; }
  bool has_kernel(TensorType activations) const {
    return (activations == TensorType::Int8 && int8_version > 0) ||
           (activations == TensorType::Int16 && int16_version > 0);
  }
};

std::span<const OpRow> op_rows();

/// Null for an op that has only float kernels, or none that we know.
const OpRow* op_row(OpCode code);

/// "none", "same-as-input", "same-as-output", "fixed-output", "recurrent", "boundary" or
/// "shape-only".
std::string_view name_of(Constraint constraint);

bool only_reshapes(OpCode code);

/// Whether each output value is a value of the data input, chosen by its place.
bool only_moves(OpCode code);

/// EQUAL, LESS and their like.
bool is_comparison(OpCode code);

/// The axis of `op`'s weights, of rank `rank`, that holds its output channels.
int channel_axis(const Operator& op, int rank);

/// The output parameters that a Constraint::FixedOutput kernel insists on.
Encoding fixed_output(OpCode code, TensorType type);

/// Whether the op's kernel for `setting` reads integer weights in the format that it asks for.
bool has_weight_kernel(const OpRow& row, const OpSetting& setting);

/// AI Edge Quantizer's recipes ask for two int2 forms that LiteRT loads wrongly or not at all. The
/// planner gives a dynamic CONV_2D a DEQUANTIZE, and FULLY_CONNECTED channels in place of blocks.
bool has_stand_in(const OpRow& row, const OpSetting& setting);

/// Int8 or Int16, for a static setting.
TensorType activation_type(const OpSetting& setting);

/// The flag of WeightFormats that `config` asks for; kNoWeights where no kernel has that format.
WeightFormats weight_format_flag(const TensorConfig& config);

/// Why no op of this kind can take `setting`, as a clause ("SOFTMAX has no weights"), or nothing
/// if it can. It judges types and formats, not the algorithm, and ignores `skip_checks`. The
/// planner looks at each op's shapes and options later.
std::optional<std::string> why_unsupported(OpCode code, const OpSetting& setting);

/// The same for the virtual ops INPUT and OUTPUT.
std::optional<std::string> why_unsupported_at_interface(const OpSetting& setting);

}  // namespace bitpress
