// Tells AddressSanitizer about memory that Argand holds but no tensor may touch. Without this,
// rounded sizes and cached blocks would hide overruns and uses after free.
#pragma once

#include <cstddef>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif
#endif

namespace argand::detail {

#ifdef ASAN_POISON_MEMORY_REGION
inline constexpr bool is_address_sanitized = true;
#else
inline constexpr bool is_address_sanitized = false;
#endif

// Of the block's `size` bytes, only the first `used` may be touched.
inline void poison_beyond([[maybe_unused]] void* block, [[maybe_unused]] size_t used,
                          [[maybe_unused]] size_t size) {
#ifdef ASAN_POISON_MEMORY_REGION
  ASAN_UNPOISON_MEMORY_REGION(block, used);
  ASAN_POISON_MEMORY_REGION(static_cast<char*>(block) + used, size - used);
#endif
}

}  // namespace argand::detail
