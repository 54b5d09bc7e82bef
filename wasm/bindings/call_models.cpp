#include <algorithm>
#include <utility>

#include "core/format/container/litertlm.h"
#include "core/format/model/reader.h"
#include "core/format/model/writer.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

constexpr size_t kCachedModels = 3;

struct CachedModel {
  int32_t key;
  std::shared_ptr<const Model> model;
};

}  // namespace

std::shared_ptr<const Model> Call::model(const char* name) const {
  static std::vector<CachedModel> cache;  // The most recently used comes last.
  const Data data = file(name);
  const emscripten::val key = request_["files"][name]["key"];
  if (key.isUndefined()) return std::make_shared<const Model>(read_model(data));

  const auto found = std::ranges::find(cache, key.as<int32_t>(), &CachedModel::key);
  if (found != cache.end()) {
    std::rotate(found, found + 1, cache.end());
  } else {
    if (cache.size() == kCachedModels) cache.erase(cache.begin());
    cache.push_back({key.as<int32_t>(), std::make_shared<const Model>(read_model(data))});
  }
  return cache.back().model;
}

std::shared_ptr<const Model> Call::main_model(const char* name) const {
  if (!is_container(file(name))) return model(name);
  const std::vector<Section> sections = read_sections(file(name));
  return std::make_shared<const Model>(read_section_model(sections, main_section(sections)));
}

Companions Call::companions(const char* name) const {
  if (is_container(file(name))) return read_companions(read_sections(file(name)));
  // A bundle's embedders come as files of their own, named after the decoder's.
  const auto bundled = [&](const char* role) -> std::optional<Model> {
    const std::string member = std::string(name) + "." + role;
    if (!has_file(member.c_str())) return std::nullopt;
    return read_model(file(member.c_str()));
  };
  return {.embedder = bundled("embedder"), .per_layer_embedder = bundled("perLayerEmbedder")};
}

void Call::reply_model(const Model& model) { reply_file(serialize(model)); }

}  // namespace bitpress::bindings
