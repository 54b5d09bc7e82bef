#include "core/propose/compress/compress.h"

#include <algorithm>
#include <cmath>

#include "core/base/tasks.h"
#include "core/fit/patches.h"
#include "core/fit/whole_runs.h"
#include "core/format/model/decode.h"
#include "core/format/model/edit.h"
#include "core/propose/compress/candidates.h"
#include "core/propose/compress/judge.h"
#include "core/propose/compress/tabulate.h"
#include "core/propose/compress/typical_inputs.h"
#include "core/rules/target/ethos_ops.h"
#include "core/run/runtime/memory_plan.h"

namespace bitpress {
namespace {

// What describing one compressed tensor adds to a file, roughly: tensors, buffers and an op.
constexpr uint64_t kDecodeOverheadBytes = 256;
constexpr uint64_t kMetadataOverheadBytes = 64;

/// Clustering one value takes about as long as this many multiplications in a Gram matrix.
constexpr double kClusteringCost = 2000;

struct Job {
  const Constant* candidate = nullptr;
  int index_bits = 0;
  std::optional<Lut> exact;
};

/// The tables, and the SNR of their values unless all are kept.
using Tabulated = std::pair<Lut, std::optional<double>>;

void check_width(int index_bits) {
  if (index_bits < 1 || index_bits > kMaxIndexBits) {
    fail(ErrorKind::BadArgument, "An index has 1 to ", kMaxIndexBits, " bits, not ", index_bits);
  }
}

class Compressor {
 public:
  Compressor(const Model& model, const CompressOptions& options, Compression& result)
      : model_(model),
        options_(options),
        result_(result),
        candidates_(find_candidates(model, options.form)) {}

  LutsByTensor run(std::span<const Sample> samples, const Progress& progress) {
    if (options_.index_bits) {
      for (const Constant& candidate : candidates_) choose_automatically(candidate);
    }
    for (const TensorRequest& request : options_.spec) choose_as_asked(request);

    const std::vector<std::vector<size_t>> shares = deal_jobs(!samples.empty());
    std::vector<Tabulated> tabulated(jobs_.size());
    run_tasks(
        shares.size(),
        [&](size_t share) {
          // The shares are about equal, so the first one's progress stands for all.
          return tabulate(shares[share], samples, share == 0 ? progress : ignore_progress);
        },
        [&](size_t share, std::vector<Tabulated> done) {
          for (size_t at = 0; at < done.size(); ++at)
            tabulated[shares[share][at]] = std::move(done[at]);
        },
        {.thread_bytes = samples.empty() ? 0 : WholeRuns::kPassBytes + run_bytes(model_)});

    LutsByTensor luts;
    for (size_t number = 0; number < jobs_.size(); ++number) {
      const TensorRef ref = jobs_[number].candidate->tensor;
      const Lut& lut = luts[ref] = std::move(tabulated[number].first);
      result_.tensors.push_back({.tensor = ref,
                                 .name = model_[ref].name,
                                 .index_bits = lut.index_bits,
                                 .tables = lut.layout().tables(),
                                 .original_bytes = plain_bytes(ref),
                                 .bytes = lut.indices.size() + lut.tables.size(),
                                 .snr_db = tabulated[number].second});
    }
    return luts;
  }

 private:
  /// Vela has one palette for a whole tensor, so its channels must share their values.
  std::optional<int> table_axis(TensorRef ref) const {
    return is_ethos(options_.runtime) ? std::nullopt : runtime_table_axis(model_[ref]);
  }

  uint64_t plain_bytes(TensorRef ref) const {
    return storage_bytes(model_[ref].type, element_count(model_[ref].shape));
  }

  uint64_t expected_bytes(const Job& job) const {
    const Tensor& tensor = model_[job.candidate->tensor];
    const uint64_t overhead = options_.form == LutForm::Metadata
                                  ? kMetadataOverheadBytes
                                  : kDecodeOverheadBytes * job.candidate->uses.size();
    if (job.exact) return overhead + job.exact->indices.size() + job.exact->tables.size();
    const TableLayout layout(tensor.shape, table_axis(job.candidate->tensor));
    return overhead + uint64_t{layout.elements()} * job.index_bits / 8 +
           storage_bytes(tensor.type, static_cast<int64_t>(layout.tables()) << job.index_bits);
  }

  std::optional<std::string> why_not_lossy(const Job& job) const {
    if (job.exact) return std::nullopt;
    if (options_.lossless_only) {
      return concat("it has more than ", 1 << job.index_bits, " distinct values in a table");
    }
    const Tensor& tensor = model_[job.candidate->tensor];
    if (!tensor.quantization.is_quantized() && tensor.type != TensorType::Float32) {
      return "it holds indices or sizes, and too many distinct ones to keep them all";
    }
    const auto is_finite = [](float value) { return std::isfinite(value); };
    if (!std::ranges::all_of(real_values(model_, job.candidate->tensor), is_finite)) {
      return "it has too many distinct values, and some are not finite";
    }
    return std::nullopt;
  }

  /// Constants other than weights are taken only when that is exact, and pass without mention.
  void choose_automatically(const Constant& candidate) {
    const TensorRef ref = candidate.tensor;
    std::optional<std::string> reason = candidate.obstacle;
    if (!reason) {
      Job job{&candidate, *options_.index_bits,
              exact_lut(model_, model_[ref], table_axis(ref), *options_.index_bits)};
      if (!job.exact && !candidate.is_weight) return;
      // Vela finds for itself that a tensor has few values.
      if (job.exact && is_ethos(options_.runtime)) return;
      reason = why_not_lossy(job);
      if (!reason && expected_bytes(job) >= plain_bytes(ref))
        reason = "its tables would make it larger";
      if (!reason) jobs_.push_back(std::move(job));
    }
    if (reason && candidate.is_weight) result_.skipped.push_back({ref, model_[ref].name, *reason});
  }

  const Constant& requested_candidate(TensorRef ref) const {
    if (!model_.subgraphs.contains(ref.subgraph) ||
        !model_.subgraphs[ref.subgraph].tensors.contains(ref.tensor)) {
      fail(ErrorKind::BadArgument, "The spec names tensor ", ref.tensor, " of subgraph ",
           ref.subgraph, ", which the model does not have");
    }
    const auto candidate = std::ranges::lower_bound(candidates_, ref, {}, &Constant::tensor);
    if (candidate == candidates_.end() || candidate->tensor != ref)
      refuse(ref, "it is not a constant that an op reads");
    if (candidate->obstacle) refuse(ref, *candidate->obstacle);
    if (std::ranges::contains(jobs_, &*candidate, &Job::candidate))
      refuse(ref, "the spec lists it twice");
    return *candidate;
  }

  [[noreturn]] void refuse(TensorRef ref, const std::string& reason) const {
    fail(ErrorKind::BadArgument, "Cannot compress ", describe(model_, ref), ": ", reason);
  }

  void choose_as_asked(const TensorRequest& request) {
    check_width(request.index_bits);
    const TensorRef ref = request.tensor;
    const Constant& candidate = requested_candidate(ref);
    Job job{&candidate, request.index_bits,
            exact_lut(model_, model_[ref], table_axis(ref), request.index_bits)};
    if (const auto reason = why_not_lossy(job)) refuse(ref, *reason);
    const int axis = table_axis(ref).value_or(-1);
    if (!is_ethos(options_.runtime) && request.table_axis.value_or(axis) != axis) {
      result_.warnings.push_back(
          {"table-axis",
           concat("TFLite Micro reads one table for each scale, so ", describe(model_, ref),
                  axis < 0 ? " has a single table" : concat(" has tables along axis ", axis),
                  " although the spec asks otherwise.")});
    }
    if (expected_bytes(job) >= plain_bytes(ref)) {
      result_.warnings.push_back(
          {"tensor-grows", concat("Its tables make ", describe(model_, ref), " larger.")});
    }
    jobs_.push_back(std::move(job));
  }

  /// The op to whose inputs a lossy job is fitted.
  std::optional<Layer> fitted_layer(const Job& job) const {
    if (job.exact || !job.candidate->is_weight || job.candidate->uses.size() != 1)
      return std::nullopt;
    const OpRef op{job.candidate->tensor.subgraph, job.candidate->uses[0].op};
    if (model_[op].code != OpCode::Conv2D && model_[op].code != OpCode::FullyConnected)
      return std::nullopt;
    const std::optional<Layer> layer = matrix_at(model_, op);
    return layer && layer->groups == 1 && layer->columns() <= kMostGramColumns ? layer
                                                                               : std::nullopt;
  }

  Moments inputs_of(const Job& job, WholeRuns& runs) const {
    const std::optional<Layer> layer = fitted_layer(job);
    if (!layer) return {};
    Moments measured = runs.take(layer->op);
    if (measured.rows == 0) return typical_inputs(model_, *layer);
    return measured;
  }

  double cost_of(const Job& job, bool has_samples) const {
    if (job.exact) return 0;
    const std::optional<Layer> layer = has_samples ? fitted_layer(job) : std::nullopt;
    const double gram =
        layer ? static_cast<double>(wanted_patches(*layer)) * std::pow(layer->columns(), 2) / 2 : 0;
    const int64_t values = element_count(model_[job.candidate->tensor].shape);
    return gram + kClusteringCost * static_cast<double>(values);
  }

  /// The jobs' numbers for each task. The costliest go first, each to the task with the least.
  std::vector<std::vector<size_t>> deal_jobs(bool has_samples) const {
    std::vector<std::pair<double, size_t>> costs;
    costs.reserve(jobs_.size());
    for (const Job& job : jobs_) costs.emplace_back(cost_of(job, has_samples), costs.size());
    std::ranges::sort(costs, std::greater());
    std::vector<std::vector<size_t>> shares(std::min(thread_count(), jobs_.size()));
    std::vector<double> loads(shares.size());
    for (const auto& [cost, number] : costs) {
      const auto least = std::ranges::min_element(loads);
      *least += cost;
      shares[least - loads.begin()].push_back(number);
    }
    for (std::vector<size_t>& share : shares) std::ranges::sort(share);
    return shares;
  }

  /// Runs all the samples for these jobs' layers alone, so that no task waits for another.
  std::vector<Tabulated> tabulate(std::span<const size_t> numbers, std::span<const Sample> samples,
                                  const Progress& progress) const {
    std::vector<Layer> layers;
    for (const size_t number : numbers) {
      if (const auto layer = fitted_layer(jobs_[number])) layers.push_back(*layer);
    }
    WholeRuns runs(model_, std::move(layers), samples, progress);
    std::vector<Tabulated> done;
    for (const size_t number : numbers) {
      progress("compress", static_cast<double>(done.size()), static_cast<double>(numbers.size()));
      const Job& job = jobs_[number];
      const TensorRef ref = job.candidate->tensor;
      const Lut lut = job.exact ? *job.exact
                                : clustered_lut(model_, model_[ref], table_axis(ref),
                                                job.index_bits, inputs_of(job, runs));
      done.emplace_back(lut, job.exact ? std::nullopt : lut_snr_db(model_, ref, lut));
    }
    return done;
  }

  const Model& model_;
  const CompressOptions& options_;
  Compression& result_;
  std::vector<Constant> candidates_;
  std::vector<Job> jobs_;
};

}  // namespace

bool Compression::is_lossless() const {
  return std::ranges::none_of(tensors,
                              [](const auto& tensor) { return tensor.snr_db.has_value(); });
}

Compression compress(const Model& model, const CompressOptions& options,
                     const CompressSamples& samples, const Progress& progress) {
  if (is_compressed(model)) {
    fail(ErrorKind::Unchanged,
         "The model is already compressed; decompress it first to choose other settings");
  }
  if (is_compiled_for_ethos(model)) {
    fail(ErrorKind::Unsupported,
         "Vela has compiled this model, and compressed its weights. To make them smaller, compress "
         "the model for an Ethos-U target first, and then run Vela.");
  }
  const bool is_for_vela = is_ethos(options.runtime);
  if (is_for_vela && options.lossless_only) {
    fail(ErrorKind::BadArgument,
         "Vela compresses weights without loss by itself, so only clustering makes them smaller "
         "for an Ethos-U.");
  }
  Compression result{.model = model, .form = options.form};
  const LutsByTensor luts = Compressor(model, options, result).run(samples.fitting, progress);
  if (luts.empty()) {
    const std::string example = result.skipped.empty()
                                    ? ""
                                    : concat("; ", describe(model, result.skipped[0].tensor),
                                             " is left because ", result.skipped[0].reason);
    fail(ErrorKind::Unchanged, "No tensor of this model gains from compression", example);
  }
  if (is_for_vela) {
    for (const auto& [ref, lut] : luts)
      result.model[ref].buffer = result.model.buffers.add(decode(lut));
    empty_unused_buffers(result.model);
  } else {
    if (options.form == LutForm::DecodeOp)
      result.warnings.append_range(drop_stale_metadata(result.model));
    store_compressed(result.model, luts, options.form);
  }
  result.model.has_offset_buffers = false;
  result.footprint = footprint_on(result.model, options.runtime);
  if (options.index_bits &&
      shipped_size(result.model, options.runtime) >= shipped_size(model, options.runtime)) {
    fail(ErrorKind::Unchanged, "Compression would not make this model smaller");
  }
  judge_compression(model, options, samples, progress, result);
  return result;
}

}  // namespace bitpress
