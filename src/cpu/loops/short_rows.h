// Rows too short to fill the lanes, turned so that each row has a lane and each column a vector.
#pragma once

#include "cpu/loops.h"
#include "cpu/simd/memory.h"

namespace argand::cpu::ARGAND_ISA {

// Up to `lanes` dense rows of up to `max_lanes` elements.
template <class T> class ShortRows {
 public:
  // Spare lanes repeat the last row.
  ARGAND_OUTLINE void read(const T* from, int64_t rows, int64_t length) {
    for (int64_t i = 0; i < lanes; ++i) {
      const T* row = from + (i < rows ? i : rows - 1) * length;
      for (int64_t j = 0; j < length; ++j) columns_[j][i] = row[j];
    }
  }
  ARGAND_OUTLINE void write(T* to, int64_t rows, int64_t length) const {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < length; ++j) to[i * length + j] = columns_[j][i];
    }
  }

  ARGAND_PRIMITIVE Lane<T> get(int64_t column) const { return load(columns_[column]); }
  ARGAND_PRIMITIVE void put(int64_t column, Lane<T> x) { store(columns_[column], x); }

 private:
  T columns_[max_lanes][lanes];
};

}  // namespace argand::cpu::ARGAND_ISA
