#include "core/graph/verify/op_check.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/rules/ops/op_rows.h"
#include "core/rules/ops/scale_limits.h"
#include "core/rules/ops/versions.h"

namespace bitpress {
namespace {

using enum TensorType;

constexpr float kBiasScaleTolerance = 1e-6F;

bool is_integer_activation(const Tensor& tensor) {
  return (tensor.type == Int8 || tensor.type == Int16) && tensor.quantization.is_quantized();
}

uint8_t format_flag(const Tensor& weights) {
  if (type_row(weights.type).type_class != TypeClass::Signed) return kNoWeights;
  return weight_format_flag(
      {.bits = type_row(weights.type).bits,
       .granularity = weights.quantization.blocks ? Granularity::Block : Granularity::Tensor});
}

float largest_scale(const Tensor* tensor) {
  if (tensor == nullptr || tensor->quantization.scales.empty()) return 0;
  return std::ranges::max(tensor->quantization.scales);
}

class OpCheck {
 public:
  OpCheck(const Model& model, OpRef ref, std::vector<Fault>& faults)
      : model_(model), ref_(ref), op_(model[ref]), row_(op_row(op_.code)), faults_(faults) {}

  void run() {
    const int32_t version = required_version(model_.subgraphs[ref_.subgraph], op_);
    if (op_.version < version)
      fault("its version is ", op_.version, ", and its types need ", version);
    if (op_.code == OpCode::Quantize || op_.code == OpCode::Dequantize) return check_conversion();
    if (row_ == nullptr) return check_float_operands(kNoOperand);
    if (row_->constraint == Constraint::Boundary || row_->constraint == Constraint::ShapeOnly)
      return;
    data_ = op_.code == OpCode::EmbeddingLookup ? output() : input(row_->data_input);
    if (data_ != nullptr && is_integer_activation(*data_)) return check_static();
    check_float_operands(row_->reads_table() ? kNoOperand : row_->weights.input);
    const Tensor* weights = input(row_->weights.input);
    if (data_ != nullptr && data_->type == Float32 && weights != nullptr &&
        weights->type != Float32) {
      check_weights(*weights, row_->weights.dynamic);
    }
  }

 private:
  template <class... Parts>
  void fault(const Parts&... parts) {
    faults_.push_back(op_fault(model_, ref_, concat(parts...)));
  }

  template <class... Parts>
  void missing_kernel(const Parts&... parts) {
    fault(parts...);
    faults_.back().is_missing_kernel = true;
  }

  const Tensor* tensor(TensorIndex index) const {
    return index == kNoTensor ? nullptr : &model_[TensorRef{ref_.subgraph, index}];
  }
  const Tensor* input(int position) const {
    return position < 0 ? nullptr : tensor(op_.input(position));
  }
  const Tensor* output() const { return op_.outputs.empty() ? nullptr : tensor(op_.outputs[0]); }

  /// All but the weights and bias that the row names, and those of a recurrent op.
  std::vector<const Tensor*> operands(int weights, int bias) const {
    std::vector<const Tensor*> found;
    const bool is_recurrent = row_ != nullptr && row_->constraint == Constraint::Recurrent;
    for (int position = 0; position < (is_recurrent ? 1 : op_.inputs.size()); ++position) {
      if (position != weights && position != bias && input(position) != nullptr)
        found.push_back(input(position));
    }
    for (const TensorIndex index : op_.outputs) found.push_back(tensor(index));
    return found;
  }

  void check_conversion() {
    const Tensor* from = input(0);
    const Tensor* to = output();
    if (from == nullptr || to == nullptr) return fault("it lacks an operand");
    if (from->shape != to->shape) fault("it changes the shape");
    if (op_.code == OpCode::Quantize) {
      if (!to->quantization.is_quantized()) fault("its output has no scale");
    } else if (to->type != Float32 ||
               (from->type != Float16 && !from->quantization.is_quantized())) {
      fault("it does not turn quantized values into float32");
    } else if (from->quantization.blocks) {
      missing_kernel("LiteRT's DEQUANTIZE does not read blocks");
    }
  }

  void check_float_operands(int weights) {
    for (const Tensor* operand : operands(weights, kNoOperand)) {
      if (is_integer_activation(*operand)) {
        fault("it computes in float, yet ", quoted_name(operand->name), " is ",
              name_of(operand->type));
      }
    }
  }

  void check_static() {
    if (!row_->has_kernel(data_->type))
      missing_kernel("LiteRT has no ", name_of(data_->type), " kernel for it");
    const bool has_weights = row_->has_static_weights();
    for (const Tensor* operand :
         operands(has_weights ? row_->weights.input : kNoOperand, row_->weights.bias)) {
      if (operand->type == Float32 || operand->quantization.is_quantized())
        check_activation(*operand);
    }
    if (output() == nullptr) return fault("it has no output");
    if (has_weights) check_weighted();
    check_scale_limits();
    if (row_->constraint == Constraint::FixedOutput &&
        encoding_of(*output()) != fixed_output(op_.code, data_->type)) {
      fault("its output lacks the scale and zero point that the kernel fixes");
    }
    if (row_->constraint == Constraint::Recurrent) check_no_float_input();
    if (data_->type == Int16 && (op_.code == OpCode::Add || op_.code == OpCode::Sub) &&
        op_.options.flag("pot_scale_int16", !op_.options.table.empty())) {
      fault("pot_scale_int16 is set");
    }
  }

  void check_no_float_input() {
    for (const TensorIndex index : op_.inputs) {
      if (index != kNoTensor && tensor(index)->type == Float32)
        fault(quoted_name(tensor(index)->name), " is still float32");
    }
  }

  void check_activation(const Tensor& operand) {
    const std::string name = quoted_name(operand.name);
    if (operand.type != data_->type) {
      return fault(name, " is ", name_of(operand.type), " beside ", name_of(data_->type), " data");
    }
    if (operand.quantization.scales.size() != 1) return fault(name, " must have exactly one scale");
    const Encoding encoding = encoding_of(operand);
    if (encoding.zero_point != 0 && (operand.type == Int16 || row_->needs_zero_at_zero)) {
      missing_kernel(name, " has the zero point ", encoding.zero_point, ", and the kernel needs 0");
    }
    const bool shares =
        row_->constraint == Constraint::SameAsInput || row_->constraint == Constraint::SameAsOutput;
    if (shares && encoding != encoding_of(*data_)) {
      fault(name, " must have the scale and zero point of ", quoted_name(data_->name));
    }
  }

  void check_weights(const Tensor& weights, uint8_t formats) {
    const Quantization& quantization = weights.quantization;
    if (!quantization.is_quantized() && weights.type != Float16)
      return fault("its weights have no scale");
    if ((format_flag(weights) & formats) == 0) {
      missing_kernel("LiteRT has no kernel for ", name_of(weights.type), " weights",
                     quantization.blocks ? " in blocks" : "", " with ", name_of(data_->type),
                     " data");
    }
    if (std::ranges::any_of(quantization.zero_points, [](int64_t point) { return point != 0; })) {
      missing_kernel("its weights have a zero point other than 0");
    }
    if (quantization.blocks && op_.options.activation() != Activation::None) {
      missing_kernel("LiteRT ignores its fused activation beside weights in blocks");
    }
    const int axis = channel_axis(op_, static_cast<int>(weights.shape.size()));
    if (quantization.scales.size() > 1 && quantization.axis != axis) {
      fault("its weights have scales along axis ", quantization.axis, ", not ", axis);
    }
  }

  void check_weighted() {
    const Tensor* weights = input(row_->weights.input);
    if (weights == nullptr) return fault("it has no weights");
    if (op_.code == OpCode::BatchMatmul) {
      if (weights->quantization.scales.size() != 1)
        return fault("its second operand must have exactly one scale");
      if (weights->type == data_->type) return check_activation(*weights);
    }
    check_weights(*weights,
                  data_->type == Int16 ? row_->weights.with_int16 : row_->weights.with_int8);
    if (const Tensor* bias = input(row_->weights.bias))
      check_bias(*bias, weights->quantization.scales);
  }

  /// Most kernels never read the bias's scale, so a wrong one would corrupt results in silence.
  void check_bias(const Tensor& bias, const std::vector<float>& weight_scales) {
    const TensorType type = data_->type == Int16 ? Int64 : Int32;
    if (bias.type != type)
      return fault("its bias is ", name_of(bias.type), ", not ", name_of(type));
    const std::vector<float>& scales = bias.quantization.scales;
    if (scales.size() != weight_scales.size()) {
      return fault("its bias has ", scales.size(), " scales, and its weights ",
                   weight_scales.size());
    }
    for (size_t channel = 0; channel < scales.size(); ++channel) {
      const float product = largest_scale(data_) * weight_scales[channel];
      if (std::abs(scales[channel] - product) > kBiasScaleTolerance * product) {
        return fault("the bias scale of channel ", channel, " is ", scales[channel], ", not ",
                     product);
      }
    }
  }

  void check_scale_limits() {
    const float scale = largest_scale(data_);
    if (scale <= least_input_scale(op_))
      fault("its input scale ", scale, " is too small for the kernel");
    if (is_comparison(op_.code) && input(1) != nullptr) {
      if (auto reason = why_not_comparable(encoding_of(*data_), encoding_of(*input(1))))
        fault(*reason);
      if (data_->type == Int16 && encoding_of(*data_) != encoding_of(*input(1)))
        fault("the kernel compares int16 codes, and its operands have different scales");
    }
    if (!is_integer_activation(*output())) return;
    if (largest_scale(output()) <=
        least_output_scale(op_, data_->type, scale, largest_scale(input(1)))) {
      fault("its output scale ", largest_scale(output()), " is too small for the kernel");
    }
  }

  const Model& model_;
  OpRef ref_;
  const Operator& op_;
  const OpRow* row_;
  const Tensor* data_ = nullptr;
  std::vector<Fault>& faults_;
};

}  // namespace

Fault op_fault(const Model& model, OpRef ref, std::string problem) {
  const Operator& op = model[ref];
  return {describe(model, ref),
          op.outputs.empty() ? op.name() : model[TensorRef{ref.subgraph, op.outputs[0]}].name,
          std::move(problem)};
}

void check_op(const Model& model, OpRef ref, std::vector<Fault>& faults) {
  OpCheck(model, ref, faults).run();
}

}  // namespace bitpress
