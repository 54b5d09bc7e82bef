#include "core/validate/synthetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "core/base/error.h"
#include "core/format/model/decode.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/graph/inspect/task_metadata.h"
#include "core/rules/ops/op_rows.h"
#include "core/run/runtime/ops/custom_options.h"
#include "core/validate/raw_units.h"
#include "core/validate/watched_outputs.h"

namespace bitpress {
namespace {

/// For a dynamic axis that is stored as 1: large enough for a few strided layers.
constexpr int32_t kDynamicExtent = 64;
constexpr int32_t kMostPictureChannels = 4;

/// In [0, 1), from its arguments alone.
float unit_noise(uint64_t seed, uint64_t place) {
  uint64_t word = (seed + 1) * 0x9E3779B97F4A7C15U + place;
  for (const uint64_t factor : {0xBF58476D1CE4E5B9U, 0x94D049BB133111EBU}) {
    word = (word ^ (word >> 30)) * factor;
  }
  return static_cast<float>(word >> 40) * 0x1p-24F;
}

/// Photographs have about equal energy in every octave, and colours that mostly move together.
float picture_noise(uint64_t seed, uint64_t row, uint64_t column, uint64_t channel, int octaves) {
  float sum = 0;
  for (int octave = 0; octave < octaves; ++octave) {
    // Each grid is shifted, so that their edges do not pile up.
    const uint64_t shift = (seed * 7 + 3) * (octave + 1) * 2654435761U % (uint64_t{1} << octave);
    const uint64_t cell = ((row + shift) >> octave << 32) + ((column + shift / 2) >> octave);
    const uint64_t plane = seed * 1024 + static_cast<uint64_t>(octave) * 8;
    const float weight = octave < 2 ? 0.3F : 1;
    sum +=
        weight * (unit_noise(plane, cell) + 0.5F * unit_noise(plane + 1 + channel, cell) - 0.75F);
  }
  return std::clamp(0.5F + 0.8F * sum / std::sqrt(static_cast<float>(octaves)), 0.0F, 1.0F);
}

bool has_picture_shape(const Shape& shape) {
  return shape.size() == 4 && std::min(shape[1], shape[3]) <= kMostPictureChannels;
}

std::vector<float> unit_values(const Shape& shape, uint64_t seed) {
  std::vector<float> values(element_count(shape));
  const bool is_picture = has_picture_shape(shape);
  const bool is_channels_last = is_picture && shape[3] <= kMostPictureChannels;
  for (size_t index = 0; index < values.size(); ++index) {
    if (!is_picture) {
      values[index] = unit_noise(seed, index);
      continue;
    }
    const uint32_t width = shape[is_channels_last ? 2 : 3];
    const size_t pixel = is_channels_last ? index / shape[3] : index;
    const size_t row = pixel / width;
    values[index] = picture_noise(seed, is_channels_last ? row : row % shape[2], pixel % width,
                                  is_channels_last ? index % shape[3] : row / shape[2] % shape[1],
                                  std::bit_width(width));
  }
  return values;
}

/// The fewest rows of the tables that the input indexes, or 0 if it is no index.
int32_t rows_indexed_by(const Model& model, TensorRef input) {
  const Subgraph& subgraph = model.subgraphs[input.subgraph];
  std::set<TensorIndex> carriers{input.tensor};
  int32_t fewest = 0;
  for (const Operator& op : subgraph.operators) {
    if (std::ranges::none_of(op.inputs, [&](TensorIndex one) { return carriers.contains(one); })) {
      continue;
    }
    if (const int32_t rows = table_rows(model, input.subgraph, op); rows > 0) {
      fewest = fewest == 0 ? rows : std::min(fewest, rows);
      continue;
    }
    const bool reads_floats = model[input].type == TensorType::Float32 && op.code != OpCode::Cast &&
                              op.input(0) != kNoTensor &&
                              subgraph.tensors[op.input(0)].type == TensorType::Float32;
    for (const TensorIndex output : op.outputs) {
      const bool is_whole = subgraph.tensors[output].type != TensorType::Float32;
      if (op.code != OpCode::Shape && (only_moves(op.code) || (is_whole && !reads_floats))) {
        carriers.insert(output);
      }
    }
  }
  return fewest;
}

/// A sample rate that holds the bands of an Mfcc which reads the input, or else 0.
float sample_rate_for(const Model& model, TensorRef input) {
  constexpr double kSpeechRate = 16000;
  for (const Operator& op : model.subgraphs[input.subgraph].operators) {
    if (op.custom_code != "Mfcc" || op.input(1) != input.tensor) continue;
    const double highest_hz = op_kernels::CustomOptions(op).number("upper_frequency_limit");
    return static_cast<float>(std::clamp<double>(2 * highest_hz, kSpeechRate, 1e6));
  }
  return 0;
}

Range float_range(const Tensor& input, const PortMetadata* metadata, const Statistics& statistics,
                  int number) {
  if (const TensorStatistics* seen = statistics.find(input.name)) return seen->range;
  if (metadata && !metadata->mean.empty() && !metadata->std.empty() && metadata->std[0] > 0) {
    return {-metadata->mean[0] / metadata->std[0], (255 - metadata->mean[0]) / metadata->std[0]};
  }
  return {number % 2 == 0 ? -1.0F : 0.0F, 1};
}

Array array_of(const Tensor& input, const Shape& shape, const std::vector<float>& values) {
  if (input.type == TensorType::Float32)
    return {input.type, shape, Data::copy_of(bytes_of(values))};
  const std::vector<int64_t> codes(values.begin(), values.end());
  Memory memory(storage_bytes(input.type, element_count(shape)));
  pack_codes(input.type, codes, memory.as<uint8_t>());
  return {input.type, shape, Data(std::move(memory))};
}

Array synthetic_input(const Model& model, TensorRef ref, const PortMetadata* metadata,
                      const Statistics& statistics, int number) {
  const Tensor& input = model[ref];
  const bool is_float = input.type == TensorType::Float32;
  if (!is_numeric(input.type) ||
      (!is_float && type_row(input.type).type_class == TypeClass::Float)) {
    fail(ErrorKind::Unsupported, "No inputs can be made up for ", quoted_name(input.name),
         ", which is ", name_of(input.type), ".");
  }
  Shape shape = input.shape;
  for (size_t axis = 1; axis < std::min(shape.size(), input.shape_signature.size()); ++axis) {
    if (input.shape_signature[axis] < 0 && shape[axis] == 1) shape[axis] = kDynamicExtent;
  }
  std::vector<float> values = unit_values(shape, 64 * static_cast<uint64_t>(ref.tensor) + number);

  // 1 is a valid length and position, and as a mask hides nothing whether it is added or
  // multiplied.
  Range range{1, 1};
  const int32_t rows = rows_indexed_by(model, ref);
  const bool is_mask = input.name.contains("mask") && shape.size() != 4;
  if (is_mask && rows == 0) return array_of(input, shape, std::vector<float>(values.size(), 1));
  if (const float rate = sample_rate_for(model, ref); rate > 0) {
    range = {rate, rate};
  } else if (rows > 0) {
    range = {0, static_cast<float>(rows - 1)};
  } else if (is_float) {
    range = float_range(input, metadata, statistics, number);
  } else if (input.type == TensorType::Uint8) {
    range = {0, 255};
  } else if (input.type == TensorType::Int8 || input.type == TensorType::Int16) {
    const float top = input.type == TensorType::Int8 ? 127 : 32767;
    range = {-top, top};
  }
  for (float& value : values) {
    value = range.min + value * (range.max - range.min);
    if (rows > 0) value = std::round(value);
  }
  if (is_float && rows == 0 && statistics.find(input.name) == nullptr) {
    const std::vector<float> units = raw_units_of(model, ref);
    for (size_t at = 0; at < values.size() && !units.empty(); ++at) {
      values[at] *= units[at % units.size()];
    }
  }
  return array_of(input, shape, values);
}

}  // namespace

std::vector<Sample> synthetic_samples(const Model& model, std::span<const SubgraphIndex> subgraphs,
                                      const Statistics& statistics, int count) {
  const TaskMetadata metadata = read_task_metadata(model);
  std::vector<Sample> samples;
  for (int number = 0; number < count; ++number) {
    for (const SubgraphIndex subgraph : subgraphs) {
      Sample sample{.subgraph = subgraph, .origin = concat("synthetic input ", number)};
      for (const TensorIndex input : model.subgraphs[subgraph].inputs) {
        const size_t position = sample.inputs.size();
        const bool is_described = subgraph == kMainSubgraph && position < metadata.inputs.size();
        sample.inputs.push_back(synthetic_input(model, {subgraph, input},
                                                is_described ? &metadata.inputs[position] : nullptr,
                                                statistics, number));
      }
      samples.push_back(std::move(sample));
    }
  }
  return samples;
}

std::vector<SubgraphIndex> unsampled_entries(const Model& model, std::span<const Sample> samples) {
  std::vector<SubgraphIndex> entries = entry_subgraphs(model);
  std::erase_if(entries, [&](SubgraphIndex entry) {
    return std::ranges::contains(samples, entry, &Sample::subgraph);
  });
  return entries;
}

}  // namespace bitpress
