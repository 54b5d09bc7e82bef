#include "core/quantize/plan/ranges.h"

#include <algorithm>
#include <cmath>

#include "core/format/model/short_names.h"
#include "core/run/calibrate/range_methods.h"

namespace bitpress {
namespace {

constexpr Range kMadeUpRange{0.5F, 1};
constexpr int64_t kScanPieceElements = 1 << 14;

Range with_headroom(Range range, const TensorConfig& config) {
  const auto given = config.algorithm_params.find("headroom");
  if (given == config.algorithm_params.end()) return range;
  const auto widened = [&](float bound) {
    const double wide = bound * given->second;
    return std::abs(wide) < kSentinelMagnitude / 2 ? static_cast<float>(wide) : bound;
  };
  return {widened(std::min(range.min, 0.0F)), widened(std::max(range.max, 0.0F))};
}

}  // namespace

Encoding encoding_for(Range range, TensorType type, bool symmetric) {
  const AffineParameters parameters = affine_parameters(range, type, symmetric);
  return {type, parameters.scale, parameters.zero_point};
}

bool is_degenerate(Range range) { return std::max(-range.min, range.max) <= 1e-9F; }

Encoding activation_encoding(Range range, const TensorConfig& config) {
  return encoding_for(is_degenerate(range) ? Range{-1, 1} : range,
                      config.bits == 16 ? TensorType::Int16 : TensorType::Int8, config.symmetric);
}

bool is_float_constant(const Model& model, const Tensor& tensor) {
  return tensor.type == TensorType::Float32 && model.is_constant(tensor) && !tensor.is_variable;
}

RangeTable::RangeTable(const PlanRequest& request) : request_(request) {}

Range RangeTable::extremes(TensorRef ref) {
  const Tensor& tensor = request_.model[ref];
  if (request_.sizes_only) return kMadeUpRange;
  if (is_float_constant(request_.model, tensor)) return scan(tensor).range;
  if (const TensorStatistics* seen = statistics(ref); seen != nullptr && !seen->range.empty()) {
    // Statistics from elsewhere give a tensor of nothing but sentinels their own value.
    const auto finite = [](float value) {
      return std::abs(value) < kSentinelMagnitude ? value : 0;
    };
    Range range{finite(seen->range.min), finite(seen->range.max)};
    return range.empty() ? Range{range.max, range.min} : range;
  }
  if (const Range* fixed = override_of(ref)) return *fixed;
  return element_count(tensor.shape) == 0 ? Range{0, 0} : Range{};
}

Range RangeTable::chosen(TensorRef ref, const TensorConfig& config) {
  if (const auto found = settled_.find(ref); found != settled_.end()) return found->second;
  if (const Range* fixed = override_of(ref)) return *fixed;
  const Range range = extremes(ref);
  if (request_.sizes_only || range.empty() ||
      is_float_constant(request_.model, request_.model[ref])) {
    return range;
  }
  const TensorStatistics* seen = statistics(ref);
  if (seen == nullptr || seen->pinned || is_degenerate(range)) return range;
  if (config.range_method == RangeMethod::MinMax) return with_headroom(range, config);
  if (!seen->histogram) {
    fail(ErrorKind::BadData, "The recipe's range method needs a histogram of ",
         quoted_name(request_.model[ref].name),
         ", and the statistics have none. Calibrate again with this recipe.");
  }
  return with_headroom(choose_range(*seen->histogram, range, config), config);
}

bool RangeTable::holds_sentinel(TensorRef ref) {
  const Tensor& tensor = request_.model[ref];
  return !request_.sizes_only && is_float_constant(request_.model, tensor) &&
         scan(tensor).has_sentinel;
}

const TensorStatistics* RangeTable::statistics(TensorRef ref) const {
  return request_.statistics.find(request_.model[ref].name);
}

const RangeTable::Scan& RangeTable::scan(const Tensor& constant) {
  const int64_t count = element_count(constant.shape);
  const auto [entry, is_new] = scans_.try_emplace({constant.buffer, count});
  Scan& result = entry->second;
  if (!is_new) return result;
  for (int64_t first = 0; first < count; first += kScanPieceElements) {
    const uint64_t bytes = std::min(kScanPieceElements, count - first) * sizeof(float);
    const auto piece = request_.model.data_of(constant).slice(first * sizeof(float), bytes).load();
    for (const float value : piece->as<float>()) {
      if (std::abs(value) < kSentinelMagnitude) {
        result.range.include({value, value});
      } else {
        result.has_sentinel = true;
      }
    }
  }
  if (result.range.empty()) result.range = {0, 0};
  return result;
}

const Range* RangeTable::override_of(TensorRef ref) const {
  if (request_.overrides == nullptr) return nullptr;
  const auto found = request_.overrides->ranges.find(ref);
  return found == request_.overrides->ranges.end() ? nullptr : &found->second;
}

}  // namespace bitpress
