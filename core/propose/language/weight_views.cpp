#include "core/propose/language/weight_views.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <numbers>
#include <random>

#include "core/base/cached.h"
#include "core/base/tasks.h"
#include "core/fit/cholesky.h"
#include "core/quantize/weights/groups.h"
#include "core/run/kernels/hadamard.h"

namespace bitpress {
namespace {

class ChangedRows final : public ByteSource {
 public:
  ChangedRows(Data matrix, size_t columns, RowChange change)
      : matrix_(std::move(matrix)), columns_(columns), change_(std::move(change)) {}

  uint64_t size() const override { return matrix_.size(); }

  void read(uint64_t offset, MutableByteView into) const override {
    const size_t row_bytes = columns_ * sizeof(float);
    const auto first = static_cast<size_t>(offset / row_bytes);
    const auto skipped = static_cast<size_t>(offset % row_bytes);
    const size_t count = (skipped + into.size() + row_bytes - 1) / row_bytes;
    Memory rows(uint64_t{count} * row_bytes);
    matrix_.read(offset - skipped, rows.as<uint8_t>());
    for (size_t row = 0; row < count; ++row)
      change_(first + row, rows.as<float>().subspan(row * columns_, columns_));
    std::copy_n(rows.data() + skipped, into.size(), into.data());
  }

 private:
  Data matrix_;
  size_t columns_;
  RowChange change_;
};

}  // namespace

Data with_changed_rows(Data matrix, size_t columns, RowChange change) {
  return Data(std::make_shared<ChangedRows>(std::move(matrix), columns, std::move(change)));
}

struct Rotation::Factors {
  std::vector<float> signs;
  size_t block = 1;  ///< The Hadamard matrix's order.
  std::vector<float> hartley;

  /// The matrices whose columns were rotated last: one for each thread that may be reading one.
  std::deque<std::shared_ptr<const Memory>> recent;
  std::mutex recent_mutex;

  void rotate(std::span<float> row) const {
    thread_local std::vector<float> scratch;
    scratch.resize(row.size());
    for (size_t at = 0; at < row.size(); ++at) scratch[at] = row[at] * signs[at];
    kernels::hadamard_transform(scratch, block);
    std::ranges::fill(row, 0.0F);
    const size_t blocks = row.size() / block;
    for (size_t to = 0; to < blocks; ++to) {
      for (size_t from = 0; from < blocks; ++from)
        add_scaled(&row[to * block], &scratch[from * block], hartley[from * to % blocks], block);
    }
  }
};

class Rotation::Columns final : public ByteSource {
 public:
  Columns(Data matrix, std::shared_ptr<Factors> factors)
      : matrix_(std::move(matrix)), factors_(std::move(factors)) {}

  uint64_t size() const override { return matrix_.size(); }

  void read(uint64_t offset, MutableByteView into) const override {
    const auto rotated = rotated_.get([&] { return compute(); });
    std::copy_n(rotated->data() + offset, into.size(), into.data());
  }

 private:
  std::shared_ptr<const Memory> compute() const {
    constexpr size_t kBand = 16;  // Columns that share a cache line.
    std::unique_lock lock(factors_->recent_mutex);
    while (factors_->recent.size() >= thread_count()) factors_->recent.pop_front();
    lock.unlock();
    const auto memory = std::make_shared<Memory>(size());
    matrix_.read(0, memory->as<uint8_t>());
    const std::span<float> values = memory->as<float>();
    const size_t rows = factors_->signs.size();
    const size_t columns = values.size() / rows;
    for_each_range(columns, kBand, [&](size_t first, size_t end) {
      std::vector<float> band(kBand * rows);
      for (; first < end; first += kBand) {
        const size_t count = std::min(kBand, end - first);
        for (size_t row = 0; row < rows; ++row) {
          for (size_t at = 0; at < count; ++at)
            band[at * rows + row] = values[row * columns + first + at];
        }
        for (size_t at = 0; at < count; ++at) factors_->rotate({&band[at * rows], rows});
        for (size_t row = 0; row < rows; ++row) {
          for (size_t at = 0; at < count; ++at)
            values[row * columns + first + at] = band[at * rows + row];
        }
      }
    });
    lock.lock();
    return factors_->recent.emplace_back(memory);
  }

  Data matrix_;
  mutable Cached<const Memory> rotated_;
  std::shared_ptr<Factors> factors_;
};

Rotation::Rotation(size_t order) : factors_(std::make_shared<Factors>()) {
  std::mt19937 random;  // With its default seed, so every run gives the same.
  for (size_t at = 0; at < order; ++at) factors_->signs.push_back(random() % 2 == 0 ? 1 : -1);
  factors_->block = size_t{1} << std::countr_zero(order);
  const size_t blocks = order / factors_->block;
  for (size_t at = 0; at < blocks; ++at) {
    const double angle =
        2 * std::numbers::pi * static_cast<double>(at) / static_cast<double>(blocks);
    factors_->hartley.push_back(
        static_cast<float>((std::cos(angle) + std::sin(angle)) / std::sqrt(blocks)));
  }
}

Data Rotation::of_rows(Data matrix) const {
  return with_changed_rows(
      std::move(matrix), factors_->signs.size(),
      [factors = factors_](size_t, std::span<float> row) { factors->rotate(row); });
}

Data Rotation::of_columns(Data matrix) const {
  return Data(std::make_shared<Columns>(std::move(matrix), factors_));
}

}  // namespace bitpress
