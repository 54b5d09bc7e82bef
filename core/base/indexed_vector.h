#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace bitpress {

/// The indices from 0 up to a count, for range-based loops.
template <class Index>
class IndexRange {
 public:
  struct Iterator {
    int32_t position;
    Index operator*() const { return Index{position}; }
    void operator++() { ++position; }
    bool operator==(const Iterator&) const = default;
  };

  explicit IndexRange(size_t count) : count_(static_cast<int32_t>(count)) {}
  Iterator begin() const { return {0}; }
  Iterator end() const { return {count_}; }

 private:
  int32_t count_;
};

/// A vector that only its own kind of index (an enum class over int32_t) can subscript.
template <class Index, class Element>
class IndexedVector : public std::vector<Element> {
  using Base = std::vector<Element>;

 public:
  using Base::Base;

  typename Base::reference operator[](Index index) {
    return Base::operator[](static_cast<size_t>(index));
  }
  typename Base::const_reference operator[](Index index) const {
    return Base::operator[](static_cast<size_t>(index));
  }

  bool contains(Index index) const { return static_cast<size_t>(index) < this->size(); }

  /// The indices as of now: elements added during the loop are not visited.
  IndexRange<Index> indices() const { return IndexRange<Index>(this->size()); }

  Index add(Element element) {
    this->push_back(std::move(element));
    return Index{static_cast<int32_t>(this->size() - 1)};
  }
};

}  // namespace bitpress
