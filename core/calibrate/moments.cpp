#include "core/calibrate/moments.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/kernels/gemm.h"

namespace bitpress {

void Moments::want_hessian() {
  if (uint64_t{columns_} * columns_ > limits::kAllocationBytes / sizeof(float)) {
    fail(ErrorKind::Limit, "GPTQ needs a Hessian of ", columns_, " by ", columns_,
         " values, past the limit of ", limits::kAllocationBytes, " bytes.");
  }
  gram_.resize(columns_ * columns_);
}

void Moments::add(std::span<const float> values) {
  if (values.empty() || values.size() % columns_ != 0) return;
  const size_t rows = values.size() / columns_;
  ++samples_;
  rows_ += rows;
  if (!gram_.empty()) {
    kernels::add_gram(kernels::Matrix::row_major(values.data(), rows, columns_), gram_.data());
  }
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < squares_.size(); ++column) {
      const double value = values[row * columns_ + column];
      squares_[column] += value * value;
    }
  }
}

void Moments::write_to(TensorStatistics& statistics) const {
  if (samples_ == 0) return;
  statistics.moment_samples = samples_;
  if (!gram_.empty()) {
    auto hessian = std::make_shared<std::vector<float>>(gram_);
    for (float& value : *hessian) value *= 2.0F / static_cast<float>(samples_);
    statistics.hessian = std::move(hessian);
  }
  for (const double sum : squares_) {
    statistics.mu2.push_back(static_cast<float>(sum / static_cast<double>(rows_)));
  }
}

}  // namespace bitpress
