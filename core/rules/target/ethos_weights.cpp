#include "core/rules/target/ethos_weights.h"

#include <array>
#include <cmath>

#include "core/rules/ops/op_rows.h"

namespace bitpress {
namespace {

constexpr double kChannelRecordBytes = 10;
constexpr double kStreamHeaderBytes = 64;

/// Vela's Golomb-Rice codes come this close to the entropy of the weights.
constexpr double kCodeOverheadOnU55 = 1.02;
constexpr double kCodeOverheadOnU85 = 1.06;
constexpr double kCodeOverheadBits = 0.1;

/// The NPU reads a filter's depth in blocks, and the zeros that fill them take about a bit each.
double padding_bits(const StoredOp& stored, const Shape& filter) {
  if (stored.op.code == OpCode::DepthwiseConv2D || filter.empty() || filter.back() == 0) return 0;
  const int64_t depth = filter.back();
  const int64_t block = depth > 16 ? 32 : 8;
  const int64_t zeros = element_count(filter) / depth * ((block - depth % block) % block);
  return static_cast<double>(zeros);
}

double entropy_bits(const Data& data) {
  std::array<uint64_t, 256> counts{};
  const auto memory = data.load();
  for (const uint8_t code : memory->as<uint8_t>()) ++counts[code];
  const auto total = static_cast<double>(data.size());
  double bits = 0;
  for (const uint64_t count : counts) {
    if (count > 0)
      bits += static_cast<double>(count) * std::log2(total / static_cast<double>(count));
  }
  return bits;
}

}  // namespace

uint64_t encoded_weight_bytes(const StoredOp& stored, Runtime runtime) {
  const OpRow* row = op_row(stored.op.code);
  if (row == nullptr || row->weights.bias == kNoOperand || stored.output() == nullptr) return 0;
  const Tensor* weights = stored.input(row->weights.input);
  if (weights == nullptr || !stored.model.is_constant(*weights)) return 0;
  const Data& data = stored.model.data_of(*weights);
  const double overhead = runtime == Runtime::EthosU85 ? kCodeOverheadOnU85 : kCodeOverheadOnU55;
  const double bits = entropy_bits(data) * overhead +
                      kCodeOverheadBits * static_cast<double>(data.size()) +
                      padding_bits(stored, weights->shape);
  const Shape& shape = stored.output()->shape;
  const int32_t channels = shape.empty() ? 1 : shape.back();
  return static_cast<uint64_t>(bits / 8 + kChannelRecordBytes * channels + kStreamHeaderBytes);
}

}  // namespace bitpress
