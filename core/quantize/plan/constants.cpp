#include "core/quantize/plan/constants.h"

#include <algorithm>
#include <cmath>

#include "core/base/tasks.h"
#include "core/format/model/decode.h"
#include "core/quantize/plan/large_constants.h"
#include "core/quantize/plan/sums.h"
#include "core/quantize/plan/trained.h"

namespace bitpress {

namespace {

/// Stands in for bytes that only need a size. Each differs from the others, so that none merge.
class Placeholder final : public ByteSource {
 public:
  Placeholder(uint64_t size, uint32_t serial) : size_(size), serial_(serial) {}
  uint64_t size() const override { return size_; }
  void read(uint64_t offset, MutableByteView into) const override {
    for (uint8_t& byte : into) byte = static_cast<uint8_t>(serial_ >> (offset++ % 4 * 8));
  }

 private:
  uint64_t size_;
  uint32_t serial_;
};

TensorRef bias_of(const Model& model, OpRef ref) {
  const int position = op_row(model[ref].code)->weights.bias;
  return {ref.subgraph, position == kNoOperand ? kNoTensor : model[ref].input(position)};
}

std::vector<float> bias_values(const Model& model, TensorRef ref) {
  std::vector<float> values = real_values(model, ref);
  for (const float value : values) {
    if (std::isnan(value)) fail(ErrorKind::Malformed, describe(model, ref), " holds a NaN.");
  }
  return values;
}

/// The tensors on one buffer, in any signature, are given one block of codes, and so share it.
const void* identity_of(const FixedWeight& fixed) {
  if (fixed.choice.codes.empty()) return &fixed;
  return fixed.choice.codes.load().get();
}

}  // namespace

void ConstantPool::choose_ahead(std::span<const std::pair<OpRef, size_t>> inputs) {
  if (planning_.request.sizes_only) return;
  struct Task {
    std::pair<OpRef, size_t> input;
    TensorRef tensor;
    WeightRequest request;
  };
  std::vector<Task> tasks;
  std::map<BufferIndex, std::vector<Key>> listed;
  for (const auto& [ref, position] : inputs) {
    const TensorRef tensor{ref.subgraph, planning_.model[ref].input(position)};
    WeightRequest request = request_for(ref, tensor);
    if (override_for(tensor, request.format) != nullptr) continue;
    std::vector<Key>& keys = listed[planning_.model[tensor].buffer];
    Key key = key_of(ref, request, nullptr);
    if (std::ranges::contains(keys, key)) continue;
    keys.push_back(std::move(key));
    tasks.push_back({{ref, position}, tensor, std::move(request)});
  }
  const auto total = static_cast<double>(tasks.size());
  if (total > 0) planning_.request.progress("plan", 0, total);
  run_tasks(
      tasks.size(),
      [&](size_t number) { return first_choice(tasks[number].tensor, tasks[number].request); },
      [&](size_t number, WeightChoice choice) {
        chosen_ahead_[tasks[number].input] = std::move(choice);
        planning_.request.progress("plan", static_cast<double>(number + 1), total);
      });
}

ConstantPool::Key ConstantPool::key_of(OpRef ref, const WeightRequest& request,
                                       const FixedWeight* fixed) const {
  const Shape& shape = request.weight.shape;
  const bool is_read_by_kernel = planning_.plan[ref].precision != OpPrecision::WeightOnly;
  // Numbers that were chosen beforehand serve all readers alike, whatever their own algorithms.
  return {
      shape, request.format, fixed != nullptr ? Algorithm::MinMax : request.algorithm,
      is_read_by_kernel ? channel_axis(planning_.model[ref], static_cast<int>(shape.size())) : 0,
      fixed != nullptr ? identity_of(*fixed) : request.input};
}

ConstantIndex ConstantPool::weights(OpRef ref, size_t position, float input_scale) {
  const TensorRef tensor{ref.subgraph, planning_.model[ref].input(position)};
  WeightRequest request = request_for(ref, tensor);
  const FixedWeight* fixed = override_for(tensor, request.format);
  Key key = key_of(ref, request, fixed);
  ConstantIndex& shared = entry(tensor, key);
  if (shared == kNoConstant) {
    const auto ahead = chosen_ahead_.extract({ref, position});
    shared = store(request.weight, request.format,
                   fixed != nullptr ? fixed->choice
                   : ahead          ? ahead.mapped()
                                    : first_choice(tensor, request));
  }
  if (has_byte_scales(planning_, ref)) return with_byte_scales(tensor, request, shared);
  if (planning_.plan[ref].precision == OpPrecision::WeightOnly || planning_.request.sizes_only)
    return shared;

  const std::vector<float>& scales = planning_.plan.constants[shared].quantization.scales;
  const std::vector<float> floors = scale_floors(ref, input_scale, scales.size());
  planning_.plan[ref].scale_floors = floors;
  if (floors.empty() || std::ranges::equal(scales, floors, std::greater_equal())) return shared;
  request.scale_floors = floors;
  key.algorithm = request.algorithm;
  key.scale_floors = floors;
  ConstantIndex& widened = entry(tensor, std::move(key));
  if (widened == kNoConstant) widened = store(request.weight, request.format, choose(request));
  return widened;
}

ConstantIndex ConstantPool::with_byte_scales(TensorRef ref, const WeightRequest& request,
                                             ConstantIndex table) {
  constexpr float kSteps = 255;
  const Quantization& exact = planning_.plan.constants[table].quantization;
  WeightChoice choice{.scales = exact.scales, .zero_points = exact.zero_points};
  const float step = std::ranges::max(choice.scales) / kSteps;
  for (float& scale : choice.scales) scale = step * std::min(std::ceil(scale / step), kSteps);
  ConstantIndex& rounded = entry(
      ref,
      {.shape = request.weight.shape, .format = request.format, .scale_floors = choice.scales});
  if (rounded == kNoConstant) rounded = store(request.weight, request.format, choice);
  planning_.plan.constants[rounded].scale_step = step;
  return rounded;
}

ConstantIndex ConstantPool::bias(OpRef ref, const Encoding& input,
                                 const std::vector<float>& weight_scales) {
  StoredConstant stored{.type = input.type == TensorType::Int16 ? TensorType::Int64
                                                                : TensorType::Int32};
  std::vector<float>& scales = stored.quantization.scales;
  for (const float weight_scale : weight_scales) scales.push_back(input.scale * weight_scale);
  stored.quantization.zero_points.resize(scales.size());

  const TensorRef source = bias_of(planning_.model, ref);
  const bool is_new = source.tensor == kNoTensor;
  const std::vector<float> values = is_new ? std::vector<float>(sum_shape(planning_, ref).channels)
                                           : bias_values(planning_.model, source);
  // A float bias may be [1, channels], but scales by channel must run along its first axis.
  if (is_new || (scales.size() > 1 && planning_.model[source].shape.size() != 1)) {
    stored.shape = {static_cast<int32_t>(values.size())};
  }
  const auto [found, is_first] = biases_.try_emplace(
      {is_new ? kEmptyBuffer : planning_.model[source].buffer,
       planning_.model[TensorRef{ref.subgraph, planning_.model[ref].input(1)}].buffer,
       is_new ? stored.shape : planning_.model[source].shape, stored.type, scales});
  if (!is_first) return found->second;

  const float largest = largest_bias_code(planning_, ref);
  std::vector<int64_t> codes(values.size());
  for (size_t channel = 0; channel < values.size(); ++channel) {
    const float code = std::nearbyint(values[channel] / scales[scales.size() == 1 ? 0 : channel]);
    // Only a sentinel, or a bias beside weights that are computed at run time, gets this far out.
    const bool is_sentinel = std::abs(values[channel]) >= kSentinelMagnitude;
    const float bound = 1.5F * (is_sentinel ? std::min(largest, kLargestBiasCode) : largest);
    codes[channel] = static_cast<int64_t>(std::clamp(code, -bound, bound));
  }
  Memory bytes(storage_bytes(stored.type, static_cast<int64_t>(codes.size())));
  pack_codes(stored.type, std::span<const int64_t>(codes), bytes.as<uint8_t>());
  stored.data =
      planning_.request.sizes_only
          ? Data(std::make_shared<Placeholder>(bytes.size(), planning_.plan.constants.size()))
          : Data(std::move(bytes));
  return found->second = add(std::move(stored));
}

ConstantIndex ConstantPool::operand(TensorRef ref, const Encoding& encoding) {
  const Tensor& tensor = planning_.model[ref];
  const auto [found, is_new] = operands_.try_emplace(
      {tensor.buffer, tensor.shape, encoding.type, encoding.scale, encoding.zero_point});
  if (is_new) {
    // Not the narrow range: a sentinel is to take the very lowest code.
    found->second = store(weight_at(ref), {.type = encoding.type, .symmetric = false},
                          {.scales = {encoding.scale}, .zero_points = {encoding.zero_point}});
  }
  return found->second;
}

Weight ConstantPool::weight_at(TensorRef ref) const {
  const Tensor& tensor = planning_.model[ref];
  return {tensor.name, tensor.shape, dense_data(planning_.model, tensor)};
}

WeightRequest ConstantPool::request_for(OpRef ref, TensorRef weights) const {
  const Operator& op = planning_.model[ref];
  const OpSetting& setting = planning_.setting(ref);
  WeightRequest request{
      .weight = weight_at(weights),
      .format = *planning_.plan[ref].weights,
      .algorithm = planning_.plan[ref].halved.empty() ? setting.algorithm : Algorithm::FloatCasting,
      .skip_checks = setting.skip_checks};
  if (algorithm_row(setting.algorithm).reads_mean_squares) {
    request.input =
        planning_.ranges.statistics({ref.subgraph, op.input(op_row(op.code)->data_input)});
  }
  return request;
}

const FixedWeight* ConstantPool::override_for(TensorRef ref, const WeightFormat& format) const {
  const PlanOverrides* overrides = planning_.request.overrides;
  if (overrides == nullptr) return nullptr;
  const auto found = overrides->weights.find(ref);
  return found != overrides->weights.end() && found->second.format == format ? &found->second
                                                                             : nullptr;
}

std::vector<float> ConstantPool::scale_floors(OpRef ref, float input_scale,
                                              size_t scale_count) const {
  if (scale_count == 0) return {};
  std::vector<float> floors = floors_for_sums(planning_, ref, scale_count);
  const TensorRef bias = bias_of(planning_.model, ref);
  if (bias.tensor == kNoTensor || input_scale == 0) return floors;
  const std::vector<float> values = bias_values(planning_.model, bias);
  for (size_t channel = 0; channel < values.size(); ++channel) {
    if (std::abs(values[channel]) >= kSentinelMagnitude) continue;
    float& floor = floors[scale_count == 1 ? 0 : channel];
    floor = std::max(floor,
                     std::abs(values[channel]) / (input_scale * largest_bias_code(planning_, ref)));
  }
  return floors;
}

WeightChoice ConstantPool::first_choice(TensorRef ref, const WeightRequest& request) const {
  std::optional<WeightChoice> trained;
  if (!planning_.request.sizes_only) trained = trained_choice(planning_.model[ref], request);
  return trained ? *trained : choose(request);
}

ConstantIndex& ConstantPool::entry(TensorRef ref, Key key) {
  auto& forms = forms_[planning_.model[ref].buffer];
  for (auto& [known, index] : forms) {
    if (known == key) return index;
  }
  return forms.emplace_back(std::move(key), kNoConstant).second;
}

WeightChoice ConstantPool::choose(const WeightRequest& request) const {
  if (!planning_.request.sizes_only) return choose_weight(request);
  const WeightFormat& format = request.format;
  if (format.type == TensorType::Float16) return {};
  if (format.granularity == Granularity::Block) {
    const int64_t blocks = element_count(request.weight.shape) / format.block_size;
    return {.block_scales = Data(std::make_shared<Placeholder>(
                storage_bytes(TensorType::Float16, blocks), ~planning_.plan.constants.size()))};
  }
  const size_t count =
      format.granularity == Granularity::Channel ? request.weight.shape[format.axis] : 1;
  return {.scales = std::vector<float>(count, 1), .zero_points = std::vector<int64_t>(count)};
}

ConstantIndex ConstantPool::store(const Weight& weight, const WeightFormat& format,
                                  const WeightChoice& choice) {
  StoredConstant stored{.type = format.type,
                        .block_scales = choice.block_scales,
                        .elements = element_count(weight.shape)};
  stored.quantization.scales = choice.scales;
  stored.quantization.zero_points = choice.zero_points;
  if (format.granularity == Granularity::Channel) stored.quantization.axis = format.axis;
  if (!choice.block_scales.empty()) stored.quantization.blocks = {.block_size = format.block_size};
  stored.data = planning_.request.sizes_only
                    ? Data(std::make_shared<Placeholder>(
                          storage_bytes(format.type, element_count(weight.shape)),
                          planning_.plan.constants.size()))
                    : encode_weight(weight, format, choice);
  return add(std::move(stored));
}

}  // namespace bitpress
