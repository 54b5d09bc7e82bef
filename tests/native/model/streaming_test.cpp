// Files too large for memory, which exist only as computed bytes.

#include <catch2/catch_test_macros.hpp>
#include <memory>

#include "core/format/model/edit.h"
#include "core/format/model/reader.h"
#include "core/format/model/writer.h"
#include "core/graph/normalize/normalize.h"

namespace bitpress {
namespace {

constexpr int32_t kRowBytes = 1 << 20;
constexpr uint64_t kModulus = 251;

/// Byte i is (i + seed) modulo a prime, so that a misplaced range shows.
class Pattern final : public ByteSource {
 public:
  Pattern(uint64_t size, uint64_t seed, uint64_t& bytes_read)
      : size_(size), seed_(seed), bytes_read_(bytes_read) {}
  uint64_t size() const override { return size_; }
  void read(uint64_t offset, MutableByteView into) const override {
    bytes_read_ += into.size();
    for (uint8_t& byte : into) byte = static_cast<uint8_t>((offset++ + seed_) % kModulus);
  }

 private:
  uint64_t size_;
  uint64_t seed_;
  uint64_t& bytes_read_;
};

/// Four int8 weights of `rows` mebibytes each, dequantized and added to the input.
Model model_of(int32_t rows, uint64_t& bytes_read) {
  Model model;
  Subgraph& subgraph = model.subgraphs.emplace_back();
  const Shape shape{rows, kRowBytes};
  subgraph.inputs = {subgraph.tensors.add({.shape = shape})};
  for (uint64_t seed = 0; seed < 4; ++seed) {
    const Data data(std::make_shared<Pattern>(element_count(shape), seed, bytes_read));
    const TensorIndex codes = add_constant(
        model, kMainSubgraph,
        {.type = TensorType::Int8, .shape = shape, .quantization = {{0.5F}, {1}}}, data);
    const TensorIndex real = subgraph.tensors.add({.shape = shape});
    subgraph.outputs.push_back(subgraph.tensors.add({.shape = shape}));
    subgraph.operators.add(unary_op(OpCode::Dequantize, codes, real));
    subgraph.operators.add(
        {.inputs = {subgraph.inputs[0], real}, .outputs = {subgraph.outputs.back()}});
  }
  return model;
}

template <class T>
T last_of(const Data& data) {
  return data.slice(data.size() - sizeof(T), sizeof(T)).to_vector<T>()[0];
}

}  // namespace

TEST_CASE("Weights are inline below 2 GB, behind the flatbuffer past it, and never loaded") {
  for (const int32_t rows : {256, 511, 512, 1500}) {
    uint64_t bytes_read = 0;
    const Data file = serialize(model_of(rows, bytes_read));
    CHECK(bytes_read == 0);
    const Model model = read_model(file);
    CHECK(bytes_read < 100'000);
    CHECK(model.has_offset_buffers == (rows >= 512));
    const uint64_t size = uint64_t{kRowBytes} * rows;
    for (int32_t seed = 0; seed < 4; ++seed) {
      const Data& data = model.buffers[BufferIndex{seed + 1}];
      REQUIRE(data.size() == size);
      CHECK(last_of<uint8_t>(data) == (size - 1 + seed) % kModulus);
    }
  }
}

TEST_CASE("Normalizing reads no weights, and a folded weight only the range asked for") {
  uint64_t bytes_read = 0;
  const Normalized normalized = normalize(model_of(1500, bytes_read));
  CHECK(normalized.quantized_weights == 4);
  const Data& weight = normalized.model.buffers[BufferIndex{1}];
  const uint64_t elements = uint64_t{kRowBytes} * 1500;
  REQUIRE(weight.size() == elements * sizeof(float));
  CHECK(last_of<float>(weight) ==
        static_cast<float>(static_cast<int8_t>((elements - 1) % kModulus) - 1) * 0.5F);
  CHECK(bytes_read <= 8);
}

}  // namespace bitpress
