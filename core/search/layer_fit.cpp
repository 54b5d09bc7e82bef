#include "core/search/layer_fit.h"

#include <algorithm>
#include <cmath>

#include "core/base/half.h"
#include "core/model/decode.h"
#include "core/search/regression.h"
#include "core/search/rounding.h"

namespace bitpress {
namespace {

using kernels::Matrix;

/// A Gram matrix of this order takes 64 MB, and factoring it a few seconds.
constexpr size_t kMostGramColumns = 4096;

/// A quarter of what the planner allows, since the bias and the input's scale may yet change.
constexpr float kLargestBiasCode = 0x1p28F;

/// An input that never moved in calibration still counts for this share of an average one.
constexpr float kLeastPowerShare = 0.01F;

/// Error compensation pushes weights outwards, so it often does better with less clipping. For a
/// short row, a lucky scale also puts the few values near codes.
constexpr float kCoarseFactors[] = {1, 1.08F, 1.17F, 1.28F};
constexpr float kShortRowFactors[] = {1,      1.011F, 1.023F, 1.037F, 1.051F, 1.067F,
                                      1.083F, 1.101F, 1.127F, 1.163F, 1.211F, 1.277F};
constexpr size_t kShortRowColumns = 64;

std::vector<float> column_means(const float* matrix, size_t rows, size_t columns) {
  std::vector<double> sums(columns);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column)
      sums[column] += matrix[row * columns + column];
  }
  std::vector<float> means;
  for (const double sum : sums)
    means.push_back(static_cast<float>(sum / static_cast<double>(rows)));
  return means;
}

std::vector<float> remove_means(float* matrix, size_t rows, size_t columns) {
  std::vector<float> means = column_means(matrix, rows, columns);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column)
      matrix[row * columns + column] -= means[column];
  }
  return means;
}

double dot(const float* a, std::span<const float> b) {
  double sum = 0;
  for (size_t index = 0; index < b.size(); ++index) sum += double{a[index]} * b[index];
  return sum;
}

std::vector<float> column_powers(const Matrix& inputs) {
  std::vector<float> powers(inputs.columns);
  for (size_t row = 0; row < inputs.rows; ++row) {
    const float* const values = inputs.data + row * inputs.row_stride;
    for (size_t column = 0; column < powers.size(); ++column) {
      powers[column] += values[column] * values[column];
    }
  }
  const float mean =
      std::ranges::fold_left(powers, 0.0F, std::plus()) / static_cast<float>(powers.size());
  for (float& power : powers) power = mean > 0 ? power / mean + kLeastPowerShare : 1;
  return powers;
}

class LayerFitter {
 public:
  LayerFitter(LayerRequest request, LayerInputs inputs)
      : request_(std::move(request)),
        inputs_(std::move(inputs)),
        layer_(request_.layer),
        format_(request_.format),
        columns_(layer_.columns()),
        group_rows_(layer_.rows_a_group()),
        highest_(static_cast<int>(highest_code(format_.type))),
        lowest_(format_.symmetric && highest_ >= 127 ? -highest_ : -highest_ - 1),
        corrects_bias_(uses(Method::BiasCorrection) && !request_.bias.empty()) {}

  FittedLayer fit() {
    for (size_t group = 0; group < layer_.groups; ++group) study(group);
    choose_scales();
    std::vector<int8_t> codes;
    for (size_t group = 0; group < layer_.groups; ++group) codes.append_range(round(group));
    const std::vector<float> real = real_values_of(codes);
    if (corrects_bias_) {
      for (size_t row = 0; row < layer_.rows; ++row) {
        const double found = dot(&real[row * columns_], input_means_[row / group_rows_]);
        request_.bias[row] = static_cast<float>(wanted_means_[row] - found);
      }
    }
    return {choice_with(in_stored_order(layer_, std::move(codes))), in_stored_order(layer_, real),
            std::move(request_.bias)};
  }

 private:
  bool uses(Method method) const { return request_.methods.has(method); }

  std::span<float> rows_of(size_t group) {
    return std::span(request_.matrix)
        .subspan(group * group_rows_ * columns_, group_rows_ * columns_);
  }

  /// Finds the group's moments, and moves its float weights towards cancelling its inputs' errors.
  void study(size_t group) {
    const size_t rows = inputs_.rows;
    float* const actual = &inputs_.actual[group * rows * columns_];
    const std::span<float> weights = rows_of(group);
    std::vector<float> errors(rows * group_rows_);
    gemm(Matrix::row_major(&inputs_.errors[group * rows * columns_], rows, columns_),
         Matrix::row_major(weights.data(), group_rows_, columns_).transposed(), errors.data(),
         group_rows_);
    if (corrects_bias_) {
      // The bias will take up every constant error, so the weights need only follow the changes.
      input_means_.push_back(remove_means(actual, rows, columns_));
      const std::vector<float> shifts = remove_means(errors.data(), rows, group_rows_);
      for (size_t row = 0; row < group_rows_; ++row) {
        wanted_means_.push_back(dot(&weights[row * columns_], input_means_.back()) + shifts[row] +
                                request_.bias[group * group_rows_ + row]);
      }
    }
    const auto part = [&](size_t first, size_t end) {
      return Observations{
          Matrix::row_major(actual + first * columns_, end - first, columns_),
          Matrix::row_major(errors.data() + first * group_rows_, end - first, group_rows_)};
    };
    InputMoments& moments = moments_.emplace_back(column_powers(part(0, rows).inputs));
    if (columns_ > kMostGramColumns || !(uses(Method::Rounding) || uses(Method::Refit))) return;

    const Observations fitted = part(0, inputs_.fitted_rows);
    const Observations checked = part(inputs_.fitted_rows, rows);
    std::vector<float> gram(columns_ * columns_);
    add_gram(fitted.inputs, gram.data());
    if (uses(Method::Refit)) add_transposed(cancelling_change(fitted, gram, checked), weights);
    if (!uses(Method::Rounding)) return;
    add_gram(checked.inputs, gram.data());
    const float mean = mean_diagonal(gram, columns_);
    if (!(mean > 0) || std::isinf(mean)) return;
    moments.gram = std::move(gram);
    // With few rows, a direction that looks unused may only be unseen.
    moments.damping =
        0.003 + 0.05 * std::min(static_cast<float>(columns_) / static_cast<float>(rows), 8.0F);
  }

  void add_transposed(const std::vector<float>& change, std::span<float> weights) const {
    if (change.empty()) return;
    for (size_t row = 0; row < group_rows_; ++row) {
      for (size_t column = 0; column < columns_; ++column) {
        weights[row * columns_ + column] += change[column * group_rows_ + row];
      }
    }
  }

  bool searches_scales() const {
    return uses(Method::Clipping) && format_.symmetric && format_.granularity != Granularity::Block;
  }

  void choose_scales() {
    scales_ = request_.planned.scales;
    if (format_.granularity == Granularity::Block) {
      for (const uint16_t bits : request_.planned.block_scales.to_vector<uint16_t>()) {
        scales_.push_back(float16_to_float(bits));
      }
    }
    if (searches_scales() && format_.granularity == Granularity::Channel) {
      scales_.clear();
      for (size_t group = 0; group < layer_.groups; ++group) {
        scales_.append_range(
            clipped_scales(rows_of(group), columns_, moments_[group].powers, lowest_, highest_));
      }
    } else if (searches_scales() && layer_.groups == 1) {
      scales_ = clipped_scales(request_.matrix, request_.matrix.size(), moments_[0].powers, lowest_,
                               highest_);
    }
    if (request_.input_scale > 0) make_room_for_bias();
  }

  void make_room_for_bias() {
    for (size_t row = 0; row < request_.bias.size(); ++row) {
      double largest = std::abs(request_.bias[row]);
      if (corrects_bias_) {
        const double mean = dot(&request_.matrix[row * columns_], input_means_[row / group_rows_]);
        largest = std::max(largest, std::abs(wanted_means_[row] - mean));
      }
      float& scale = scales_[scales_.size() == 1 ? 0 : row];
      scale =
          std::max(scale, static_cast<float>(largest / (request_.input_scale * kLargestBiasCode)));
    }
  }

  std::vector<int8_t> round(size_t group) {
    const size_t count = scales_.size() == 1 ? 1 : scales_.size() / layer_.groups;
    const size_t first = scales_.size() == 1 ? 0 : group * count;
    const std::span<float> scales = std::span(scales_).subspan(first, count);
    const InputMoments& moments = moments_[group];
    const bool is_short = columns_ <= kShortRowColumns;
    if (searches_scales() && format_.granularity == Granularity::Channel && !moments.gram.empty() &&
        (is_short || highest_ < 127)) {
      using Factors = std::span<const float>;
      return round_with_best_factors(rows_of(group), moments, scales,
                                     is_short ? Factors(kShortRowFactors) : Factors(kCoarseFactors),
                                     lowest_, highest_);
    }
    std::span<const int64_t> zero_points;
    if (!format_.symmetric)
      zero_points = std::span(request_.planned.zero_points).subspan(first, count);
    return round_matrix(rows_of(group), moments, {scales, zero_points, lowest_, highest_});
  }

  std::vector<float> real_values_of(const std::vector<int8_t>& codes) const {
    const size_t run_length = codes.size() / scales_.size();
    std::vector<float> real(codes.size());
    for (size_t run = 0; run < scales_.size(); ++run) {
      const auto zero_point =
          static_cast<int>(format_.symmetric ? 0 : request_.planned.zero_points[run]);
      for (size_t index = run * run_length; index < (run + 1) * run_length; ++index) {
        real[index] = static_cast<float>(codes[index] - zero_point) * scales_[run];
      }
    }
    return real;
  }

  WeightChoice choice_with(const std::vector<int8_t>& codes) const {
    WeightChoice choice = request_.planned;
    if (format_.granularity != Granularity::Block) choice.scales = scales_;
    Memory packed(storage_bytes(format_.type, static_cast<int64_t>(codes.size())));
    pack_codes(format_.type, std::span(codes), packed.as<uint8_t>());
    choice.codes = Data(std::move(packed));
    return choice;
  }

  LayerRequest request_;
  LayerInputs inputs_;
  const Layer& layer_;
  WeightFormat format_;
  size_t columns_;
  size_t group_rows_;
  int highest_;
  int lowest_;
  bool corrects_bias_;
  std::vector<InputMoments> moments_;            ///< By group.
  std::vector<std::vector<float>> input_means_;  ///< By group, where the bias is corrected.
  std::vector<double> wanted_means_;             ///< By row: the float output before activation.
  std::vector<float> scales_;
};

}  // namespace

bool can_fit(const Layer& layer, const WeightFormat& format) {
  if (format.type != TensorType::Int8 && format.type != TensorType::Int4 &&
      format.type != TensorType::Int2) {
    return false;
  }
  if (format.granularity == Granularity::Block) return !layer.is_depthwise && format.symmetric;
  return format.granularity == Granularity::Tensor || format.axis == (layer.is_depthwise ? 3 : 0);
}

FittedLayer fit_layer(LayerRequest request, LayerInputs inputs) {
  return LayerFitter(std::move(request), std::move(inputs)).fit();
}

}  // namespace bitpress
