#include "core/weights/gptq_choice.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/error.h"
#include "core/base/half.h"
#include "core/model/short_names.h"
#include "core/statistics/statistics.h"
#include "core/weights/gptq.h"
#include "core/weights/groups.h"
#include "core/weights/rounding.h"

namespace bitpress {
namespace {

std::span<const float> hessian_of(const WeightRequest& request, uint64_t columns) {
  const std::string name = quoted_name(request.weight.name);
  if (!request.input || !request.input->hessian) {
    fail(ErrorKind::BadData, "GPTQ needs the Hessian of the input that meets weight ", name,
         ", and the statistics have none. Calibrate with the GPTQ recipe");
  }
  const std::vector<float>& hessian = *request.input->hessian;
  if (hessian.size() != columns * columns) {
    fail(ErrorKind::BadData, "The Hessian for weight ", name, " has ", hessian.size(),
         " entries, but the weight's rows of ", columns, " need ", columns * columns);
  }
  return hessian;
}

WeightChoice choose_plainly(WeightRequest request, Algorithm algorithm) {
  request.algorithm = algorithm;
  return choose_weight(request);
}

std::vector<float> scales_of(const WeightChoice& choice) {
  std::vector<float> scales = choice.scales;
  for (const uint16_t half : choice.block_scales.to_vector<uint16_t>()) {
    scales.push_back(float16_to_float(half));
  }
  return scales;
}

/// Rounds a weight's rows, a panel at a time and from the top.
class PanelRounder {
 public:
  PanelRounder(const WeightRequest& request, const WeightChoice& min_max)
      : layout_(request.weight, request.format),
        columns_(static_cast<size_t>(request.weight.shape.back())),
        limits_(code_limits(request.format.type, request.format.symmetric)),
        solver_(hessian_of(request, columns_), columns_),
        zero_points_(min_max.zero_points),
        scales_(scales_of(min_max)),
        clipped_(request.format.symmetric ? scales_of(choose_plainly(request, Algorithm::Mse))
                                          : std::vector<float>()) {}

  const std::vector<float>& scales() const { return scales_; }

  std::vector<int8_t> round(int64_t first, std::span<const float> rows) {
    Attempt kept = attempt(first, rows, scales_);
    // One scale for the whole tensor is settled by the first panel.
    if (clipped_.empty() || (layout_.groups == 1 && first > 0)) return std::move(kept.codes);
    Attempt other = attempt(first, rows, clipped_);
    const size_t step = layout_.groups == 1 ? kept.errors.size() : 1;
    const auto error_of = [&](const Attempt& tried, size_t row) {
      return std::reduce(&tried.errors[row], &tried.errors[row] + step);
    };
    for (size_t row = 0; row < kept.errors.size(); row += step) {
      if (!(error_of(other, row) < error_of(kept, row))) continue;
      const size_t at = row * columns_;
      std::copy_n(&other.codes[at], step * columns_, &kept.codes[at]);
      const auto [group, count] = groups_of(first + static_cast<int64_t>(at), step * columns_);
      std::copy_n(&clipped_[group], count, &scales_[group]);
    }
    return std::move(kept.codes);
  }

 private:
  struct Attempt {
    std::vector<int8_t> codes;
    std::vector<float> errors;
  };

  /// The first group of some whole rows, and how many they have.
  std::pair<size_t, size_t> groups_of(int64_t first, size_t elements) const {
    return {first / layout_.run,
            std::max<int64_t>(static_cast<int64_t>(elements) / layout_.run, 1)};
  }

  Attempt attempt(int64_t first, std::span<const float> rows, std::span<const float> scales) const {
    const auto [group, count] = groups_of(first, rows.size());
    const GptqGrid grid{scales.subspan(group, count),
                        zero_points_.empty() ? zero_points_ : zero_points_.subspan(group, count),
                        static_cast<int>(limits_.lowest), static_cast<int>(limits_.highest)};
    Attempt result{.errors = std::vector<float>(rows.size() / columns_)};
    result.codes = solver_.round(rows, grid, result.errors);
    return result;
  }

  GroupLayout layout_;
  size_t columns_;
  CodeLimits limits_;
  GptqSolver solver_;
  std::span<const int64_t> zero_points_;
  std::vector<float> scales_;
  std::vector<float> clipped_;
};

}  // namespace

WeightChoice choose_with_gptq(const WeightRequest& request) {
  WeightChoice choice = choose_plainly(request, Algorithm::MinMax);
  const Shape& shape = request.weight.shape;
  if (shape.size() != 2 || request.format.axis != 0) return choice;

  PanelRounder rounder(request, choice);
  const int bits = type_row(request.format.type).bits;
  const int64_t elements = element_count(shape);
  Memory packed(storage_bytes(request.format.type, elements));
  const auto round_panel = [&](int64_t first, std::span<const float> rows) {
    std::vector<int8_t> codes = rounder.round(first, rows);
    std::ranges::copy(pack_in_place({reinterpret_cast<uint8_t*>(codes.data()), codes.size()}, bits),
                      packed.data() + first * bits / 8);
  };
  for_each_piece(request.weight.values.slice(0, elements * sizeof(float)),
                 int64_t{GptqSolver::kPanelRows} * shape[1], round_panel);
  choice.codes = Data(std::move(packed));

  if (choice.scales.empty()) {
    Memory halves(choice.block_scales.size());
    narrow_to_float16(rounder.scales(), halves.as<uint16_t>().data());
    choice.block_scales = Data(std::move(halves));
  } else {
    choice.scales = rounder.scales();
  }
  return choice;
}

}  // namespace bitpress
