#include "core/format/model/options.h"

#include <utility>

namespace bitpress {
namespace {

template <class T>
T value_or(const OptionValue* value, const T& absent) {
  const T* found = std::get_if<T>(value);
  return found != nullptr ? *found : absent;
}

}  // namespace

const OptionValue* Options::find(std::string_view name) const {
  for (const Field& field : fields) {
    if (field.name == name) return &field.value;
  }
  return nullptr;
}

int64_t Options::integer(std::string_view name, int64_t absent) const {
  return value_or(find(name), absent);
}

float Options::real(std::string_view name, float absent) const {
  return value_or(find(name), absent);
}

std::string Options::text(std::string_view name) const {
  return value_or(find(name), std::string());
}

std::vector<int64_t> Options::integers(std::string_view name) const {
  return value_or(find(name), std::vector<int64_t>());
}

std::vector<float> Options::reals(std::string_view name) const {
  return value_or(find(name), std::vector<float>());
}

void Options::set(std::string_view name, OptionValue value) {
  for (Field& field : fields) {
    if (field.name == name) {
      field.value = std::move(value);
      return;
    }
  }
  fields.push_back({std::string(name), std::move(value)});
}

}  // namespace bitpress
