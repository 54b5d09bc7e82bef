// Random numbers, from the same generator as LiteRT's. Where a model gives no seed, LiteRT picks
// one at random and we use 0, so that calibration can be repeated.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/resources.h"

namespace bitpress::op_kernels {
namespace {

/// Philox 4x32-10 (Salmon and others, 2011): block n of the stream is a keyed hash of n.
class RandomBits {
 public:
  explicit RandomBits(OpContext& op)
      : seed_(op.options().integer("seed")),
        stream_(op.options().integer("seed2")),
        drawn_(op.interpreter().resources().random_blocks_drawn[op.ref()]),
        first_(drawn_) {}

  uint32_t next() {
    if (used_ == block_.size()) hash(drawn_++);
    return block_[used_++];
  }

  /// Makes the next run start `blocks` after this one's start.
  void reserve(uint64_t blocks) { drawn_ = first_ + blocks; }

  float uniform() { return std::bit_cast<float>((next() & 0x7FFFFFU) | 0x3F800000U) - 1; }

  double precise_uniform() {
    const uint64_t high = next() & 0xFFFFFU;
    return std::bit_cast<double>((uint64_t{0x3FF} << 52) | (high << 32) | next()) - 1;
  }

 private:
  static uint32_t low(uint64_t bits) { return static_cast<uint32_t>(bits); }
  static uint32_t high(uint64_t bits) { return static_cast<uint32_t>(bits >> 32); }

  void hash(uint64_t number) {
    block_ = {low(number), high(number), low(stream_), high(stream_)};
    for (uint32_t round = 0; round < 10; ++round) {
      const uint64_t a = uint64_t{0xD2511F53} * block_[0];
      const uint64_t b = uint64_t{0xCD9E8D57} * block_[2];
      block_ = {high(b) ^ block_[1] ^ (low(seed_) + round * 0x9E3779B9U), low(b),
                high(a) ^ block_[3] ^ (high(seed_) + round * 0xBB67AE85U), low(a)};
    }
    used_ = 0;
  }

  uint64_t seed_;
  uint64_t stream_;
  uint64_t& drawn_;
  uint64_t first_;
  std::array<uint32_t, 4> block_{};
  size_t used_ = 4;
};

void draw_uniform(OpContext& op) {
  RandomBits bits(op);
  for (float& value : op.output(0).as<float>()) value = bits.uniform();
}

/// By the Box-Muller transform, two at a time.
void draw_normal(OpContext& op) {
  RandomBits bits(op);
  const std::span<float> values = op.output(0).as<float>();
  for (size_t i = 0; i < values.size(); i += 2) {
    const float radius = std::sqrt(-2 * std::log(std::max(bits.uniform(), 1e-7F)));
    const auto angle = static_cast<float>(2 * std::numbers::pi * bits.uniform());
    values[i] = radius * std::sin(angle);
    if (i + 1 < values.size()) values[i + 1] = radius * std::cos(angle);
  }
}

template <void (*kDraw)(OpContext&)>
Run random_floats(OpContext& context) {
  require_type(context.output(0), {TensorType::Float32});
  context.resize_output(0, shape_at(context, 0));
  return kDraw;
}

/// Classes whose logit is not finite are never drawn.
void accumulate_weights(std::span<const float> logits, std::vector<double>& totals) {
  float largest = std::numeric_limits<float>::lowest();
  for (const float logit : logits)
    largest = std::isfinite(logit) ? std::max(largest, logit) : largest;
  double total = 0;
  totals.clear();
  for (const float logit : logits) {
    total += std::isfinite(logit) ? std::exp(double{logit} - largest) : 0;
    totals.push_back(total);
  }
}

Run multinomial(OpContext& context) {
  const Value& input = context.input(0);
  require_type(input, {TensorType::Float32});
  require_rank(input, 2);
  require(input.shape[1] > 0, "it has no classes to draw from");
  const size_t draws = checked_extent(integer_at(context, 1));
  context.resize_output(0, {input.shape[0], static_cast<int32_t>(draws)});
  return [draws, totals = std::vector<double>(), writer = IntegerWriter()](OpContext& op) mutable {
    RandomBits bits(op);
    const Value& logits = op.input(0);
    const size_t classes = logits.shape[1];
    int64_t* drawn = writer.begin(op.output(0)).data();
    for (size_t row = 0; row < logits.elements; row += classes) {
      accumulate_weights(logits.as<float>().subspan(row, classes), totals);
      for (size_t i = 0; i < draws; ++i) {
        *drawn++ = std::ranges::upper_bound(totals, bits.precise_uniform() * totals.back()) -
                   totals.begin();
      }
    }
    bits.reserve(uint64_t{(draws + 3) / 4} * 2048 * logits.shape[0]);
    writer.finish(op.output(0));
  };
}

}  // namespace

Rows random_rows() {
  static constexpr Row kRows[] = {
      {OpCode::RandomUniform, random_floats<draw_uniform>},
      {OpCode::RandomStandardNormal, random_floats<draw_normal>},
      {OpCode::Multinomial, multinomial},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
