#pragma once

// Settings and statistics become a plan: an encoding for every use of every tensor, and a reason
// for every op left in float. Planning never edits the graph.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/format/model/model.h"
#include "core/quantize/weights/weights.h"
#include "core/rules/ops/encoding.h"
#include "core/rules/recipe/resolve.h"
#include "core/rules/target/target.h"
#include "core/run/statistics/statistics.h"

namespace bitpress {

enum class OpPrecision : uint8_t {
  Float32,
  WeightOnly,
  Dynamic,
  Int8,
  Int16,
  Other,  ///< The op has no float operands.
};

enum class FloatCause : uint8_t {
  Recipe,
  NoWeights,
  SmallWeights,
  NoKernel,
  Operands,
  NotCalibrated,
  Target,
};

struct FloatReason {
  FloatCause cause = FloatCause::Recipe;
  std::string text;  ///< A clause: "LiteRT has no int16 kernel for HARD_SWISH".
};

/// The spellings of the report.
std::string_view name_of(OpPrecision precision);
std::string_view name_of(FloatCause cause);

/// A float constant in the form that it will be stored in.
struct StoredConstant {
  TensorType type = TensorType::Int8;
  Quantization quantization;  ///< `blocks->scales` is filled in by the rewrite.
  Data data;
  Data block_scales;
  int64_t elements = 0;  ///< Set for weights, since packed ones may end in spare bits.
  Shape shape;           ///< Empty to keep the float constant's.
  float scale_step = 0;  ///< Not 0: a table whose rows' scales are 1 to 255 times this.
};

enum class ConstantIndex : int32_t {};
inline constexpr ConstantIndex kNoConstant{-1};

/// How an op, or a subgraph's caller, wants to read a tensor.
struct InputPlan {
  /// For an activation. Where it differs from the producer's, the rewrite converts.
  Encoding encoding;
  ConstantIndex constant = kNoConstant;
  bool dequantize = false;  ///< The constant is read through a DEQUANTIZE op.

  /// Real values that the operand is held to first, where rounding could take it out of the op's
  /// domain.
  std::optional<float> at_least;
  std::optional<float> at_most;
};

/// The type and parameters of one of an op's `intermediates`.
struct Intermediate {
  TensorType type = TensorType::Float32;
  Quantization quantization;
};

struct OpPlan {
  OpPrecision precision = OpPrecision::Float32;
  FloatReason reason;                   ///< For OpPrecision::Float32.
  std::optional<WeightFormat> weights;  ///< The format of its constant weights, if it has any.
  int weights_input = 0;                ///< Their position, or that of the first of several.
  std::vector<float> scale_floors;      ///< Empty, or the least scales under which its sums fit.
  std::vector<int> halved;        ///< Constants that count as weights only to be stored in float16.
  std::vector<InputPlan> inputs;  ///< As many as the op has, or up to a new bias.
  std::vector<Intermediate> intermediates;  ///< Empty to leave the op's own as they are.
  bool unchecked = false;                   ///< Only `skip_checks` let this form through.
  bool on_npu = false;                      ///< The target's NPU takes it in this precision.
  bool is_per_pixel = false;                ///< See pointwise.h.
  bool is_clamped_sum = false;              ///< A lone RELU that is written as an ADD of zero.
  bool is_dropped = false;  ///< A QUANTIZE or DEQUANTIZE that only marked a trained range.

  bool is_static() const {
    return precision == OpPrecision::Int8 || precision == OpPrecision::Int16;
  }
};

struct SubgraphPlan {
  IndexedVector<TensorIndex, Encoding> tensors;  ///< Each activation, as its producer writes it.
  IndexedVector<OpIndex, OpPlan> operators;
  std::vector<InputPlan> outputs;
};

struct Plan {
  IndexedVector<SubgraphIndex, SubgraphPlan> subgraphs;
  IndexedVector<ConstantIndex, StoredConstant> constants;  ///< Shared by the uses that agree.
  std::vector<Warning> warnings;
  Runtime runtime = Runtime::LiteRt;
  /// Vela fails on packed weights, and compresses the same codes about as well if they are int8.
  bool stores_codes_as_int8 = false;

  OpPlan& operator[](OpRef ref) { return subgraphs[ref.subgraph].operators[ref.op]; }
  const OpPlan& operator[](OpRef ref) const { return subgraphs[ref.subgraph].operators[ref.op]; }
  Encoding& operator[](TensorRef ref) { return subgraphs[ref.subgraph].tensors[ref.tensor]; }
  const Encoding& operator[](TensorRef ref) const {
    return subgraphs[ref.subgraph].tensors[ref.tensor];
  }
};

struct FixedWeight {
  WeightFormat format;
  WeightChoice choice;
};

/// Numbers that the caller has chosen, in place of the recipe's algorithm or range method.
struct PlanOverrides {
  /// By the weight's tensor. Serves the ops that want this format, unless their bias needs wider
  /// scales.
  std::map<TensorRef, FixedWeight> weights;
  std::map<TensorRef, Range> ranges;
};

struct PlanRequest {
  const Model& model;  ///< Normalized.
  const ResolvedRecipe& settings;
  const Statistics& statistics;
  Target target;
  const PlanOverrides* overrides = nullptr;

  /// Gives every constant its type and size, but scales of 1 and bytes that are not to be read, and
  /// every activation a made-up range. For sizes, quickly and without statistics.
  bool sizes_only = false;

  Progress progress = ignore_progress;  ///< Told the stage "plan", in weights.
};

/// A step of a shared job. Under `target.integer_only`, refuses a model with an op that must stay
/// in float.
Plan make_plan(const PlanRequest& request);

}  // namespace bitpress
