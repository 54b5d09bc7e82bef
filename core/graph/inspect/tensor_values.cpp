#include "core/graph/inspect/tensor_values.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/base/error.h"
#include "core/format/lut/stored.h"
#include "core/format/model/decode.h"
#include "core/format/model/file_kind.h"
#include "core/format/model/graph.h"
#include "core/rules/ops/op_rows.h"

namespace bitpress {
namespace {

constexpr size_t kPieceElements = size_t{1} << 17;
constexpr int kMostBins = 1 << 16;
constexpr int32_t kMostChannels = 1 << 24;

void for_each_piece(const Data& real, const std::function<void(std::span<const float>)>& visit) {
  constexpr uint64_t kPieceBytes = kPieceElements * sizeof(float);
  for (uint64_t offset = 0; offset < real.size(); offset += kPieceBytes) {
    visit(real.slice(offset, std::min(kPieceBytes, real.size() - offset)).load()->as<float>());
  }
}

/// The quantized axis, or else that along which the op that reads the weight would quantize it.
std::optional<int> channel_axis_of(const Model& model, TensorRef ref) {
  const Tensor& tensor = model[ref];
  if (tensor.quantization.scales.size() > 1) return tensor.quantization.axis;
  const auto rank = static_cast<int>(tensor.shape.size());
  if (rank < 2) return std::nullopt;
  TensorIndex weight = ref.tensor;
  for (const Operator& op : model.subgraphs[ref.subgraph].operators) {
    if (!std::ranges::contains(op.inputs, weight)) continue;
    const bool passes_on = op.code == OpCode::Dequantize || op.code == OpCode::Densify;
    if (!passes_on || op.outputs.empty()) return std::clamp(channel_axis(op, rank), 0, rank - 1);
    weight = op.outputs[0];
  }
  return 0;
}

void find_moments(const Data& real, ValueSummary& summary) {
  // Sums are of the distance from the first value, which keeps a large mean from hiding the spread.
  double origin = 0;
  double sum = 0;
  double squares = 0;
  uint64_t count = 0;
  for_each_piece(real, [&](std::span<const float> values) {
    for (const float value : values) {
      if (!std::isfinite(value)) continue;
      if (count++ == 0) origin = value;
      summary.range.include({value, value});
      summary.zeros += value == 0 ? 1 : 0;
      sum += value - origin;
      squares += (value - origin) * (value - origin);
    }
  });
  summary.non_finite = real.size() / sizeof(float) - count;
  if (count == 0) {
    summary.range = {0, 0};
    return;
  }
  const double shift = sum / static_cast<double>(count);
  summary.mean = origin + shift;
  summary.standard_deviation =
      std::sqrt(std::max(0.0, squares / static_cast<double>(count) - shift * shift));
}

/// Fills the histogram and the channels' ranges. `run` consecutive elements share a channel.
void find_distribution(const Data& real, size_t channel_count, uint64_t run,
                       ValueSummary& summary) {
  const double low = summary.histogram_range.min;
  const double width = summary.histogram_range.max - low;
  const auto bins = static_cast<double>(summary.histogram.size());
  const double bins_per_unit = width > 0 ? bins / width : 0;
  std::vector<Range> channels(std::max<size_t>(channel_count, 1));
  size_t channel = 0;
  uint64_t left = run;
  for_each_piece(real, [&](std::span<const float> values) {
    for (const float value : values) {
      if (std::isfinite(value)) {
        ++summary.histogram[static_cast<size_t>(
            std::clamp((value - low) * bins_per_unit, 0.0, bins - 1))];
        channels[channel].include({value, value});
      }
      if (--left > 0) continue;
      left = run;
      if (++channel == channels.size()) channel = 0;
    }
  });
  for (const Range& range : std::span(channels).first(channel_count)) {
    summary.channel_min.push_back(range.empty() ? 0 : range.min);
    summary.channel_max.push_back(range.empty() ? 0 : range.max);
  }
}

ValueSummary summarize(const Model& model, TensorRef ref, const ValueRequest& request) {
  const Data real = real_data(model, ref);
  const Shape& shape = model[ref].shape;
  ValueSummary summary;
  find_moments(real, summary);
  summary.histogram_range = request.histogram_range.value_or(summary.range);
  summary.histogram.resize(request.bins);
  const std::optional<int> axis = channel_axis_of(model, ref);
  if (axis && real.size() > 0 && shape[*axis] <= kMostChannels) {
    summary.channel_axis = *axis;
    find_distribution(real, shape[*axis], element_count({shape.begin() + *axis + 1, shape.end()}),
                      summary);
  } else {
    find_distribution(real, 0, UINT64_MAX, summary);
  }
  return summary;
}

/// The buffer holds a count, then the offset of each string and of the end.
std::vector<std::string> read_strings(const Data& data, uint64_t start, uint64_t count) {
  const uint32_t stored = data.slice(0, sizeof(uint32_t)).to_vector<uint32_t>()[0];
  if (start + count > stored) fail(ErrorKind::Malformed, "It holds only ", stored, " strings");
  const auto offsets = data.slice((1 + start) * sizeof(uint32_t), (count + 1) * sizeof(uint32_t))
                           .to_vector<uint32_t>();
  if (!std::ranges::is_sorted(offsets)) fail(ErrorKind::Malformed, "Its strings overlap");
  std::vector<std::string> strings;
  for (size_t i = 0; i < count; ++i)
    strings.push_back(head_of(data.slice(offsets[i], offsets[i + 1] - offsets[i]), SIZE_MAX));
  return strings;
}

void read_stored(const Data& dense, TensorType type, uint64_t count, TensorValues& values) {
  const uint64_t skip = values.start % 8;
  const Data covering = dense.slice(storage_bytes(type, static_cast<int64_t>(values.start - skip)),
                                    storage_bytes(type, static_cast<int64_t>(skip + count)));
  const TypeRow& row = type_row(type);
  if (row.bits < 8) {
    Memory codes(count);
    unpack_codes(type, covering.load()->as<uint8_t>(), skip, codes.as<int8_t>());
    values.stored_type = row.type_class == TypeClass::Signed ? TensorType::Int8 : TensorType::Uint8;
    values.stored = Data(std::move(codes));
  } else if (row.type_class == TypeClass::Float && row.bits < 32) {
    Memory floats(count * sizeof(float));
    unpack_floats(type, covering.load()->as<uint8_t>(), skip, floats.as<float>());
    values.stored = Data(std::move(floats));
  } else {
    values.stored_type = type;
    values.stored = covering.slice(storage_bytes(type, static_cast<int64_t>(skip)),
                                   storage_bytes(type, static_cast<int64_t>(count)));
  }
}

std::string why_not_decodable(const Model& model, const Tensor& tensor) {
  if (tensor.external_buffer != 0) return "Its values are stored in another file.";
  if (tensor.type == TensorType::Resource || tensor.type == TensorType::Variant) {
    return concat("A ", name_of(tensor.type), " is a handle, and holds no values.");
  }
  if (!model.is_constant(tensor))
    return "It is not a constant: it has values only while the model runs.";
  if (tensor.quantization.custom) return "It has a custom quantization.";
  return {};
}

void read_values(const Model& model, TensorRef ref, const ValueRequest& request,
                 TensorValues& values) {
  const Tensor& tensor = model[ref];
  const auto elements = static_cast<uint64_t>(element_count(tensor.shape));
  values.start = std::min(request.start, elements);
  const uint64_t count = std::min(request.count, elements - values.start);
  if (tensor.type == TensorType::String) {
    values.strings = read_strings(model.data_of(tensor), values.start, count);
    return;
  }
  read_stored(dense_data(model, tensor), tensor.type, count, values);
  if (!is_numeric(tensor.type)) return;
  values.summary = summarize(model, ref, request);
  values.real = real_data(model, ref).slice(values.start * sizeof(float), count * sizeof(float));
}

TensorValues read_plain(const Model& model, TensorRef ref, const ValueRequest& request) {
  TensorValues values{.not_decodable = why_not_decodable(model, model[ref])};
  if (!model[ref].quantization.custom && model[ref].external_buffer == 0) {
    const Dequantizer dequantizer(model, ref);
    values.scales = dequantizer.scales();
    values.zero_points.assign(dequantizer.zero_points().begin(), dequantizer.zero_points().end());
  }
  if (values.not_decodable.empty()) read_values(model, ref, request, values);
  return values;
}

/// The model with the look-up table of this one tensor applied, if it has one.
std::optional<Model> with_table_applied(const Model& model, TensorRef ref) {
  for (const CompressedTensor& compressed : find_compressed(model)) {
    if (compressed.tensor != ref) continue;
    Model plain = model;
    plain[ref].buffer = plain.buffers.add(Data(decode(compressed.lut)));
    return plain;
  }
  return std::nullopt;
}

}  // namespace

TensorValues read_tensor_values(const Model& model, TensorRef ref, const ValueRequest& request) {
  if (request.bins < 1 || request.bins > kMostBins) {
    fail(ErrorKind::BadArgument, "A histogram can have 1 to ", kMostBins, " bins, not ",
         request.bins);
  }
  if (const auto& range = request.histogram_range;
      range && (range->empty() || !std::isfinite(range->max) || !std::isfinite(range->min))) {
    fail(ErrorKind::BadArgument, "A histogram cannot range from ", range->min, " to ", range->max);
  }
  try {
    const std::optional<Model> plain = with_table_applied(model, ref);
    return read_plain(plain ? *plain : model, ref, request);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Malformed && error.kind() != ErrorKind::Unsupported) throw;
    return {.not_decodable = concat(error.what(), '.')};
  }
}

}  // namespace bitpress
