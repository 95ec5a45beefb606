// The processor's floating-point mode, which each thread has and any library may change.
#pragma once

#include <cstdint>

namespace argand::detail {

// For a scope, this thread keeps subnormals, rounds to nearest and traps nothing. Its own mode,
// such as another library's flush-to-zero, then comes back. Only reading the mode is cheap, so it
// is written only where it differs.
class StandardFloatMode {
 public:
  __attribute__((always_inline)) StandardFloatMode() : found_(read()) {
    if (differs()) write(standard);
  }
  __attribute__((always_inline)) ~StandardFloatMode() {
    if (differs()) write(found_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  // MXCSR. Its low six bits only record the exceptions so far.
  using Mode = uint32_t;
  static constexpr Mode standard = 0x1f80, controls = 0xffc0;
  __attribute__((always_inline)) static Mode read() { return __builtin_ia32_stmxcsr(); }
  __attribute__((always_inline)) static void write(Mode mode) {
    asm volatile("ldmxcsr %0" : : "m"(mode) : "memory");
  }
#elif defined(__aarch64__)
  // FPCR.
  using Mode = uint64_t;
  static constexpr Mode standard = 0, controls = ~Mode{0};
  __attribute__((always_inline)) static Mode read() {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  __attribute__((always_inline)) static void write(Mode mode) {
    asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
  }
#else
  using Mode = uint32_t;
  static constexpr Mode standard = 0, controls = 0;
  static Mode read() { return standard; }
  static void write(Mode /*mode*/) {}
#endif

  __attribute__((always_inline)) bool differs() const {
    return __builtin_expect((found_ & controls) != standard, 0);
  }

  Mode found_;
};

}  // namespace argand::detail
