// A vector of plain values that keeps its first few inline, so that shapes cost no allocation.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <type_traits>

namespace argand::detail {

template <class T, size_t Inline> class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  SmallVector() {}  // With `= default`, value initialisation would zero the buffer.
  SmallVector(size_t count, T value) { resize(count, value); }
  SmallVector(std::initializer_list<T> values) : SmallVector(values.begin(), values.end()) {}
  template <std::input_iterator Iterator> SmallVector(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(*first);
  }
  SmallVector(const SmallVector& other) { *this = other; }
  SmallVector& operator=(const SmallVector& other) {
    if (this == &other) return *this;
    reserve(other.size_);
    std::memcpy(static_cast<void*>(data_), other.data_,
                other.size_ <= Inline ? sizeof inline_ : other.size_ * sizeof(T));
    size_ = other.size_;
    return *this;
  }
  ~SmallVector() {
    if (capacity_ > Inline) ::operator delete(data_);
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void push_back(T value) {
    reserve(size_ + 1);
    data_[size_++] = value;
  }
  void pop_back() { --size_; }
  void resize(size_t count, T value = T()) {
    reserve(count);
    for (size_t i = size_; i < count; ++i) data_[i] = value;
    size_ = count;
  }
  void insert(const T* position, T value) {
    const auto index = position - data_;
    push_back(value);
    std::rotate(begin() + index, end() - 1, end());
  }
  void erase(T* position) {
    std::copy(position + 1, end(), position);
    --size_;
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    if (a.size_ != b.size_) return false;
    for (size_t i = 0; i < a.size_; ++i) {
      if (!(a[i] == b[i])) return false;
    }
    return true;
  }

 private:
  void reserve(size_t count) {
    if (count > capacity_) [[unlikely]]
      grow(std::max(count, 2 * capacity_));
  }
  __attribute__((noinline)) void grow(size_t capacity) {
    void* block = ::operator new(capacity * sizeof(T));
    std::memcpy(block, data_, size_ * sizeof(T));
    if (capacity_ > Inline) ::operator delete(data_);
    data_ = static_cast<T*>(block);
    capacity_ = capacity;
  }

  alignas(T) std::byte inline_[Inline * sizeof(T)];
  T* data_ = reinterpret_cast<T*>(inline_);
  size_t size_ = 0;
  size_t capacity_ = Inline;
};

}  // namespace argand::detail
