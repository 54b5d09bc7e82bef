#include "wasm/bindings/call.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/tasks.h"
#include "wasm/bindings/js_bytes.h"

namespace bitpress::bindings {
namespace {

using emscripten::val;

/// Up to this size an array is copied at once, which costs less than a task's asking for it later.
constexpr uint64_t kCopiedArrayBytes = uint64_t{1} << 14;

/// The least part of a reply file that one task computes.
constexpr size_t kReplyTaskBytes = size_t{1} << 16;

template <class Convert>
auto list_from(const val& list, Convert convert) {
  std::vector<decltype(convert(list))> items;
  const size_t count = list.isUndefined() ? 0 : list["length"].as<size_t>();
  items.reserve(count);
  for (size_t i = 0; i < count; ++i) items.push_back(convert(list[i]));
  return items;
}

Array array_from(const val& array) {
  const auto type_name = array["type"].as<std::string>();
  const auto type = tensor_type_named(type_name);
  if (!type) fail(ErrorKind::BadData, "An array has the unknown type ", in_quotes(type_name));
  const Shape shape =
      list_from(array["shape"], [](const val& extent) { return extent.as<int32_t>(); });
  const Data data = data_from_reader(array["reader"]);
  if (type_row(*type).bits != 0 && data.size() != storage_bytes(*type, element_count(shape))) {
    fail(ErrorKind::BadData, "An array of type ", type_name, " and shape ", shape_text(shape),
         " needs ", storage_bytes(*type, element_count(shape)), " bytes, but has ", data.size());
  }
  return {*type, shape,
          data.size() > kCopiedArrayBytes ? data : Data::copy_of(data.load()->as<uint8_t>())};
}

Sample sample_from(const val& sample) {
  const val label = sample["label"];
  return {.subgraph = SubgraphIndex{sample["subgraph"].as<int32_t>()},
          .inputs = list_from(sample["inputs"], array_from),
          .label = label.isNumber() ? std::optional(label.as<int32_t>()) : std::nullopt,
          .origin = sample["origin"].as<std::string>(),
          .index = sample["index"].isNumber() ? sample["index"].as<int32_t>() : 0};
}

struct KeptState {
  std::type_index type;
  std::shared_ptr<void> state;
};

std::vector<KeptState>& job_state() {
  static std::vector<KeptState> states;
  return states;
}

struct ReplyFile {
  Data data;
};

void read_reply_file(Call& call) {
  const Data piece =
      call.kept<ReplyFile>().data.slice(static_cast<uint64_t>(call.number("offset").value_or(0)),
                                        static_cast<uint64_t>(call.number("size").value_or(0)));
  Memory bytes(piece.size());
  for_each_range(bytes.size(), kReplyTaskBytes, [&](size_t first, size_t end) {
    piece.read(first, bytes.as<uint8_t>().subspan(first, end - first));
  });
  call.reply_bytes(bytes.as<uint8_t>());
}

void set_threads(Call& call) {
  use_threads({static_cast<size_t>(call.integer("count").value_or(1)),
               std::chrono::milliseconds(call.integer("delayMs").value_or(0)),
               static_cast<uint64_t>(call.number("heapBytes").value_or(budget::kHeapBytes))});
}

void end_job(Call& /*call*/) {
  use_threads({});
  while (!job_state().empty()) job_state().pop_back();
}

}  // namespace

Call::Call(val request) : request_(std::move(request)), answer_(val::object()) {
  answer_.set("arrays", val::array());
}

bool Call::has_file(const char* name) const { return !request_["files"][name].isUndefined(); }

Data Call::file(const char* name) const {
  if (!has_file(name))
    fail(ErrorKind::BadArgument, "The argument ", in_quotes(name), " is missing");
  Data data = data_from_reader(request_["files"][name]);
  if (data.size() > limits::kFileBytes) {
    fail(ErrorKind::Limit, "The file has ", data.size(), " bytes; the limit is ",
         limits::kFileBytes);
  }
  return data;
}

std::vector<Array> Call::arrays() const { return list_from(request_["arrays"], array_from); }

std::vector<Sample> Call::samples(const char* set) const {
  return list_from(request_["sampleSets"][set], sample_from);
}

Progress Call::progress() const {
  return [report = shared_handle(request_["progress"])](std::string_view stage, double done,
                                                        double total) {
    on_main_thread([&] { (*report)(std::string(stage), done, total); });
  };
}

void Call::reply_json_text(const std::string& text) { answer_.set("json", text); }

void Call::reply_array(TensorType type, const Shape& shape, ByteView bytes) {
  val array = val::object();
  array.set("type", std::string(name_of(type)));
  array.set("shape", val::array(shape));
  array.set("data", copy_to_js(bytes));
  answer_["arrays"].call<void>("push", array);
}

void Call::reply_array(const Array& array) {
  reply_array(array.type, array.shape, array.data.load()->as<uint8_t>());
}

void Call::reply_bytes(ByteView bytes) {
  reply_array(TensorType::Uint8, {static_cast<int32_t>(bytes.size())}, bytes);
}

void Call::reply_file(Data file) {
  answer_.set("fileSize", static_cast<double>(file.size()));
  keep(std::make_shared<ReplyFile>(std::move(file)));
}

void Call::keep_erased(std::type_index type, std::shared_ptr<void> state) {
  std::erase_if(job_state(), [&](const KeptState& kept) { return kept.type == type; });
  job_state().push_back({type, std::move(state)});
}

void* Call::kept_erased(std::type_index type) {
  const auto found = std::ranges::find(job_state(), type, &KeptState::type);
  if (found == job_state().end()) fail(ErrorKind::Internal, "A job's calls came out of order");
  return found->state.get();
}

bool Call::keeps_erased(std::type_index type) {
  return std::ranges::contains(job_state(), type, &KeptState::type);
}

EMSCRIPTEN_BINDINGS(job) {
  export_call<read_reply_file>("readReplyFile");
  export_call<set_threads>("useThreads");
  export_call<end_job>("endJob");
}

}  // namespace bitpress::bindings
