#include "core/run/kernels/convolution.h"

#include <vector>

#include "core/run/kernels/gemm.h"
#include "tests/native/kernels/twins.h"

using namespace twins;

namespace {

Convolution dense_shape(Random& random) {
  Convolution shape;
  shape.batches = random.between(1, 2);
  shape.y = random.axis(6, random.between(1, 3), random.between(1, 3), random.one_of({1, 1, 2}));
  shape.x = random.axis(14, random.between(1, 4), random.between(1, 3), random.one_of({1, 1, 3}));
  shape.groups = random.one_of({1, 1, 1, 3});
  shape.input_channels = shape.groups * random.between(1, 6);
  shape.output_channels = shape.groups * random.between(1, shape.groups == 1 ? 21 : 5);
  shape.weights = {shape.terms(), shape.group_depth(), 1};
  return shape;
}

Convolution transposed_shape(Random& random) {
  Convolution shape = dense_shape(random);
  for (Axis* axis : {&shape.y, &shape.x}) {
    *axis = random.axis(9, axis->taps, axis->stride);
    std::swap(axis->input, axis->output);
  }
  shape.transposed = true;
  return shape;
}

Convolution depthwise_shape(Random& random) {
  Convolution shape;
  shape.batches = random.between(1, 2);
  shape.y = random.axis(5, random.between(1, 5), random.between(1, 2), random.one_of({1, 1, 2}));
  shape.x = random.axis(20, random.one_of({3, 3, 5, 5, 2, 7}), random.one_of({1, 1, 2, 2, 3}),
                        random.one_of({1, 1, 1, 1, 2}));
  shape.groups = shape.input_channels = random.between(2, 11);
  shape.output_channels = shape.groups * random.one_of({1, 1, 1, 3});
  shape.weights = {1, shape.output_channels, 1};
  return shape;
}

Convolution matrix_shape(Random& random) {
  Convolution shape;
  shape.batches = random.one_of({1, 2, 3, 11, 63});
  shape.input_channels = random.between(1, 37);
  shape.output_channels = random.between(1, shape.batches < 10 ? 150 : 12);
  shape.weights =
      random.one_of<WeightStrides>({{shape.input_channels, 0, 1}, {1, 0, shape.output_channels}});
  return shape;
}

Convolution winograd_shape(Random& random) {
  Convolution shape;
  shape.batches = random.between(1, 2);
  for (Axis* axis : {&shape.y, &shape.x}) {
    const int32_t output = random.one_of({5, 6, 7, 12});
    const int32_t padding = random.between(0, 1);
    *axis = {output + 2 - 2 * padding, output, 3, 1, 1, padding};
  }
  shape.input_channels = random.one_of({16, 16, 20, 24});
  shape.output_channels = random.one_of({16, 19, 22, 35});
  shape.weights = {shape.terms(), shape.input_channels, 1};
  return shape;
}

Convolution any_shape(Random& random) {
  // Seldom, since the reference takes long on these.
  if (random.between(0, 24) == 0) return winograd_shape(random);
  return random.one_of(
      {dense_shape, transposed_shape, depthwise_shape, depthwise_shape, matrix_shape})(random);
}

size_t input_count(const Convolution& shape) {
  return shape.batches * shape.input_pixels() * shape.input_channels;
}
size_t output_count(const Convolution& shape) {
  return shape.batches * shape.output_pixels() * shape.output_channels;
}

std::unique_ptr<Convolver> convolver(bool is_fast, const Convolution& shape,
                                     const InputFormat& format, const Memory& weights,
                                     const float* bias = nullptr) {
  auto result = (is_fast ? make_convolver : make_convolver_reference)(shape, format);
  result->set_weights(weights.data(), bias);
  return result;
}

/// Scales that spread the sums over the output's codes. Powers of two make many ties.
Requantizer requantizer(Random& random, const Convolution& shape, const CodeFormat& output,
                        bool is_wide) {
  std::vector<double> scales;
  std::vector<int64_t> bias;
  for (size_t channel = 0; channel < shape.output_channels; ++channel) {
    scales.push_back(std::ldexp(random.one_of({1.0F, random.real(1, 2), random.real(1, 2)}),
                                -random.between(5, 11)));
    bias.push_back(random.between(-9999, 9999) *
                   random.one_of<int64_t>({1, 1, 1, 300, is_wide ? 1 << 20 : 1}));
  }
  Requantizer stage(
      output, random.one_of({Rounding::Real, is_wide ? Rounding::ShortMantissa : Rounding::Twice}),
      is_wide, scales);
  stage.set_bias(bias);
  return stage;
}

constexpr CodeFormat kWeightCodes{CodeType::Int16, 1, 0, -127, 127};

}  // namespace

TEST_CASE("float convolutions agree with the reference") {
  for_seeds(400, [](Random& random) {
    const Convolution shape = any_shape(random);
    const Memory input = random.floats(input_count(shape));
    const Memory weights = random.floats(shape.weight_count());
    const Memory bias = random.floats(shape.output_channels);
    const float* optional_bias = random.one_of<const float*>({floats(bias), nullptr});
    const Range limits = random.limits();
    compare<float>(output_count(shape), summation_bound(shape.terms()),
                   [&](bool is_fast, float* output) {
                     return convolver(is_fast, shape, std::nullopt, weights, optional_bias)
                         ->run(floats(input), limits, true, output);
                   });
  });
}

TEST_CASE("integer convolutions equal the reference") {
  for_seeds(500, [](Random& random) {
    const Convolution shape = any_shape(random);
    const CodeType type = kCodeTypes[random.between(0, 2)];
    const CodeFormat format = random.format(type);
    const Memory input = random.codes(format, input_count(shape));
    const Memory weights = random.codes(kWeightCodes, shape.weight_count());
    const Requantizer stage = requantizer(random, shape, random.format(type),
                                          type == CodeType::Int16 && random.between(0, 1) == 0);
    compare_codes(type, output_count(shape), [&](bool is_fast, void* output) {
      convolver(is_fast, shape, format, weights)->run(input.data(), stage, output);
    });
  });
}

TEST_CASE("dynamic-range convolutions equal the reference") {
  for_seeds(60, [](Random& random) {
    const Convolution shape = any_shape(random);
    const Memory input = random.codes(kWeightCodes, input_count(shape));
    const Memory weights = random.codes(kWeightCodes, shape.weight_count());
    const Memory reals = random.floats(shape.output_channels);
    Rescaler stage({floats(reals), floats(reals) + shape.output_channels}, shape.batches,
                   output_count(shape) / shape.batches, random.limits());
    stage.set_bias(floats(reals));
    for (size_t batch = 0; batch < shape.batches; ++batch)
      stage.set_input_scale(batch, random.real(0, 1e-4F));
    compare<float>(output_count(shape), 0, [&](bool is_fast, float* output) {
      convolver(is_fast, shape, kWeightCodes, weights)->run(input.data(), stage, output);
    });
  });
}

TEST_CASE("the largest sums of 8-bit products are exact, at and past Winograd's depth") {
  for (const size_t depth : {912, 920}) {
    const Axis axis{7, 5, 3};
    const Convolution shape{{1, axis, axis}, depth, 16, 1, {9 * depth, depth, 1}};
    Random random(depth);
    const Memory input = random.codes({CodeType::Uint8, 1, 0, 255, 255}, input_count(shape));
    const Memory weights = random.codes({CodeType::Int16, 1, 0, 255, 255}, shape.weight_count());
    const Requantizer stage({CodeType::Int32, 1, 0, INT32_MIN, INT32_MAX}, Rounding::Real, false,
                            std::vector(shape.output_channels, 1.0));
    std::vector<int32_t> sums(output_count(shape));
    convolver(true, shape, CodeFormat{CodeType::Uint8, 1, 0, 0, 255}, weights)
        ->run(input.data(), stage, sums.data());
    REQUIRE(sums == std::vector(sums.size(), static_cast<int32_t>(shape.terms() * 255 * 255)));
  }
}

TEST_CASE("sums of int16 products are exact past 32 bits") {
  for_seeds(12, [](Random& random) {
    const Convolution shape{{3}, 1201, 9, 1, {1201, 0, 1}};
    const CodeFormat format = random.format(CodeType::Int16);
    const CodeFormat lowest{CodeType::Int16, 1, 0, -32768, -32768};
    const Memory input = random.codes(random.one_of({format, lowest}), input_count(shape));
    const Memory weights = random.codes(random.one_of({format, lowest}), shape.weight_count());
    const Requantizer stage(format, Rounding::Real, true,
                            std::vector(shape.output_channels, 0x1p-26));
    compare<int16_t>(output_count(shape), 0, [&](bool is_fast, void* output) {
      convolver(is_fast, shape, format, weights)->run(input.data(), stage, output);
    });
  });
}

TEST_CASE("gemm agrees with the reference for any strides and update") {
  for_seeds(40, [](Random& random) {
    std::array<size_t, 3> extents{};
    for (size_t& extent : extents) extent = random.between(1, 13);
    extents[random.between(0, 2)] = random.one_of({0, 7, 67, 261});
    const auto [rows, depth, columns] = extents;
    const auto view = [&](const Memory& memory, size_t m, size_t n) {
      return random.one_of({Matrix::row_major(floats(memory), m, n),
                            Matrix::row_major(floats(memory), n, m).transposed()});
    };
    const std::array values{random.floats(rows * depth), random.floats(depth * columns)};
    const Matrix a = view(values[0], rows, depth);
    const Matrix b = view(values[1], depth, columns);
    const Update update = random.one_of({Update::Assign, Update::Add, Update::Subtract});
    const size_t stride = columns + random.between(0, 3);
    const Memory before = random.floats(rows * stride);
    compare<float>(rows * stride, summation_bound(depth), [&](bool is_fast, float* c) {
      std::memcpy(c, before.data(), before.size());
      (is_fast ? gemm : gemm_reference)(a, b, c, stride, update);
    });
  });
}

TEST_CASE("the Gram matrix agrees with the reference") {
  for (const size_t order : {1, 13, 141}) {
    Random random(order);
    const Memory x = random.floats(9 * order);
    compare<float>(order * order, summation_bound(9), [&](bool is_fast, float* gram) {
      std::fill_n(gram, order * order, 0.5F);
      (is_fast ? add_gram : add_gram_reference)(Matrix::row_major(floats(x), 9, order), gram);
    });
  }
}
