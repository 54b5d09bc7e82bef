#include "core/validate/wild_samples.h"

#include <algorithm>

#include "core/validate/output_sums.h"

namespace bitpress {

bool survives_clipping(const Model& model, Sample sample, const WildSample& wild,
                       std::span<const Sample> ordinary, const StateOptions& state,
                       const OutputKinds& kinds) {
  const RunOptions options{.links = state.links, .skip_unsupported = true};
  OutputSums sums(model, state.links, kinds);
  Runner runner(model, model, options);
  for (const Sample& one : ordinary) sums.add_reference(one, runner.run(one));

  sample.role = SampleRole::Wild;
  Sample clipped = sample;
  std::vector<float> values = clipped.inputs.at(wild.input).data.to_vector<float>();
  for (float& value : values) value = std::clamp(value, -wild.usual_peak, wild.usual_peak);
  clipped.inputs[wild.input].data = Data::copy_of(bytes_of(values));
  sums.add(sample, Runner(model, model, options).run(sample),
           Runner(model, model, options).run(clipped));
  return !judge(sums.result(), {Basis::Given}, {}).fails();
}

}  // namespace bitpress
