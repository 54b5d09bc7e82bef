#include "core/propose/search/prices.h"

#include <algorithm>
#include <set>

#include "core/base/tasks.h"
#include "core/format/model/edit.h"
#include "core/graph/firmware/footprint.h"
#include "core/propose/search/op_settings.h"
#include "core/propose/search/rounding_error.h"
#include "core/rules/ops/op_rows.h"

namespace bitpress {
namespace {

/// A unit that gives exactly the float results on the probes' samples is still not free.
constexpr double kLeastError = 1e-12;

/// Wider arithmetic is taken to remove at least a tenth of a unit's error, whatever a probe shows.
constexpr double kMostWideShare = 0.9;

std::vector<Form> forms_for(const PrecisionSpace& space, const MixRequest& request,
                            bool needs_int4) {
  using enum Storage;
  const std::optional<Widening>& widening = request.options.widening;
  std::vector<Arithmetic> arithmetics{Arithmetic::Given};
  // Beside int4 weights, the rounding of a dynamic layer's input is too small to pay for a probe.
  if (space.has_static_ops() || !needs_int4) arithmetics.push_back(Arithmetic::Wide);
  if (space.has_static_ops() && !requires_integers(request.target) &&
      !(widening && widening->saving == Saving::IntegerWork)) {
    arithmetics.push_back(Arithmetic::Dynamic);
  }
  std::vector<Form> forms;
  for (const Storage storage :
       widening ? std::vector{Given, Int8}
                : std::vector{Int8, Int4, Int4Blocks32, Int4Blocks64, Int4Blocks128}) {
    for (const Arithmetic arithmetic : arithmetics) forms.push_back({storage, arithmetic});
  }
  // LiteRT-LM's GPU back end reads only integer tables.
  if (!request.target.is_litert_lm) forms.insert(forms.end(), {kExact, {Float16}});
  return forms;
}

/// What a model in one form shows of each unit.
struct UniformPrices {
  std::vector<FormPrice> units;
  std::vector<size_t> float_ops;
};

class Pricer {
 public:
  Pricer(const PrecisionSpace& space, const Candidate& start, const MixRequest& request)
      : space_(space), start_(start), request_(request), target_(request.target) {
    // A form that leaves ops in float is found by counting them, and not by a refusal.
    target_.integer_only = false;
  }

  UniformPrices price(Form form) const {
    // Tuning adds ops only among static ones.
    const bool is_static = form.storage < Storage::Float16 &&
                           (form.arithmetic == Arithmetic::Given || requires_integers(target_) ||
                            request_.target.integer_only);
    const Candidate& graph = is_static ? start_ : request_.start;
    const Plan plan = plan_of(graph, space_.uniform(form));
    const Rewritten rewritten = rewrite(graph.model, plan);
    const OpTimes times = op_times(rewritten.model, request_.target, timed_platform(request_));
    const std::set<OpRef> slow = FastPath(graph.model, request_.target).left_in(rewritten);
    const std::map<OpRef, PrecisionSpace::Place> places = space_.places_in(graph.model);

    UniformPrices prices{std::vector(space_.unit_count(), FormPrice{form}),
                         std::vector<size_t>(space_.unit_count())};
    std::set<BufferIndex> counted;
    for (const SubgraphIndex subgraph : graph.model.subgraphs.indices()) {
      // An op that the rewrite added counts for the one that follows it.
      int32_t next = 0;
      for (const OpIndex index : graph.model.subgraphs[subgraph].operators.indices()) {
        const OpRef op{subgraph, index};
        const auto last = static_cast<int32_t>(rewritten.op_positions[subgraph][index]);
        const int32_t first = std::exchange(next, std::max(next, last + 1));
        if (!places.contains(op)) continue;
        const size_t unit = places.at(op).unit;
        FormPrice& price = prices.units[unit];
        for (int32_t own = first; own <= last; ++own) {
          price.time += times[subgraph][OpIndex{own}];
          price.bytes += (own < last ? kAddedOpBytes : 0) +
                         constant_bytes(rewritten.model, {subgraph, OpIndex{own}}, counted);
        }
        price.is_slow |= slow.contains(op);
        const OpPlan& planned = plan[op];
        if (planned.is_static()) {
          const uint8_t bits = planned.precision == OpPrecision::Int16 ? 16 : 8;
          price.activation_bits = std::max(price.activation_bits, bits);
        } else if (planned.precision != OpPrecision::Other) {
          ++prices.float_ops[unit];
        }
      }
    }
    return prices;
  }

  /// With the other units in int8.
  bool fits_arena(size_t unit, Form form) const {
    if (!target_.max_arena_bytes) return true;
    Assignment assignment = space_.uniform({});
    assignment[unit] = form;
    Model model = rewrite(request_.start.model, plan_of(request_.start, assignment)).model;
    compact(model);
    return !arena_obstacle(model, target_);
  }

 private:
  Plan plan_of(const Candidate& graph, const Assignment& assignment) const {
    return make_plan({.model = graph.model,
                      .settings = space_.settings_in(graph, assignment),
                      .statistics = graph.statistics,
                      .target = target_,
                      .sizes_only = true});
  }

  static double constant_bytes(const Model& model, OpRef op, std::set<BufferIndex>& counted) {
    double bytes = 0;
    for (const TensorIndex input : model[op].inputs) {
      if (input == kNoTensor) continue;
      const Tensor& tensor = model[TensorRef{op.subgraph, input}];
      if (!model.is_constant(tensor)) continue;
      const Quantization& quantization = tensor.quantization;
      if (quantization.is_quantized())
        bytes += kParameterBytes + kChannelBytes * static_cast<double>(quantization.scales.size());
      if (!counted.insert(tensor.buffer).second) continue;
      bytes += static_cast<double>(model.data_of(tensor).size());
      if (!quantization.blocks) continue;
      const Tensor& scales = model[TensorRef{op.subgraph, quantization.blocks->scales}];
      bytes += static_cast<double>(model.data_of(scales).size());
    }
    return bytes;
  }

  const PrecisionSpace& space_;
  const Candidate& start_;
  const MixRequest& request_;
  Target target_;
};

int64_t input_values(const Model& model, OpRef op) {
  const OpRow* row = op_row(model[op].code);
  const TensorIndex input = model[op].input(row != nullptr ? row->data_input : 0);
  return input == kNoTensor ? 0 : element_count(model[TensorRef{op.subgraph, input}].shape);
}

/// The forms in which a unit is probed: one for each arithmetic, with the widest last.
std::vector<Form> probed_forms(const PrecisionSpace& space, size_t unit, const UnitPrices& prices) {
  const auto has = [&](Arithmetic arithmetic) {
    return std::ranges::any_of(prices.forms, [&](const FormPrice& price) {
      return price.form.storage < Storage::Float16 && price.form.arithmetic == arithmetic;
    });
  };
  const Storage first = prices.forms.front().form.storage;
  std::vector<Form> forms;
  for (const Arithmetic arithmetic : {Arithmetic::Given, Arithmetic::Dynamic, Arithmetic::Wide}) {
    if (has(arithmetic))
      forms.push_back({first < Storage::Float16 ? first : Storage::Int8, arithmetic});
  }
  if (forms.size() > 1 || forms.empty()) return forms.empty() ? std::vector<Form>{{}} : forms;
  // A lone probe is best spent on the coarse form, which it then measures rather than predicts.
  for (const Storage coarse : {Storage::Given, Storage::Int4Blocks32, Storage::Int4}) {
    const Form form{coarse, forms[0].arithmetic};
    const auto is_it = [&](const FormPrice& price) {
      return price.form.storage < Storage::Int8 && space.are_alike(unit, price.form, form);
    };
    if (std::ranges::any_of(prices.forms, is_it)) return {form};
  }
  return forms;
}

}  // namespace

Platform timed_platform(const MixRequest& request) {
  const std::optional<Widening>& widening = request.options.widening;
  return widening && widening->saving == Saving::IntegerWork ? Platform::Multiplier
                                                             : Platform::Native;
}

Prices price_forms(const PrecisionSpace& space, const Candidate& start, const MixRequest& request,
                   bool needs_int4) {
  const Pricer pricer(space, start, request);
  const std::vector<Form> forms = forms_for(space, request, needs_int4);
  Prices prices(space.unit_count());
  std::vector<size_t> float_ops;
  const auto add = [&](size_t number, const UniformPrices& uniform) {
    if (number == 0) float_ops = uniform.float_ops;
    for (size_t unit = 0; unit < prices.size(); ++unit) {
      const auto is_alike = [&](const FormPrice& known) {
        return space.are_alike(unit, known.form, forms[number]);
      };
      const bool is_allowed =
          number == 0 ||
          (std::ranges::none_of(prices[unit].forms, is_alike) &&
           !(request.target.avoids_float() && uniform.float_ops[unit] > float_ops[unit]) &&
           pricer.fits_arena(unit, forms[number]));
      if (is_allowed) prices[unit].forms.push_back(uniform.units[unit]);
    }
  };
  run_tasks(forms.size(), [&](size_t number) { return pricer.price(forms[number]); }, add);
  for (size_t unit = 0; unit < prices.size(); ++unit) {
    prices[unit].conversion_time =
        conversion_time(input_values(space.model(), space.ops_of(unit).front()), request.target,
                        timed_platform(request));
  }
  return prices;
}

void keep_fast_forms(Prices& prices) {
  for (UnitPrices& unit : prices) {
    if (std::ranges::all_of(unit.forms, &FormPrice::is_slow)) continue;
    std::erase_if(unit.forms, [](const FormPrice& price) { return price.is_slow; });
  }
}

void measure_errors(const PrecisionSpace& space, Evaluator& evaluator, const SearchOptions& options,
                    const ProgressRange& progress, Prices& prices) {
  std::vector<Probe> probes;
  std::vector<size_t> firsts;
  for (size_t unit = 0; unit < prices.size(); ++unit) {
    firsts.push_back(probes.size());
    for (const Form form : probed_forms(space, unit, prices[unit])) probes.push_back({unit, form});
  }
  firsts.push_back(probes.size());
  const std::vector<std::optional<double>> found = evaluator.probe(space, probes, progress);

  // A unit that was not measured is taken to be like the others.
  Share measured;
  for (const std::optional<double>& error : found) measured.add(error.value_or(0), error ? 1 : 0);
  const double usual = measured.whole > 0 ? measured.value() : 1;

  const bool clips = options.best && options.methods.has(Method::Clipping);
  for_each_task(prices.size(), [&](size_t unit) {
    const auto error_at = [&](size_t probe) { return found[probe].value_or(usual) + kLeastError; };
    const size_t widest = firsts[unit + 1] - 1;
    const double of_weights =
        widest == firsts[unit]
            ? error_at(widest)
            : std::min(error_at(widest), kMostWideShare * error_at(firsts[unit]));
    RoundingErrors rounding(space, unit);
    const double probed = rounding.of(probes[widest].form, false);
    for (FormPrice& price : prices[unit].forms) {
      const double own = rounding.of(price.form, clips && price.form.storage != Storage::Int8);
      const bool is_integer = price.form.storage < Storage::Float16;
      price.error = of_weights * (probed > 0 ? own / probed : is_integer ? 1 : 0);
      for (size_t probe = firsts[unit]; probe < widest && is_integer; ++probe) {
        if (probes[probe].form.arithmetic == price.form.arithmetic)
          price.error += std::max(error_at(probe) - of_weights, kLeastError);
      }
    }
  });
}

}  // namespace bitpress
