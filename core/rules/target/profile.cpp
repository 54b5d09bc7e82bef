#include "core/rules/target/profile.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/rules/target/ethos_ops.h"
#include "core/rules/target/micro_ops.h"

namespace bitpress {
namespace {

constexpr const char* kQuantizeForMicro =
    "Quantize the float model with a static recipe and the micro target.";

/// The custom ops that LiteRT's stock op resolver registers.
constexpr std::string_view kLiteRtCustomOps[] = {"AudioSpectrogram", "Mfcc", "NumericVerify",
                                                 "TFLite_Detection_PostProcess"};

std::string op_name(const OpForm& form) {
  return form.code == OpCode::Custom ? in_quotes(form.custom_code) : name_of(form.code);
}

std::optional<Obstacle> litert_obstacle(const OpForm& form) {
  if (form.code != OpCode::Custom || std::ranges::contains(kLiteRtCustomOps, form.custom_code)) {
    return std::nullopt;
  }
  const bool is_decode = form.custom_code == "TFLM_DECODE";
  return Obstacle{
      "missing-op", concat("LiteRT does not come with the custom op ", op_name(form), "."),
      is_decode ? "Decompress the model." : "Register a kernel for it in your application."};
}

bool takes_int4_weights(const OpForm& form) {
  return form.activations == TensorType::Int8 &&
         (form.code == OpCode::FullyConnected || form.code == OpCode::Conv2D ||
          form.code == OpCode::DepthwiseConv2D);
}

std::optional<Obstacle> micro_weight_obstacle(const OpForm& form, TensorType weights) {
  using enum TensorType;
  if (form.blockwise_weights) {
    return Obstacle{"blockwise", "TFLite Micro cannot read weights quantized in blocks.",
                    kQuantizeForMicro};
  }
  const bool reads_one_scale =
      form.code == OpCode::Dequantize || form.code == OpCode::EmbeddingLookup ||
      form.code == OpCode::BatchMatmul || (form.code == OpCode::FullyConnected && weights == Int4);
  if (form.activations == Float32 && weights != Float32 && form.code != OpCode::EmbeddingLookup &&
      form.code != OpCode::Dequantize) {
    return Obstacle{"hybrid",
                    concat("TFLite Micro cannot run ", op_name(form), " with float32 inputs and ",
                           name_of(weights), " weights."),
                    kQuantizeForMicro};
  }
  const bool sub_byte = type_row(weights).bits < 8;
  const bool mixes_product = form.code == OpCode::BatchMatmul && weights != form.activations;
  if (weights == Float16 || mixes_product ||
      (sub_byte && !(weights == Int4 && takes_int4_weights(form)))) {
    return Obstacle{"weight-type",
                    concat("TFLite Micro has no ", op_name(form), " for ", name_of(weights),
                           " weights with ", name_of(form.activations), " inputs."),
                    kQuantizeForMicro};
  }
  if (form.per_channel_weights && reads_one_scale) {
    return Obstacle{
        "per-channel",
        concat("TFLite Micro's ", op_name(form), " reads only one scale of ", name_of(weights),
               " weights, and these have one for each channel."),
        "Quantize these weights per tensor, or choose the micro target when quantizing."};
  }
  // CMSIS-NN refuses this form, and ESP-NN reads a multiplier that it never set.
  if (form.per_channel_weights && form.code == OpCode::FullyConnected &&
      form.activations == Int16) {
    return Obstacle{
        "vendor-kernel",
        "The CMSIS-NN and ESP-NN kernels, which most boards use, read only one scale for "
        "the weights of an int16 FULLY_CONNECTED.",
        kQuantizeForMicro};
  }
  return std::nullopt;
}

std::optional<Obstacle> micro_obstacle(const OpForm& form) {
  const MicroOp* row = micro_op(form.code, form.custom_code);
  if (row == nullptr) {
    return Obstacle{
        "missing-op", concat("TFLite Micro has no ", op_name(form), " op."),
        form.code == OpCode::Densify
            ? kQuantizeForMicro
            : "Export the model without this op, or add a kernel for it to your firmware."};
  }
  if (form.weights) {
    if (auto obstacle = micro_weight_obstacle(form, *form.weights)) return obstacle;
  }
  if (has_type(row->types, form.activations)) return std::nullopt;
  const bool is_quantized = form.activations == TensorType::Int8 ||
                            form.activations == TensorType::Uint8 ||
                            form.activations == TensorType::Int16;
  return Obstacle{
      "missing-type",
      concat("TFLite Micro has no ", name_of(form.activations), " kernel for ", op_name(form), "."),
      is_quantized ? kQuantizeForMicro : "Export the model with this op on float32 values."};
}

std::optional<Obstacle> compiled_op_obstacle(Runtime runtime) {
  if (is_ethos(runtime)) return std::nullopt;
  return Obstacle{"missing-op", "Vela compiled this op, and only an Ethos-U runs it.",
                  "Choose an Ethos-U target, or use the model from before Vela."};
}

}  // namespace

bool is_detection_op(const Operator& op) {
  return op.custom_code == "TFLite_Detection_PostProcess";
}

std::optional<Obstacle> find_obstacle(const Target& target, const OpForm& form) {
  std::optional<Obstacle> obstacle;
  if (form.custom_code == kEthosCustomCode) {
    obstacle = compiled_op_obstacle(target.runtime);
  } else if (!form.on_npu) {
    obstacle = uses_micro(target.runtime) ? micro_obstacle(form) : litert_obstacle(form);
  }
  if (!obstacle && target.per_tensor_fully_connected && form.code == OpCode::FullyConnected &&
      (form.per_channel_weights || form.blockwise_weights)) {
    return Obstacle{"per-channel",
                    "The target reads only one scale for the weights of FULLY_CONNECTED.",
                    "Quantize the float model for this target."};
  }
  return obstacle;
}

std::string_view name_of(Runtime runtime) {
  constexpr std::string_view kNames[] = {"LiteRT",    "TFLite Micro", "LiteRT's GPU accelerator",
                                         "Ethos-U55", "Ethos-U65",    "Ethos-U85"};
  return kNames[static_cast<size_t>(runtime)];
}

}  // namespace bitpress
