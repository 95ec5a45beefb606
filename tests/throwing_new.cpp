// ThreadSanitizer's operator new ends the process when it fails. scripts/sanitized loads this one
// first, so that a refusal for lack of memory can be tested there too.
#include <cstdlib>
#include <new>

void* operator new(std::size_t bytes) {
  if (void* block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}

void* operator new[](std::size_t bytes) { return operator new(bytes); }
