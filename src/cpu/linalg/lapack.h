// Calls into LAPACK, which is loaded when first needed: the OpenBLAS beside this library if there
// is one, and otherwise the system's.
#pragma once

#include <string>
#include <tuple>

#include "argand/dtype.h"

namespace argand::cpu {

// The library's file, or why there is none.
std::string describe_lapack();

class LapackRoutine {
 public:
  // The names lack the dtype's letter. Throws RuntimeError if there is no LAPACK.
  LapackRoutine(DType dtype, std::string_view real_name, std::string_view complex_name = {});

  // Takes sizes, letters and pointers, and returns `info`. Throws ValueError for a size past 32
  // bits.
  template <class... Arguments> int operator()(Arguments... arguments) const {
    const Room room(capped_);
    int info = 0;
    std::apply(
        [&](auto... held) {
          // Fortran takes the length of each letter last. Spare ones do no harm.
          using Function = void (*)(decltype(address_of(held))..., int*, size_t, size_t, size_t);
          reinterpret_cast<Function>(function_)(address_of(held)..., &info, 1, 1, 1);
        },
        std::tuple(narrowed(arguments)...));
    return checked(info);
  }

  // Throws ValueError past 32 bits.
  static int narrowed(int64_t size);

 private:
  // Lives for one call, and waits while 64 others do. Under a cap on memory, throws MemoryError if
  // LAPACK might find none.
  class Room {
   public:
    explicit Room(bool capped);
    ~Room();
    Room(const Room&) = delete;
    Room& operator=(const Room&) = delete;
  };

  static char narrowed(char letter) { return letter; }
  static void* narrowed(void* pointer) { return pointer; }
  static void* address_of(int& size) { return &size; }
  static void* address_of(char& letter) { return &letter; }
  static void* address_of(void* pointer) { return pointer; }
  int checked(int info) const;

  bool capped_;
  std::string name_;
  void* function_;
};

}  // namespace argand::cpu
