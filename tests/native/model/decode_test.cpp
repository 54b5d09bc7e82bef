#include "core/format/model/decode.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>

#include "core/base/error.h"
#include "core/format/model/edit.h"

namespace bitpress {

TEST_CASE("Sub-byte codes have their first element in the lowest bits") {
  std::vector<uint8_t> bytes(2, 0xFF);
  pack_codes(TensorType::Int4, std::vector<int8_t>{1, -2, -8}, bytes);
  CHECK(bytes == std::vector<uint8_t>{0xE1, 0x08});
  pack_codes(TensorType::Int2, std::vector<int8_t>{1, -2, -1, 0, 1}, bytes);
  CHECK(bytes == std::vector<uint8_t>{0x39, 0x01});
  std::vector<int8_t> codes(4);
  unpack_codes(TensorType::Int2, bytes, 1, codes);
  CHECK(codes == std::vector<int8_t>{-2, -1, 0, 1});
  CHECK_THROWS_AS(unpack_codes(TensorType::Int4, bytes, 1, codes), Error);
}

TEST_CASE("Any byte range of the real values is that of the whole, along any axis") {
  const Shape shape{3, 3, 3};
  std::vector<int8_t> codes(27);
  for (size_t i = 0; i < codes.size(); ++i) codes[i] = static_cast<int8_t>(i * 5 % 16 - 8);
  std::vector<uint8_t> packed(14);
  pack_codes(TensorType::Int4, codes, packed);

  for (const auto [axis, stride] : {std::pair{0, 9}, {1, 3}, {2, 1}}) {
    const Quantization quantization{{0.5F, 2, 8}, {0, 1, -1}, axis};
    Model model;
    model.subgraphs.emplace_back();
    add_constant(model, kMainSubgraph,
                 {.type = TensorType::Int4, .shape = shape, .quantization = quantization},
                 Data::copy_of(packed));
    std::vector<float> expected;
    for (size_t i = 0; i < codes.size(); ++i) {
      const size_t channel = i / stride % 3;
      expected.push_back(static_cast<float>(codes[i] - quantization.zero_points[channel]) *
                         quantization.scales[channel]);
    }
    const Data real = real_data(model, {});
    for (size_t start = 0; start < real.size(); start += 5) {
      const size_t size = std::min<size_t>(23, real.size() - start);
      CHECK(std::ranges::equal(real.slice(start, size).to_vector<uint8_t>(),
                               bytes_of(expected).subspan(start, size)));
    }
  }
}

}  // namespace bitpress
