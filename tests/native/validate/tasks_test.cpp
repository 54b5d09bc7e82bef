// Each task on outputs that are made up here: what it takes them for, and which harm it notices.

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <functional>
#include <numeric>
#include <random>

#include "core/validate/output_judge.h"
#include "core/validate/output_tallies.h"

namespace bitpress {
namespace {

using Floats = std::vector<float>;
using Random = std::mt19937;
using Harm = std::function<void(Floats&, Random&)>;

float normal(Random& random) { return std::normal_distribution<float>()(random); }
float unit(Random& random) { return std::uniform_real_distribution<float>()(random); }

Floats normals(size_t count, float mean, float deviation, Random& random) {
  Floats values(count);
  for (float& value : values) value = mean + deviation * normal(random);
  return values;
}

/// One kind of output. With a `companion`, the harm sees both tensors end to end.
struct Output {
  Shape shape;
  OutputFacts facts;
  std::function<Floats(Random&)> make;
  std::vector<Shape> companions;
};

OutputVerdict judged(const Output& output, const Harm& harm, const Thresholds& thresholds = {},
                     std::optional<OutputKind> chosen = std::nullopt) {
  Random random;
  OutputTallies tallies;
  for (int sample = 0; sample < 100; ++sample) {
    const Floats expected = output.make(random);
    Floats found = expected;
    harm(found, random);
    size_t first = 0;
    const auto next = [&](const Shape& shape) {
      const auto size = static_cast<size_t>(element_count(shape));
      first += size;
      return Compared{shape, std::span(expected).subspan(first - size, size),
                      std::span(found).subspan(first - size, size)};
    };
    Observation seen{next(output.shape), output.facts};
    for (const Shape& shape : output.companions) seen.companions.push_back(next(shape));
    tallies.add(seen, chosen);
  }
  OutputFigures figures{.facts = output.facts, .samples = 100};
  if (!is_sorted(output.facts.role) && output.facts.role != OutputRole::BestClass)
    figures.fidelity = tallies.fidelity();
  for (const OutputKind kind : chosen ? std::vector{*chosen} : tallies.recognize(output.facts)) {
    figures.readings.push_back({kind, tallies[kind]});
  }
  figures.kind = figures.readings.front().kind;
  return judge_output(figures, std::nullopt, Basis::Given, thresholds, kPassLimits);
}

Harm noise(float deviation, size_t from = 0) {
  return [=](Floats& values, Random& random) {
    for (float& value : std::span(values).subspan(from)) value += deviation * normal(random);
  };
}

Harm each(const std::function<float(float value, size_t at)>& change) {
  return [=](Floats& values, Random&) {
    for (size_t at = 0; at < values.size(); ++at) values[at] = change(values[at], at);
  };
}

const Harm kNone = [](Floats&, Random&) {};

Output logits() {
  return {{1, 10}, {}, [](Random& random) { return normals(10, 0, 4, random); }};
}

/// The index comes first, and then its scores, which lie close together.
Output best_class() {
  return {{1},
          {OutputRole::BestClass, 1},
          [](Random& random) {
            Floats values = normals(11, 0, 0.1F, random);
            values[0] = static_cast<float>(std::max_element(values.begin() + 1, values.end()) -
                                           values.begin() - 1);
            return values;
          },
          {{1, 10}}};
}

Harm picking_again(float deviation) {
  return [=](Floats& values, Random& random) {
    noise(deviation, 1)(values, random);
    values[0] =
        static_cast<float>(std::max_element(values.begin() + 1, values.end()) - values.begin() - 1);
  };
}

Output rare_event() {
  return {{1, 2}, {OutputRole::ClassScores}, [](Random& random) {
            const float event = unit(random) < 0.05F ? 0.6F : 0.001F;
            return Floats{1 - event, event};
          }};
}

Output probability() {
  return {{1, 1}, {OutputRole::Probabilities}, [](Random& random) { return Floats{unit(random)}; }};
}

/// Two of 256 cells hold an object.
Output small_objects() {
  return {{1, 16, 16, 2}, {OutputRole::ClassScores}, [](Random& random) {
            Floats values(512);
            const size_t object = random() % 255;
            for (size_t cell = 0; cell < 256; ++cell) {
              values[2 * cell + 1] = cell - object < 2 ? 0.7F : 0.001F;
              values[2 * cell] = 1 - values[2 * cell + 1];
            }
            return values;
          }};
}

constexpr size_t kAnchors = 64;

/// By column: centre, size and three class scores, of which the last never rises.
Output packed_boxes() {
  return {{1, 7, kAnchors}, {}, [](Random& random) {
            Floats values(7 * kAnchors, 1e-6F);
            for (size_t at = 0; at < 4 * kAnchors; ++at)
              values[at] = at < 2 * kAnchors ? 640 * unit(random) : 60;
            values[4 * kAnchors + random() % (2 * kAnchors)] = 0.5F + 0.4F * unit(random);
            return values;
          }};
}

/// By row: centre, size, a score that there is an object, and two class scores that sum to one.
Output boxes_with_objectness() {
  return {{1, kAnchors, 7}, {}, [](Random& random) {
            Floats values;
            const size_t object = random() % kAnchors;
            for (size_t box = 0; box < kAnchors; ++box) {
              values.append_range(Floats{unit(random), unit(random), 0.2F, 0.2F,
                                         box == object ? 0.9F : 0.001F, 0.8F, 0.2F});
            }
            return values;
          }};
}

Output sorted_boxes() {
  return {{1, 8, 6}, {OutputRole::SortedRows, 8}, [](Random& random) {
            Floats values;
            for (int box = 0; box < 8; ++box) {
              const auto left = static_cast<float>(box);
              values.append_range(
                  Floats{left, 0, left + 0.8F, 1 + unit(random), box < 2 ? 0.8F : 0.01F, left});
            }
            return values;
          }};
}

Harm swapping_rows(size_t width) {
  return [=](Floats& values, Random&) {
    std::rotate(values.begin(), values.begin() + static_cast<ptrdiff_t>(width), values.end());
  };
}

Output box_list() {
  return {{1, 2, 4},
          {OutputRole::BoxList},
          [](Random&) { return Floats{0, 0, 1, 1, 2, 2, 3, 3, 5, 7, 0.9F, 0.8F}; },
          {{1, 2}, {1, 2}}};
}

/// Logits come first, and then four offsets for each anchor. The first anchor holds the object.
Output anchors() {
  return {{1, kAnchors, 1},
          {},
          [](Random& random) {
            Floats values = normals(kAnchors, -8, 1, random);
            values[0] = 2 + unit(random);
            values.append_range(normals(4 * kAnchors, 0, 10, random));
            return values;
          },
          {{1, kAnchors, 4}}};
}

Output top_ids() {
  return {{20}, {OutputRole::SortedIds, 20}, [](Random& random) {
            Floats ids(20);
            std::iota(ids.begin(), ids.end(), static_cast<float>(random() % 1000));
            return ids;
          }};
}

Output top_rows() {
  return {{8, 3}, {OutputRole::SortedRows, 8}, [](Random& random) {
            return normals(24, 0, 1, random);
          }};
}

Output item_scores() {
  return {{1, 200}, {OutputRole::TokenScores}, [](Random& random) {
            return normals(200, 5, 0.1F, random);
          }};
}

/// Its features keep their places, and are far larger than logits.
Output long_embedding() {
  return {{1, 96}, {}, [](Random& random) {
            Floats values = normals(96, 0, 8, random);
            for (size_t at = 0; at < values.size(); ++at) values[at] += at % 2 == 0 ? 15 : -15;
            return values;
          }};
}

Output forecast() {
  return {{1, 3}, {}, [](Random& random) { return normals(3, 1013, 8, random); }};
}

Output alarm() {
  return {{1, 1}, {}, [](Random&) { return Floats{0}; }};
}

Output counts() {
  return {{1, 4}, {OutputRole::Indices}, [](Random& random) {
            return Floats{static_cast<float>(random() % 5), 1, 2, 3};
          }};
}

TEST_CASE("each task takes slight noise, and fails the harm that its users would see") {
  using enum OutputKind;
  const auto [name, output, kind, slight, ruinous] =
      GENERATE(table<std::string, Output, OutputKind, Harm, Harm>({
          {"logits", logits(), Classes, noise(0.05F), noise(1.5F)},
          {"ARG_MAX", best_class(), Classes, picking_again(0.002F), picking_again(0.05F)},
          {"a rare class is lost", rare_event(), Classes, kNone, each([](float value, size_t at) {
             return at == 0 ? std::max(value, 0.55F) : std::min(value, 0.45F);
           })},
          {"a probability", probability(), Labels, noise(0.003F),
           each([](float value, size_t) { return value * 0.55F; })},
          {"a mask finds no object", small_objects(), Mask, noise(0.0005F),
           each([](float value, size_t at) {
             return at % 2 == 0 ? std::max(value, 0.55F) : std::min(value, 0.45F);
           })},
          {"an unused class moves, or scores are lost", packed_boxes(), Detections,
           each([](float value, size_t at) { return at >= 6 * kAnchors ? 0.004F : value; }),
           each([](float value, size_t at) { return at >= 4 * kAnchors ? 0 : value; })},
          {"boxes move", packed_boxes(), Detections, kNone,
           each([](float value, size_t at) { return at < kAnchors ? value + 25 : value; })},
          {"background classes move, or objects are lost", boxes_with_objectness(), Detections,
           each([](float value, size_t at) { return at % 7 == 6 ? 0.5F : value; }),
           each([](float value, size_t at) { return at % 7 == 4 ? value / 5 : value; })},
          {"rows change places, or classes change", sorted_boxes(), Detections, swapping_rows(6),
           each([](float value, size_t at) { return at % 6 == 5 ? value + 1 : value; })},
          {"the post-processing op's boxes", box_list(), Detections,
           [](Floats& values, Random&) { values = {2, 2, 3, 3, 0, 0, 1, 1, 7, 5, 0.85F, 0.84F}; },
           each([](float value, size_t at) { return at == 11 ? 0.1F : value; })},
          {"unused offsets move, or used ones", anchors(), Anchors, noise(10, kAnchors + 4),
           noise(3, kAnchors)},
          {"an anchor is lost", anchors(), Anchors, noise(0.05F),
           each([](float value, size_t at) { return at == 0 ? -2 : value; })},
          {"ids", top_ids(), Set, swapping_rows(1),
           each([](float value, size_t) { return value + 5; })},
          {"rows", top_rows(), Set, swapping_rows(3), noise(0.5F)},
          {"scores for a table's rows", item_scores(), Classes, noise(0.0005F), noise(0.03F)},
          {"an embedding", long_embedding(), Embedding, noise(1), noise(4)},
          {"a forecast", forecast(), Values, noise(0.5F), noise(4)},
          {"an alarm", alarm(), Silent, kNone, noise(0.01F)},
          {"whole numbers", counts(), Indices, kNone,
           each([](float value, size_t at) { return at == 1 ? 0 : value; })},
      }));
  const OutputVerdict good = judged(output, slight);
  const OutputVerdict bad = judged(output, ruinous);
  CAPTURE(name, good.finding, bad.finding);
  CHECK(good.kind == kind);
  CHECK(good.standing == Standing::Proven);
  CHECK(bad.standing == Standing::Beyond);
}

TEST_CASE("a guess is held to the limits of plain values too") {
  // The small second field would be lost in a softmax or a cosine.
  const Output fields{{1, 3}, {}, [](Random& random) {
                        return Floats{6 * normal(random), 0.01F * normal(random),
                                      6 * normal(random)};
                      }};
  const OutputVerdict verdict = judged(fields, noise(0.02F));
  CHECK(verdict.kind == OutputKind::Classes);
  CHECK(verdict.other_kinds == std::vector{OutputKind::Values});
  CHECK(verdict.standing == Standing::Beyond);
  CHECK(judged(fields, noise(0.02F), {}, OutputKind::Classes).standing == Standing::Proven);
}

TEST_CASE("a ranking is judged by order alone, within a row or among the samples") {
  const Output lone{{1, 1}, {}, [](Random& random) { return normals(1, 0, 1, random); }};
  const Harm stretch = each([](float value, size_t) { return 3 * value + 7; });
  for (const Output& output : {item_scores(), lone}) {
    CHECK(judged(output, stretch, {}, OutputKind::Ranking).standing == Standing::Proven);
    CHECK(judged(output, noise(1), {}, OutputKind::Ranking).standing == Standing::Beyond);
  }
}

TEST_CASE("a bound on the accuracy is in each task's own measure") {
  const auto [name, output, harm, lost_points] = GENERATE(table<std::string, Output, Harm, double>({
      {"members", top_ids(), each([](float value, size_t) { return value + 4; }), 20},
      {"boxes", box_list(), each([](float value, size_t at) { return at == 11 ? 0.2F : value; }),
       50},
      {"variance", forecast(), each([](float value, size_t) { return value + 2; }), 6.25},
  }));
  CAPTURE(name);
  CHECK(judged(output, harm, {.max_accuracy_drop = lost_points * 0.7}).standing ==
        Standing::Beyond);
  CHECK(judged(output, harm, {.max_accuracy_drop = lost_points * 1.5}).standing !=
        Standing::Beyond);
}

}  // namespace
}  // namespace bitpress
