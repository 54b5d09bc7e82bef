#include "core/pipeline/gates.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/format/model/check.h"
#include "core/graph/verify/verify.h"
#include "core/rules/target/check.h"

namespace bitpress {
namespace {

constexpr size_t kListedProblems = 5;

std::string list_text(const std::vector<std::string>& lines) {
  std::string text;
  for (size_t line = 0; line < std::min(lines.size(), kListedProblems); ++line)
    text += concat("\n  ", lines[line]);
  if (lines.size() > kListedProblems)
    text += concat("\n  and ", lines.size() - kListedProblems, " more");
  return text;
}

bool is_quantized(const LayerReport& layer) {
  return layer.precision != OpPrecision::Float32 && layer.precision != OpPrecision::Other;
}

/// That an op has no weights is true of most, so any other reason says more.
std::string commonest_reason(const std::vector<LayerReport>& layers) {
  std::map<std::string_view, int> counts;
  bool has_float_op = false;
  for (const LayerReport& layer : layers) {
    if (layer.precision != OpPrecision::Float32) continue;
    has_float_op = true;
    if (layer.reason.cause != FloatCause::NoWeights) ++counts[layer.reason.text];
  }
  if (!has_float_op) return "It has no float32 op";
  if (counts.empty())
    return "Its ops have no weights that are constant, and the recipe quantizes weights alone";
  const auto commonest =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return concat("The commonest reason: ", commonest->first);
}

/// The same ops on operands of the same types, in any order: folding and quantizing again moves
/// DEQUANTIZE ops.
bool have_same_forms(const Subgraph& a, const Subgraph& b) {
  const auto forms = [](const Subgraph& subgraph) {
    std::multiset<std::vector<int64_t>> found;
    for (const Operator& op : subgraph.operators) {
      std::vector<int64_t> form{static_cast<int64_t>(op.code)};
      for (const TensorIndex input : op.inputs) {
        if (input == kNoTensor) continue;
        const Tensor& tensor = subgraph.tensors[input];
        const Quantization& quantization = tensor.quantization;
        form.insert(
            form.end(),
            {static_cast<int64_t>(tensor.type), static_cast<int64_t>(quantization.scales.size()),
             quantization.blocks ? quantization.blocks->block_size : 0, tensor.sparsity ? 1 : 0});
      }
      found.insert(std::move(form));
    }
    return found;
  };
  return a.operators.size() == b.operators.size() && forms(a) == forms(b);
}

}  // namespace

void refuse_if_unchanged(const Model& original, const Normalized& normalized, const Recipe& recipe,
                         const Built& built) {
  const bool asks_for_float = std::ranges::all_of(
      recipe.rules, [](const Rule& rule) { return rule.setting.mode() == Mode::Float; });
  if (asks_for_float) {
    if (normalized.changed() || built.conversions > 0) return;
    fail(ErrorKind::Unchanged,
         "The recipe quantizes nothing and the model is plain float32 already, so nothing would "
         "change.");
  }
  if (std::ranges::none_of(built.layers, is_quantized)) {
    std::string hints;
    for (const Warning& warning : built.warnings) {
      if (warning.code == "rule-matches-nothing") hints += concat(" ", warning.message);
    }
    fail(ErrorKind::Unchanged, "The recipe would quantize no op of this model. ",
         commonest_reason(built.layers), ".", hints);
  }
  if (std::ranges::equal(original.subgraphs, built.model.subgraphs, have_same_forms)) {
    fail(ErrorKind::Unchanged,
         "The model is stored in the recipe's types already, so nothing would be gained.");
  }
}

void require_sound(const Model& source, const Built& built, Report& report) {
  check_model(built.model);
  const std::vector<Fault> faults = find_faults(built.model);
  if (faults.empty()) return;
  std::set<std::pair<std::string, std::string>> inherited;
  for (Fault& fault : find_faults(source))
    inherited.emplace(std::move(fault.name), std::move(fault.problem));

  std::vector<std::string> ours;
  std::vector<std::string> unchecked;
  for (const Fault& fault : faults) {
    if (inherited.contains({fault.name, fault.problem})) continue;
    (fault.is_missing_kernel && built.has_unchecked_ops ? unchecked : ours)
        .push_back(concat(fault.subject, ": ", fault.problem));
  }
  if (!ours.empty()) {
    fail(ErrorKind::Internal,
         "The quantized model failed verification, so it was not written:", list_text(ours));
  }
  if (!unchecked.empty()) {
    report.warnings.push_back(
        {"unchecked-op",
         concat("skip_checks let through forms that LiteRT's own kernels may refuse or misread:",
                list_text(unchecked))});
  }
}

void require_target(const Model& result, const Target& target, Report& report) {
  const bool is_demanding = target.runtime != Runtime::LiteRt || target.integer_only ||
                            !target.oldest_runtime_version.empty();
  std::vector<std::string> fatal;
  std::vector<std::string> doubtful;
  for (const TargetProblem& problem : check_target(result, target)) {
    // An application can register its own ops with LiteRT.
    const bool is_custom = problem.op && result[*problem.op].code == OpCode::Custom &&
                           target.runtime == Runtime::LiteRt && !target.integer_only;
    (is_demanding && !is_custom ? fatal : doubtful)
        .push_back(
            concat(problem.subject, ": ", problem.obstacle.reason, " ", problem.obstacle.remedy));
  }
  if (!fatal.empty()) {
    fail(ErrorKind::Unsupported, "The result would not run on the target, ",
         name_of(target.runtime), ":", list_text(fatal));
  }
  if (!doubtful.empty()) {
    report.warnings.push_back(
        {"target",
         concat("The result needs more than LiteRT's builtin kernels:", list_text(doubtful))});
  }
}

}  // namespace bitpress
