#include "core/fit/layer_fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/half.h"
#include "core/base/tasks.h"
#include "core/fit/cholesky.h"
#include "core/fit/regression.h"
#include "core/fit/rounding.h"
#include "core/quantize/weights/groups.h"

namespace bitpress {
namespace {

/// A quarter of what the planner allows, since the bias and the input's scale may yet change.
constexpr float kLargestFittedBiasCode = 0x1p28F;

/// Error compensation pushes weights outwards, so it often does better with less clipping. For a
/// short row, a lucky scale also puts the few values near codes.
constexpr float kCoarseFactors[] = {1, 1.08F, 1.17F, 1.28F};
constexpr float kShortRowFactors[] = {1,      1.011F, 1.023F, 1.037F, 1.051F, 1.067F,
                                      1.083F, 1.101F, 1.127F, 1.163F, 1.211F, 1.277F};
constexpr size_t kShortRowColumns = 64;

/// Fewer rows than this are one task: each task chooses its own ridge, which takes enough outputs.
constexpr size_t kFewestSharedRows = 64;
/// Groups are fitted one by one, so the size of their tasks changes no result.
constexpr size_t kGroupsATask = 16;
/// About how many float copies of its rows a task holds.
constexpr uint64_t kRowCopies = 5;

/// Some rows of the result. The codes are not packed.
struct FittedRows {
  std::vector<int8_t> codes;
  std::vector<float> scales;
  std::vector<float> bias;
  bool is_sound = true;
};

bool is_ordinary(std::span<const float> values) {
  return peak_magnitude(values) < kSentinelMagnitude;
}

/// What the rows of a group are rounded by.
struct GroupRounding {
  Rounder rounder;
  std::vector<double> means;  ///< Empty unless the bias is corrected.
  std::vector<double> error_means;
};

/// All that is worked out once for the rows of a group.
struct GroupSolvers : GroupRounding {
  Regression regression;
};

GroupRounding rounding_for(const LayerRequest& request, const GroupMoments& moments) {
  const auto from = [&](const Moments& all) {
    return GroupRounding{{all, request.damping}, all.means, all.error_means};
  };
  if (moments.fitted.cross.empty() && moments.checked.rows == 0) return from(moments.fitted);
  Moments all = moments.fitted;
  all.merge(moments.checked);
  if (!request.methods.rounding) all.gram.clear();
  return from(all);
}

GroupSolvers solvers_for(const LayerRequest& request, const GroupMoments& moments) {
  std::optional<GroupRounding> rounding;
  std::optional<Regression> regression;
  const auto factor = [&](size_t task) {
    if (task == 0) regression.emplace(moments.fitted, moments.checked);
    if (task == 1) rounding.emplace(rounding_for(request, moments));
  };
  for_each_task(2, factor, {.is_sequential = moments.fitted.columns() < kLeastSpreadOrder});
  return {std::move(*rounding), std::move(*regression)};
}

class LayerFitter {
 public:
  LayerFitter(const LayerRequest& request, std::span<const GroupMoments> groups)
      : request_(request),
        groups_(groups),
        layer_(request.layer),
        format_(request.format),
        columns_(layer_.columns()),
        rules_{code_limits(format_.type, format_.symmetric),
               format_.granularity == Granularity::Block},
        planned_(request.planned.scales) {
    for (const uint16_t bits : request.planned.block_scales.to_vector<uint16_t>())
      planned_.push_back(float16_to_float(bits));
  }

  std::optional<FittedLayer> fit() {
    if (layer_.groups == 1) only_group_.emplace(solvers_for(request_, groups_[0]));
    if (has_one_scale() && !settle_one_scale()) return std::nullopt;
    // Tasks hold whole groups, or parts of the only one.
    const size_t unit = layer_.groups > 1 ? layer_.rows_a_group() : 1;
    const size_t units = layer_.rows / unit;
    const size_t count = layer_.groups > 1 ? (units + kGroupsATask - 1) / kGroupsATask
                         : units < kFewestSharedRows
                             ? 1
                             : 2 * (1 + (units - 1) / (2 * GptqSolver::kPanelRows));
    const auto start_of = [&](size_t task) {
      return static_cast<size_t>(uint64_t{units} * task / count) * unit;
    };
    FittedRows all;
    all.codes.reserve(layer_.rows * columns_);
    run_tasks(
        count, [&](size_t task) { return fit_rows(start_of(task), start_of(task + 1)); },
        [&](size_t, const FittedRows& rows) { append(all, rows); },
        {.thread_bytes = kRowCopies * sizeof(float) * start_of(1) * columns_});
    if (!all.is_sound) return std::nullopt;
    return FittedLayer{choice_of(std::move(all.codes), has_one_scale() ? planned_ : all.scales),
                       std::move(all.bias)};
  }

 private:
  bool has_one_scale() const { return format_.granularity == Granularity::Tensor; }
  bool searches_scales() const { return request_.methods.clipping && format_.symmetric; }

  static void append(FittedRows& all, const FittedRows& more) {
    all.codes.append_range(more.codes);
    all.scales.append_range(more.scales);
    all.bias.append_range(more.bias);
    all.is_sound &= more.is_sound;
  }

  std::vector<float> read_rows(size_t first, size_t count) const {
    std::vector<float> rows(count * columns_);
    request_.matrix.read(uint64_t{first} * columns_ * sizeof(float), writable_bytes(rows));
    return rows;
  }

  /// The least scale of a row, or of all, that leaves room for its sums and for this bias.
  float floor_of(size_t index, double bias) const {
    const float for_sums = index < request_.scale_floors.size() ? request_.scale_floors[index] : 0;
    if (request_.input_scale == 0) return for_sums;
    return std::max(for_sums, static_cast<float>(std::abs(bias) /
                                                 (request_.input_scale * kLargestFittedBiasCode)));
  }

  /// The sets of scales to try, with the likeliest to do well without compensation last.
  std::vector<std::vector<float>> trials_for(std::span<const float> rows,
                                             std::span<const float> planned,
                                             const Rounder& rounder) const {
    std::vector<std::vector<float>> trials{{planned.begin(), planned.end()}};
    if (!searches_scales()) return trials;
    const size_t run = rows.size() / planned.size();
    if (rules_.in_blocks && rounder.compensates()) {
      trials.push_back(clipped_scales(rows, run, {}, rules_));
      trials.push_back(clipped_scales(rows, run, rounder.residual_powers(), rules_));
      return trials;
    }
    const std::vector<float> clipped = clipped_scales(rows, run, rounder.powers(), rules_);
    std::span<const float> factors = kShortRowFactors;
    if (columns_ > kShortRowColumns) factors = kCoarseFactors;
    const bool is_fine = columns_ > kShortRowColumns && rules_.limits.highest >= 127;
    for (const float factor :
         factors.first(is_fine || !rounder.compensates() ? 1 : factors.size())) {
      for (float& scale : trials.emplace_back(clipped)) scale *= factor;
    }
    return trials;
  }

  /// One scale for the whole tensor is searched on all rows, and tried on the first few.
  bool settle_one_scale() {
    if (searches_scales() && layer_.groups == 1) {
      const std::vector<float> rows = read_rows(0, layer_.rows);
      if (!is_ordinary(rows)) return false;
      const Rounder& rounder = only_group_->rounder;
      const auto some =
          std::span(rows).first(std::min(layer_.rows, GptqSolver::kPanelRows) * columns_);
      planned_ = rounder.round(some, trials_for(rows, planned_, rounder), {}, rules_.limits).scales;
    }
    planned_[0] = std::max(planned_[0], floor_of(0, peak_magnitude(request_.bias)));
    return true;
  }

  FittedRows fit_rows(size_t first, size_t end) const {
    if (only_group_) return fit_in_group(*only_group_, first, end - first);
    FittedRows all;
    for (const size_t step = layer_.rows_a_group(); first < end; first += step)
      append(all, fit_in_group(solvers_for(request_, groups_[first / step]), first, step));
    return all;
  }

  FittedRows fit_in_group(const GroupSolvers& group, size_t first, size_t count) const {
    std::vector<float> rows = read_rows(first, count);
    if (!is_ordinary(rows)) return {.is_sound = false};
    const size_t first_output = first % layer_.rows_a_group();
    const auto mean_output = [&](size_t row) {
      double sum = 0;
      for (size_t column = 0; column < group.means.size(); ++column)
        sum += group.means[column] * rows[row * columns_ + column];
      return sum;
    };
    // By row: the float model's mean output. The bias takes up every constant error.
    std::vector<double> wanted(count);
    for (size_t row = 0; row < count && !request_.bias.empty(); ++row) {
      wanted[row] = request_.bias[first + row] + mean_output(row);
      if (!group.error_means.empty()) wanted[row] += group.error_means[first_output + row];
    }
    const std::vector<float> change = group.regression.cancelling_change(first_output, count);
    for (size_t index = 0; index < change.size(); ++index)
      rows[index % count * columns_ + index / count] += change[index];
    if (!is_ordinary(rows)) return {.is_sound = false};

    const size_t scales_a_row = has_one_scale() ? 0 : planned_.size() / layer_.rows;
    const auto own = [&](const auto& all) {
      return std::span(all).subspan(first * scales_a_row,
                                    std::max<size_t>(count * scales_a_row, 1));
    };
    auto trials = has_one_scale() ? std::vector<std::vector<float>>{planned_}
                                  : trials_for(rows, own(planned_), group.rounder);
    for (size_t row = 0; row < count && format_.granularity == Granularity::Channel; ++row) {
      const float floor = floor_of(first + row, wanted[row] - mean_output(row));
      for (std::vector<float>& scales : trials) scales[row] = std::max(scales[row], floor);
    }
    const auto zero_points =
        format_.symmetric ? std::span<const int64_t>() : own(request_.planned.zero_points);
    auto [codes, scales] = group.rounder.round(rows, trials, zero_points, rules_.limits);
    FittedRows fitted{std::move(codes), std::move(scales)};
    if (group.means.empty()) return fitted;

    const size_t run = rows.size() / fitted.scales.size();
    for (size_t index = 0; index < rows.size(); ++index) {
      const int64_t zero_point = zero_points.empty() ? 0 : zero_points[index / run];
      rows[index] =
          static_cast<float>(fitted.codes[index] - zero_point) * fitted.scales[index / run];
    }
    for (size_t row = 0; row < count; ++row)
      fitted.bias.push_back(static_cast<float>(wanted[row] - mean_output(row)));
    fitted.is_sound = is_ordinary(fitted.bias);
    return fitted;
  }

  WeightChoice choice_of(std::vector<int8_t> codes, const std::vector<float>& scales) const {
    WeightChoice choice = request_.planned;
    if (rules_.in_blocks) {
      Memory halves(choice.block_scales.size());
      narrow_to_float16(scales, halves.as<uint16_t>().data());
      choice.block_scales = Data(std::move(halves));
    } else {
      choice.scales = scales;
    }
    codes = in_stored_order(layer_, std::move(codes));
    choice.codes = Data::copy_of(pack_in_place(
        {reinterpret_cast<uint8_t*>(codes.data()), codes.size()}, type_row(format_.type).bits));
    return choice;
  }

  const LayerRequest& request_;
  std::span<const GroupMoments> groups_;
  const Layer& layer_;
  WeightFormat format_;
  size_t columns_;
  ScaleRules rules_;
  std::vector<float> planned_;
  std::optional<GroupSolvers> only_group_;
};

}  // namespace

bool can_fit(const Layer& layer, const WeightFormat& format) {
  // One factor a channel is held exactly, and a gate's copy must not follow values that saturate.
  if (layer.is_depthwise && layer.taps == 1) return false;
  if (format.type != TensorType::Int8 && format.type != TensorType::Int4 &&
      format.type != TensorType::Int2)
    return false;
  if (format.granularity == Granularity::Block) return !layer.is_depthwise && format.symmetric;
  return format.granularity == Granularity::Tensor || format.axis == (layer.is_depthwise ? 3 : 0);
}

std::optional<FittedLayer> fit_layer(const LayerRequest& request,
                                     std::span<const GroupMoments> groups) {
  return LayerFitter(request, groups).fit();
}

}  // namespace bitpress
