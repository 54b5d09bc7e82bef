#include "core/fit/sweep.h"

#include <algorithm>
#include <utility>

#include "core/base/tasks.h"
#include "core/fit/patches.h"
#include "core/format/model/decode.h"
#include "core/format/model/edit.h"
#include "core/run/kernels/gemm.h"
#include "core/run/language/token_axes.h"

namespace bitpress {
namespace {

/// The samples are dealt into this many tasks however many threads there are, so that their sums
/// always add up in the same order.
constexpr size_t kShards = 8;
static_assert(kShards % kCheckedEvery == 0);

void add_groups(std::span<GroupMoments> sums, std::vector<GroupMoments> more) {
  for (size_t group = 0; group < more.size(); ++group) {
    sums[group].fitted.merge(std::move(more[group].fitted));
    sums[group].checked.merge(std::move(more[group].checked));
  }
}

/// Ops that run one at a time cannot share resources, and strings have no fixed size to restore.
bool can_stream(const Subgraph& subgraph) {
  return std::ranges::none_of(subgraph.tensors,
                              [](const Tensor& tensor) { return type_row(tensor.type).bits == 0; });
}

/// Computed when read.
Data real_data_of(const StoredConstant& stored, const Shape& float_shape) {
  const Shape& shape = stored.shape.empty() ? float_shape : stored.shape;
  Model model;
  model.subgraphs.emplace_back();
  Tensor tensor{.type = stored.type, .shape = shape, .quantization = stored.quantization};
  if (auto& blocks = tensor.quantization.blocks) {
    Shape counts = shape;
    counts.back() /= blocks->block_size;
    blocks->scales = add_constant(
        model, kMainSubgraph, {.type = TensorType::Float16, .shape = counts}, stored.block_scales);
  }
  const TensorIndex index = add_constant(model, kMainSubgraph, std::move(tensor), stored.data);
  return real_data(model, {kMainSubgraph, index});
}

std::vector<Sample> samples_that_fit(const Model& model, OpRef last,
                                     std::span<const Sample> samples, bool follows_float) {
  std::vector<Sample> chosen;
  if (!can_stream(model.subgraphs[last.subgraph])) return chosen;
  uint64_t declared_input_bytes = 1;
  for (const TensorIndex input : model.subgraphs[last.subgraph].inputs) {
    const Tensor& tensor = model[TensorRef{last.subgraph, input}];
    declared_input_bytes += storage_bytes(tensor.type, element_count(tensor.shape));
  }
  // Beside a float stream, the quantized one adds from a quarter to as much again.
  const double peak = (follows_float ? 1.5 : 1) *
                      static_cast<double>(peak_stream_bytes(model, last.subgraph, last.op));
  double held = 0;
  for (const Sample& sample : samples) {
    if (sample.subgraph != last.subgraph) continue;
    // A dynamic extent makes a sample larger than declared, and its activations with it.
    uint64_t input_bytes = 1;
    for (const Array& array : sample.inputs) input_bytes += array.data.size();
    held +=
        peak *
        std::max(static_cast<double>(input_bytes) / static_cast<double>(declared_input_bytes), 1.0);
    if (held > budget::kSampleActivationBytes) break;
    chosen.push_back(sample);
  }
  return chosen;
}

/// How many of a layer's `rows` are no padding in this sample.
size_t real_rows(const Subgraph& subgraph, const Sample& sample, TensorIndex tensor, size_t rows) {
  for (const PaddedInput& input : sample.padded) {
    if (input.rows == rows && reached_from(subgraph, {&subgraph.inputs[input.position], 1})[tensor])
      return input.real_rows;
  }
  return rows;
}

}  // namespace

Data rounded_constant(const Model& model, const Plan& plan, const Fitted& fitted, OpRef op,
                      size_t position) {
  const TensorRef constant{op.subgraph, model[op].inputs[position]};
  StoredConstant stored = plan.constants[plan[op].inputs[position].constant];
  const auto weight = fitted.weights.find(constant);
  if (weight != fitted.weights.end() && weight->second.format == plan[op].weights) {
    const WeightChoice& choice = weight->second.choice;
    stored.quantization.scales = choice.scales;
    stored.quantization.zero_points = choice.zero_points;
    stored.block_scales = choice.block_scales;
    stored.data = choice.codes;
  }
  return real_data_of(stored, model[constant].shape);
}

Sweep::Sweep(const Model& model, const Plan& plan, const Fitted& fitted, OpRef last,
             std::span<const Sample> samples, bool follows_float)
    : model_(model),
      plan_(plan),
      fitted_(fitted),
      subgraph_(last.subgraph),
      follows_float_(follows_float),
      samples_(samples_that_fit(model, last, samples, follows_float)) {}

void Sweep::measure(const Layer& layer, const Data& matrix, const Moments::Wanted& wanted,
                    std::span<GroupMoments> sums) {
  if (samples_.empty()) return;
  try {
    run_up_to(layer.op.op);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported) throw;
    // Nothing past an op that cannot run here is measured.
    samples_.clear();
    return;
  }
  const auto weights = (wanted.outputs > 0 ? matrix : Data()).load();
  const auto task = [&](size_t shard) {
    std::vector<GroupMoments> groups(sums.size());
    const bool is_checked = wanted.cross && shard % kCheckedEvery == kCheckedEvery - 1;
    std::vector<Moments> found = measure_shard(shard, layer, weights->as<float>(), wanted);
    for (size_t group = 0; group < found.size(); ++group)
      (is_checked ? groups[group].checked : groups[group].fitted) = std::move(found[group]);
    return groups;
  };
  const auto merge = [&](size_t, std::vector<GroupMoments> more) {
    add_groups(sums, std::move(more));
  };
  const uint64_t row_bytes = sizeof(float) * layer.groups * (wanted.columns + wanted.outputs);
  run_tasks(kShards, task, merge,
            {.thread_bytes = 2 * row_bytes * wanted_patches(layer) / kShards,
             .result_bytes = row_bytes * (wanted.gram ? wanted.columns : 1)});
}

void Sweep::run_up_to(OpIndex op) {
  Stream& quantized =
      quantized_ ? *quantized_
                 : quantized_.emplace(model_, subgraph_, samples_, &plan_.subgraphs[subgraph_]);
  if (follows_float_ && !exact_) exact_.emplace(model_, subgraph_, samples_, nullptr);
  while (quantized.next_op() < op) {
    quantized.advance(rounded_constants({subgraph_, quantized.next_op()}));
    if (exact_) exact_->advance();
  }
}

std::map<TensorIndex, Data> Sweep::rounded_constants(OpRef ref) const {
  std::map<TensorIndex, Data> constants;
  const Operator& op = model_[ref];
  for (size_t position = 0; position < op.inputs.size(); ++position) {
    const TensorRef constant{subgraph_, op.inputs[position]};
    const ConstantIndex planned = plan_[ref].inputs[position].constant;
    if (const auto bias = fitted_.biases.find(constant); bias != fitted_.biases.end()) {
      constants[constant.tensor] = Data::copy_of(bytes_of(bias->second));
    } else if (planned != kNoConstant) {
      constants[constant.tensor] = rounded_constant(model_, plan_, fitted_, ref, position);
    }
  }
  return constants;
}

std::vector<Moments> Sweep::measure_shard(size_t shard, const Layer& layer,
                                          std::span<const float> weights,
                                          const Moments::Wanted& wanted) const {
  const TensorIndex input = layer.input.tensor;
  if (!quantized_ || !quantized_->holds(input)) return {};
  const std::vector<Snapshot>& actual = quantized_->snapshots(input);
  const std::vector<Snapshot>& exact = exact_ ? exact_->snapshots(input) : actual;
  const auto& operands = model_[layer.op].inputs;
  const Encoding& encoding =
      plan_[layer.op].inputs[std::ranges::find(operands, input) - operands.begin()].encoding;

  // Each sample gives an equal share of the patches.
  const size_t sample_count = std::min(samples_.size(), wanted_patches(layer));
  const size_t share = wanted_patches(layer) / sample_count;
  std::map<size_t, Patches> patches;
  size_t rows = 0;
  for (size_t sample = shard; sample < sample_count; sample += kShards) {
    if (exact[sample].shape() != actual[sample].shape()) continue;
    Patches& its = patches.try_emplace(sample, model_, layer, actual[sample].shape()).first->second;
    its.keep_first(real_rows(model_.subgraphs[subgraph_], samples_[sample], input, its.count()));
    rows += std::min(its.count(), share);
  }
  if (rows == 0) return {};

  const size_t columns = layer.columns();
  const size_t group_stride = rows * columns;
  std::vector<float> inputs(layer.groups * group_stride);
  std::vector<float> gaps(wanted.outputs > 0 ? inputs.size() : 0);
  std::vector<float> room;
  size_t offset = 0;
  for (auto& [sample, its] : patches) {
    const size_t picks = std::min(its.count(), share);
    if (picks == 0) continue;
    its.pick(actual[sample].values(encoding, room), sample, picks, &inputs[offset], group_stride);
    if (!gaps.empty())
      its.pick(exact[sample].values({}, room), sample, picks, &gaps[offset], group_stride);
    offset += picks * columns;
  }
  for (size_t index = 0; index < gaps.size(); ++index) gaps[index] -= inputs[index];

  std::vector<float> errors(rows * wanted.outputs);
  std::vector<Moments> groups;
  for (size_t group = 0; group < layer.groups; ++group) {
    if (!gaps.empty()) {
      const float* const own_rows = &weights[group * wanted.outputs * columns];
      kernels::gemm(kernels::Matrix::row_major(&gaps[group * group_stride], rows, columns),
                    kernels::Matrix::row_major(own_rows, wanted.outputs, columns).transposed(),
                    errors.data(), wanted.outputs);
    }
    groups.push_back(
        Moments::of(wanted, std::span(inputs).subspan(group * group_stride, group_stride), errors));
  }
  return groups;
}

}  // namespace bitpress
