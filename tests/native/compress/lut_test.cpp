#include "core/format/lut/lut.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

using namespace bitpress;
using Bytes = std::vector<uint8_t>;
using Catch::Matchers::ContainsSubstring;

namespace {

Lut lut_of(const Shape& shape, std::optional<int> axis, int index_bits, size_t stride,
           const Bytes& tables, const Bytes& indices) {
  return {TensorType::Int8,
          shape,
          axis,
          index_bits,
          stride,
          Data::copy_of(tables),
          pack_indices(indices, index_bits)};
}

}  // namespace

TEST_CASE("indices are packed high bit first") {
  CHECK(pack_indices(Bytes{5, 1, 6}, 3).to_vector<uint8_t>() == Bytes{0b1010'0111, 0b0000'0000});
}

TEST_CASE("indices of every width and count survive packing") {
  for (int bits = 1; bits <= kMaxIndexBits; ++bits) {
    for (int count = 1; count <= 17; ++count) {
      Bytes indices(count);
      for (int i = 0; i < count; ++i) indices[i] = (i * 37 + 91) % (1 << bits);
      CHECK(unpack_indices(lut_of({count}, {}, bits, 1 << bits, Bytes(128), indices)) == indices);
    }
  }
}

TEST_CASE("each element reads the table of its channel") {
  const Bytes tables{10, 11, 20, 21};
  const Bytes indices{0, 1, 1, 0};
  CHECK(decode(lut_of({2, 2}, 0, 1, 2, tables, indices)).to_vector<uint8_t>() ==
        Bytes{10, 11, 21, 20});
  CHECK(decode(lut_of({2, 2}, 1, 1, 2, tables, indices)).to_vector<uint8_t>() ==
        Bytes{10, 21, 11, 20});
}

TEST_CASE("what does not fit together is refused") {
  CHECK_THROWS_WITH(decode(lut_of({2}, {}, 2, 3, {1, 2, 3}, {0, 3})),
                    ContainsSubstring("index 3, past its table of 3"));
  CHECK_THROWS_WITH(decode(lut_of({9}, {}, 2, 3, {1, 2, 3}, {0, 1})), ContainsSubstring("needs 3"));
  CHECK_THROWS_WITH(decode(lut_of({2}, 0, 2, 3, {1, 2, 3}, {0, 1})),
                    ContainsSubstring("do not hold 2 tables"));
  CHECK_THROWS_WITH(decode(lut_of({2}, 1, 2, 3, {1, 2, 3}, {0, 1})),
                    ContainsSubstring("along axis 1"));
}
