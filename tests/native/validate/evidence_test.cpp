#include "core/validate/tasks/evidence.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <random>

#include "core/validate/verdict.h"

namespace bitpress {
namespace {

using Catch::Matchers::WithinAbs;
using Catch::Matchers::WithinRel;
using Status = Verdict::Status;

Share lost_of(int lost, int samples) {
  Share share;
  for (int sample = 0; sample < samples; ++sample) share.add(sample < lost ? 1 : 0, 1);
  return share;
}

/// One output of values whose noise is this far under its signal.
Validation values_at(double db, int64_t samples = 100) {
  return {.samples = samples,
          .figures = {{.name = "y",
                       .short_name = "y",
                       .readings = {{OutputKind::Values, {}}},
                       .fidelity = Fidelity{.snr_db = db},
                       .samples = samples}}};
}

TEST_CASE("chance can keep a count from failing, but never makes it pass") {
  const auto [lost, samples, counting, standing] = GENERATE(table<int, int, Counting, Standing>({
      {4, 16, Counting::Alone, Standing::Over},
      {4, 16, Counting::BesideMargins, Standing::Over},
      {3, 20, Counting::BesideMargins, Standing::Over},
      {5, 16, Counting::Alone, Standing::Beyond},
      {170, 1000, Counting::Alone, Standing::Beyond},
      {1, 16, Counting::Alone, Standing::Thin},
      {1, 16, Counting::BesideMargins, Standing::Proven},
      {0, 8, Counting::Alone, Standing::Thin},
      {0, 16, Counting::Alone, Standing::Proven},
      {10, 100, Counting::Alone, Standing::Proven},
      {11, 100, Counting::Alone, Standing::Over},
  }));
  CAPTURE(lost, samples);
  const Criterion criterion = by_count(lost_of(lost, samples), 0.1, counting, false);
  CHECK(criterion.standing == standing);
  CHECK((criterion.margin_db < 0) == (standing == Standing::Beyond));
}

TEST_CASE("the caller's limit gets no allowance, and is failed by counts alone") {
  CHECK(by_count(lost_of(2, 16), 0.1, Counting::Alone, true).standing == Standing::Beyond);
  CHECK(by_margins(lost_of(8, 16), 0.1, true).standing == Standing::Over);
  CHECK(by_margins(lost_of(8, 16), 0.1, false).standing == Standing::Beyond);
}

TEST_CASE("many answers that change together are little evidence") {
  Share together;
  for (int sample = 0; sample < 16; ++sample)
    together.add(sample == 0 ? 1200 : 0, sample == 0 ? 1500 : 1000);
  CHECK(together.value() < 0.1);
  CHECK(by_count(together, 0.1, Counting::Alone, false).standing == Standing::Thin);
}

TEST_CASE("a measure is proven once twice its limit is ruled out") {
  const auto [margin_db, error_db, standing] = GENERATE(table<double, double, Standing>({
      {-0.1, 5, Standing::Beyond},
      {0, 1, Standing::Proven},
      {0, 2, Standing::Thin},
      {1, 2, Standing::Proven},
  }));
  CHECK(by_measure(margin_db, error_db).standing == standing);
}

TEST_CASE("the margins foretell as many changes as are counted") {
  std::mt19937 random;
  std::normal_distribution<double> normal;
  const double size = GENERATE(0.03, 0.1, 0.3);
  double counted = 0;
  double foretold = 0;
  for (int trial = 0; trial < 40000; ++trial) {
    const double lead = std::abs(normal(random));
    const double noise = size * normal(random);
    counted += lead + noise < 0 ? 1 : 0;
    foretold += chance_of_change(lead, noise);
  }
  CHECK_THAT(foretold, WithinRel(counted, 0.15));
}

TEST_CASE("a tally's parts merge to the whole") {
  Tally first;
  Tally second;
  first.at(1, 2).add(1, 4);
  second.at(1, 2).add(3, 4);
  second.at(1, 5).add(1, 1);
  std::vector<double> doubles;
  second.write_to(doubles);
  std::span<const double> rest = doubles;
  first.merge(rest);
  CHECK(rest.empty());
  CHECK(first.list(1).size() == 6);
  CHECK(first(1, 2).value() == 0.5);
  CHECK_THAT(first(1, 2).error(), WithinAbs(std::sqrt(2) / 8, 1e-12));
}

TEST_CASE("only enough real and varied samples earn a pass, and any can fail a result") {
  const auto [db, samples, grounds, status, hint] =
      GENERATE(table<double, int, Grounds, Status, std::string>({
          {30, 100, {Basis::HeldOut}, Status::Pass, "set aside for testing. Passes"},
          {30, 15, {Basis::HeldOut}, Status::Unproven, "at least 16"},
          {30, 100, {Basis::Calibration}, Status::Unproven, "fitted to them"},
          {30, 100, {Basis::Random}, Status::Unproven, "only real ones"},
          {30, 100, {Basis::Given, {.is_one_scene = true}}, Status::Unproven, "one scene"},
          {30, 100, {Basis::Given, {.is_at_chance = true}}, Status::Unproven, "chance"},
          {10, 8, {Basis::Synthetic}, Status::Unproven, "rules out a collapse"},
          {7, 8, {Basis::Synthetic}, Status::Fail, "Collapses"},
          {17, 4, {Basis::Calibration}, Status::Fail, "(under 18)"},
      }));
  const Verdict verdict = judge(values_at(db, samples), grounds, {});
  CAPTURE(verdict.summary);
  CHECK(verdict.status == status);
  CHECK(verdict.summary.starts_with(verdict.headline));
  CHECK(verdict.summary.contains(hint));
}

TEST_CASE("a promised SNR holds beside the usual limit, and a threshold in its place") {
  const Grounds given{Basis::Given};
  CHECK(judge(values_at(27.9), given, {.promised_snr_db = 32}).fails());
  CHECK(judge(values_at(15), given, {.promised_snr_db = 10}).fails());
  CHECK(judge(values_at(15), given, {.min_snr_db = 10}).status == Status::Pass);
}

TEST_CASE("nothing measured is no margin, and a part that no sample reached is named") {
  const Verdict empty = judge({.samples = 100}, {Basis::Given}, {});
  CHECK(empty.status == Status::Unproven);
  CHECK(!empty.margin_db);

  Validation validation = values_at(40);
  validation.unjudged_parts = {"the signature 'score'"};
  const Verdict partly = judge(validation, {Basis::Given}, {});
  CHECK(partly.status == Status::Unproven);
  CHECK(partly.summary.contains("the signature 'score'"));
}

TEST_CASE("a whole has the worst verdict of its parts") {
  const Verdict pass = judge(values_at(40), {Basis::Given}, {});
  const Verdict fail = judge(values_at(4), {Basis::Given}, {});
  std::vector<PartVerdict> parts{{"", pass}, {"side", unproven("It is too large.")}};
  CHECK(combine(parts).first.status == Status::Unproven);
  CHECK(combine(parts).first.summary.starts_with("side: "));
  parts.push_back({"last", fail});
  CHECK(combine(parts).first.fails());
  CHECK(combine(parts).second == 2);
}

TEST_CASE(
    "a failure is refused, unless it is allowed or only synthetic inputs speak against a named "
    "recipe") {
  const auto [basis, leniency, warning] = GENERATE(table<Basis, Leniency, std::string>({
      {Basis::HeldOut, {false, true}, ""},
      {Basis::Synthetic, {false, false}, ""},
      {Basis::Synthetic, {false, true}, "synthetic-collapse"},
      {Basis::HeldOut, {true, false}, "useless-output"},
  }));
  Verdict verdict = judge(values_at(0), {basis}, {});
  std::vector<Warning> warnings;
  CHECK(refuse_or_warn(verdict, "", leniency, warnings).has_value() == warning.empty());
  CHECK((warnings.empty() ? "" : warnings.front().code) == warning);
}

}  // namespace
}  // namespace bitpress
