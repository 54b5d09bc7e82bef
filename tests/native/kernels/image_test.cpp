#include "core/run/kernels/bilinear.h"
#include "core/run/kernels/pool.h"
#include "tests/native/kernels/twins.h"

using namespace twins;

namespace {

std::vector<Between> random_places(Random& random, size_t inputs) {
  std::vector<Between> places(random.between(1, 6));
  for (Between& place : places) {
    const size_t before = random.between(0, static_cast<int32_t>(inputs) - 1);
    place = {before, std::min(before + 1, inputs - 1),
             random.one_of({0.0F, 0.5F, random.real(0, 1)})};
  }
  return places;
}

}  // namespace

TEST_CASE("pools equal the reference") {
  for_seeds(150, [](Random& random) {
    const auto axis = [&] {
      return random.axis(14, random.one_of({1, 2, 3, 13}), random.one_of({1, 2, 7}));
    };
    const Pool pool{{2, axis(), axis()},
                    static_cast<size_t>(random.between(1, 21)),
                    static_cast<PoolKind>(random.between(0, 2))};
    const size_t inputs = pool.batches * pool.input_pixels() * pool.channels;
    const size_t outputs = pool.batches * pool.output_pixels() * pool.channels;
    const Memory values = random.floats(inputs);
    const Range limits = random.limits();
    compare<float>(outputs, 0, [&](bool is_fast, float* output) {
      return (is_fast ? pool_floats : pool_floats_reference)(pool, floats(values), limits, true,
                                                             output);
    });

    if (pool.kind == PoolKind::L2) return;
    CodeFormat format = random.format(kCodeTypes[random.between(0, 2)]);
    const Memory codes = random.codes(format, inputs);
    format.lowest = random.one_of({format.lowest, format.zero_point});
    compare_codes(format.type, outputs, [&](bool is_fast, void* output) {
      (is_fast ? pool_codes : pool_codes_reference)(pool, codes.data(), format, output);
    });
  });
}

TEST_CASE("bilinear resizing agrees with the reference") {
  for_seeds(120, [](Random& random) {
    const Bilinear resize{2,
                          3,
                          4,
                          static_cast<size_t>(random.between(1, 21)),
                          random_places(random, 3),
                          random_places(random, 4)};
    const size_t inputs =
        resize.batches * resize.input_height * resize.input_width * resize.channels;
    const size_t outputs =
        resize.batches * resize.lines.size() * resize.columns.size() * resize.channels;
    const Memory values = random.floats(inputs);
    compare<float>(outputs, summation_bound(4), [&](bool is_fast, float* output) {
      return (is_fast ? resize_floats : resize_floats_reference)(resize, floats(values), true,
                                                                 output);
    });

    const CodeFormat format = random.format(kCodeTypes[random.between(0, 2)]);
    const Memory codes = random.codes(format, inputs);
    compare_codes(format.type, outputs, [&](bool is_fast, void* output) {
      (is_fast ? resize_codes : resize_codes_reference)(resize, format.type, codes.data(), output);
    });
  });
}
