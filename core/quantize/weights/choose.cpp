#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/half.h"
#include "core/format/model/short_names.h"
#include "core/quantize/weights/groups.h"
#include "core/quantize/weights/oscar.h"
#include "core/quantize/weights/scales.h"
#include "core/quantize/weights/weights.h"
#include "core/run/kernels/extremes.h"
#include "core/run/statistics/statistics.h"

namespace bitpress {
namespace {

/// Whether the value counts toward a range.
bool is_ordinary(float value, const Weight& weight) {
  if (std::isnan(value)) {
    fail(ErrorKind::Malformed, "Tensor ", quoted_name(weight.name),
         " holds a NaN, which has no quantized form");
  }
  return std::abs(value) < kSentinelMagnitude;
}

void zero_sentinels(std::span<float> values, const Weight& weight) {
  for (float& value : values) value = is_ordinary(value, weight) ? value : 0;
}

/// Symmetric formats need only the peak, which is quicker to find.
Range range_of(std::span<const float> values, const WeightRequest& request) {
  const float peak = peak_magnitude(values);
  if (peak < kSentinelMagnitude) {
    return request.format.symmetric ? Range{-peak, peak} : kernels::extremes(values);
  }
  Range range;
  for (const float value : values) {
    if (is_ordinary(value, request.weight)) range.include({value, value});
  }
  return range;
}

/// Collects each group's parameters in the form that its format stores.
class Parameters {
 public:
  Parameters(const WeightRequest& request, const GroupLayout& layout)
      : request_(request),
        rules_{code_limits(request.format.type, request.format.symmetric),
               request.format.granularity == Granularity::Block} {
    if (rules_.in_blocks) {
      halves_ = Memory(layout.groups * sizeof(uint16_t));
    } else {
      choice_.scales.resize(static_cast<size_t>(layout.groups));
      choice_.zero_points.resize(choice_.scales.size());
    }
  }

  const ScaleRules& rules() const { return rules_; }

  void set_scale(size_t group, float scale) {
    if (rules_.in_blocks) {
      halves_.as<uint16_t>()[group] = float_to_float16(scale);
    } else {
      const auto& floors = request_.scale_floors;
      choice_.scales[group] = group < floors.size() ? std::max(scale, floors[group]) : scale;
    }
  }

  void set_range(size_t group, Range range) {
    const auto affine = affine_parameters(range, request_.format.type, request_.format.symmetric);
    set_scale(group, affine.scale);
    choice_.zero_points[group] = affine.zero_point;
  }

  void set_block_peaks(size_t first_group, std::span<float> peaks) {
    rules_.for_block_peaks(peaks);
    narrow_to_float16(peaks, &halves_.as<uint16_t>()[first_group]);
  }

  WeightChoice finish() && {
    if (rules_.in_blocks) choice_.block_scales = Data(std::move(halves_));
    return std::move(choice_);
  }

 private:
  const WeightRequest& request_;
  ScaleRules rules_;
  WeightChoice choice_;
  Memory halves_;
};

Data values_of(const Weight& weight, const GroupLayout& layout) {
  return weight.values.slice(0, layout.elements * sizeof(float));
}

void include_stretch(const Stretch& stretch, const WeightRequest& request, Range* ranges) {
  const auto values = stretch.values;
  if (stretch.run == 1 && peak_magnitude(values) < kSentinelMagnitude) {
    for (size_t i = 0; i < values.size(); ++i) {
      ranges[i] = {std::min(ranges[i].min, values[i]), std::max(ranges[i].max, values[i])};
    }
    return;
  }
  for (size_t at = 0; at < values.size(); at += stretch.run) {
    const auto run = values.subspan(at, std::min(stretch.run, values.size() - at));
    (ranges++)->include(range_of(run, request));
  }
}

void choose_block_peaks(const WeightRequest& request, const GroupLayout& layout, Parameters& into) {
  const auto run = static_cast<size_t>(layout.run);
  std::vector<float> peaks;
  for_each_piece(values_of(request.weight, layout), layout.run, [&](int64_t first, auto piece) {
    peaks.resize(piece.size() / run);
    run_peaks(piece, run, peaks.data());
    if (!(peak_magnitude(peaks) < kSentinelMagnitude)) {
      zero_sentinels(piece, request.weight);
      run_peaks(piece, run, peaks.data());
    }
    into.set_block_peaks(static_cast<size_t>(first / layout.run), peaks);
  });
}

void choose_by_min_max(const WeightRequest& request, const GroupLayout& layout, Parameters& into) {
  if (into.rules().in_blocks) return choose_block_peaks(request, layout, into);
  std::vector<Range> ranges(static_cast<size_t>(layout.groups));
  for_each_piece(values_of(request.weight, layout), 1, [&](int64_t first, std::span<float> piece) {
    for_each_stretch(layout, first, piece, [&](const Stretch& stretch) {
      include_stretch(stretch, request, &ranges[stretch.first_group]);
    });
  });
  for (size_t group = 0; group < ranges.size(); ++group) into.set_range(group, ranges[group]);
}

float scale_for(const WeightRequest& request, const Group& group, const ScaleRules& rules) {
  const AlgorithmRow& row = algorithm_row(request.algorithm);
  if (const auto scale = searched_scale(row.scales, group, rules)) return *scale;
  if (request.skip_checks) return least_error_scale(group, rules);
  fail(ErrorKind::BadRecipe, row.key, ": tensor ", quoted_name(request.weight.name),
       " does not lie on a symmetric ", name_of(request.format.type),
       " grid at this granularity. Check the bits and the ",
       "granularity that it was trained with, or use min_max_uniform_quantize");
}

void choose_by_search(const WeightRequest& request, const GroupLayout& layout, Parameters& into) {
  std::vector<float> masses;
  if (algorithm_row(request.algorithm).reads_mean_squares && request.input &&
      !request.weight.shape.empty() &&
      request.input->mu2.size() == static_cast<size_t>(request.weight.shape.back())) {
    masses = column_masses(request.input->mu2);
  }
  for_each_group(request.weight, layout, [&](size_t index, std::span<float> values) {
    Group group{values, peak_magnitude(values), masses};
    if (!(group.peak < kSentinelMagnitude)) {
      zero_sentinels(values, request.weight);
      group.peak = peak_magnitude(values);
    }
    if (values.size() < masses.size()) {
      const size_t block = index % (masses.size() / values.size());
      group.masses = group.masses.subspan(block * values.size(), values.size());
    }
    into.set_scale(index, scale_for(request, group, into.rules()));
  });
}

}  // namespace

WeightFormat weight_format(const TensorConfig& config, int32_t channel_axis) {
  if (config.is_float) return {.type = TensorType::Float16};
  const TensorType type = config.bits == 2   ? TensorType::Int2
                          : config.bits == 4 ? TensorType::Int4
                          : config.bits == 8 ? TensorType::Int8
                                             : TensorType::Int16;
  return {type, config.symmetric, config.granularity,
          config.granularity == Granularity::Channel ? channel_axis : 0,
          config.granularity == Granularity::Block ? config.block_size : 0};
}

AffineParameters affine_parameters(Range range, TensorType type, bool symmetric) {
  constexpr float kSmallestWidth = 1e-9F;
  const CodeLimits limits = code_limits(type, false);
  range.include({0, 0});
  if (symmetric) return {std::max({-range.min, range.max, kSmallestWidth}) / limits.highest, 0};
  const float steps = limits.highest - limits.lowest;
  const float width = std::max(range.max - range.min, kSmallestWidth);
  const float scale = std::isfinite(width) ? width / steps : range.max / steps - range.min / steps;
  return {scale, nearest_code(-range.min, scale, limits.lowest, limits)};
}

WeightChoice choose_weight(const WeightRequest& request) {
  const WeightFormat& format = request.format;
  if (format.type == TensorType::Float16) return {};
  const GroupLayout layout(request.weight, format);
  const bool searches = algorithm_row(request.algorithm).scales != ScaleSearch::MinMax &&
                        format.symmetric && type_row(format.type).bits <= 8;
  Parameters parameters(request, layout);
  (searches ? choose_by_search : choose_by_min_max)(request, layout, parameters);
  return std::move(parameters).finish();
}

}  // namespace bitpress
