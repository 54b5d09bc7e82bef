#include "core/propose/search/rounding_error.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/base/half.h"
#include "core/fit/rounding.h"
#include "core/format/model/decode.h"
#include "core/propose/search/op_settings.h"
#include "core/quantize/weights/groups.h"

namespace bitpress {
namespace {

constexpr uint64_t kPricedRows = 32;
constexpr uint64_t kMostPricedColumns = 16384;

double float16_error(std::span<const float> row) {
  double error = 0;
  for (const float value : row) {
    const double gap = float16_to_float(float_to_float16(value)) - value;
    error += gap * gap;
  }
  return error;
}

}  // namespace

double round_row(std::span<float> row, const TensorConfig& format, bool clips) {
  const bool in_blocks = format.block_size > 0 && row.size() % format.block_size == 0;
  const size_t run = in_blocks ? format.block_size : row.size();
  const ScaleRules rules{code_limits(weight_format(format, 0).type, true), in_blocks};
  std::vector<float> scales;
  if (clips) scales = clipped_scales(row, run, {}, rules);
  for (size_t first = scales.size() * run; first < row.size(); first += run)
    scales.push_back(rules.for_peak(peak_magnitude(row.subspan(first, run))));
  std::vector<int8_t> codes(row.size());
  round_to_codes(row, run, scales.data(), nullptr, rules.limits, codes.data());
  double error = 0;
  for (size_t block = 0; block < scales.size(); ++block) {
    for (size_t at = block * run; at < (block + 1) * run; ++at) {
      const float rounded = scales[block] * static_cast<float>(codes[at]);
      error += (row[at] - rounded) * (row[at] - rounded);
      row[at] = rounded;
    }
  }
  return error;
}

RoundingErrors::RoundingErrors(const PrecisionSpace& space, size_t unit) : space_(space) {
  const Model& model = space.model();
  std::set<BufferIndex> seen;
  for (const OpRef op : space.ops_of(unit)) {
    if (weight_count(model, op) == 0) continue;
    const Tensor& weights = weights_of(model, op);
    if (weights.type != TensorType::Float32 || !seen.insert(weights.buffer).second) continue;
    const Data values = dense_data(model, weights);
    const uint64_t rows = weights.shape.empty() ? 1 : weights.shape.front();
    const uint64_t columns = weight_count(model, op) / rows;
    const uint64_t picks = std::min(rows, kPricedRows);
    for (uint64_t pick = 0; pick < picks; ++pick) {
      std::vector<float> row(static_cast<size_t>(std::min(columns, kMostPricedColumns)));
      values.read(rows * pick / picks * columns * sizeof(float), writable_bytes(row));
      if (peak_magnitude(row) < kSentinelMagnitude) rows_[op].push_back(std::move(row));
    }
  }
}

double RoundingErrors::of(Form form, bool clips) const {
  double sum = 0;
  for (const auto& [op, rows] : rows_) {
    const OpSetting setting = space_.setting_at(op, form);
    if (setting.mode() == Mode::Float) continue;
    double error = 0;
    double power = 1e-300;
    for (std::vector<float> row : rows) {
      power = std::inner_product(row.begin(), row.end(), row.begin(), power);
      error +=
          setting.weights.is_float ? float16_error(row) : round_row(row, setting.weights, clips);
    }
    // Weights that float16 cannot hold keep nothing.
    sum += error < power ? error / power : 1;
  }
  return sum;
}

}  // namespace bitpress
