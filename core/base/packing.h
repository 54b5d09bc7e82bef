#pragma once

// Plain data as bytes, between workers of the same build.

#include <cstring>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/base/data.h"
#include "core/base/error.h"

namespace bitpress {

struct Packer {
  std::vector<uint8_t> bytes;

  void copy(const void* from, size_t size) {
    bytes.append_range(ByteView(static_cast<const uint8_t*>(from), size));
  }
};

struct Unpacker {
  ByteView bytes;

  void copy(void* into, size_t size) {
    if (size > bytes.size()) fail(ErrorKind::Internal, "A worker's message ends early");
    if (size > 0) std::memcpy(into, bytes.data(), size);
    bytes = bytes.subspan(size);
  }
};

inline void transfer(Packer& packer, Data& data) {
  const auto memory = data.load();
  const size_t size = memory->size();
  packer.copy(&size, sizeof size);
  packer.copy(memory->data(), size);
}

inline void transfer(Unpacker& unpacker, Data& data) {
  size_t size = 0;
  unpacker.copy(&size, sizeof size);
  Memory memory(size);
  unpacker.copy(memory.data(), size);
  data = size > 0 ? Data(std::move(memory)) : Data();
}

/// Packs `value` or unpacks into it. It may be made of trivially copyable types, optionals, tuples,
/// vectors, strings, Data, and structs for which `fields_of` gives a tuple of references.
template <class Archive, class T>
void transfer(Archive& archive, T& value) {
  if constexpr (requires { fields_of(value); }) {
    std::apply([&](auto&... fields) { (transfer(archive, fields), ...); }, fields_of(value));
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](auto&... fields) { (transfer(archive, fields), ...); }, value);
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    archive.copy(&value, sizeof(T));
  } else if constexpr (requires { value.has_value(); }) {
    bool is_present = value.has_value();
    transfer(archive, is_present);
    if (is_present) transfer(archive, value ? *value : value.emplace());
  } else {
    size_t size = value.size();
    transfer(archive, size);
    value.resize(size);
    if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
      archive.copy(value.data(), size * sizeof(typename T::value_type));
    } else {
      for (auto& element : value) transfer(archive, element);
    }
  }
}

}  // namespace bitpress
