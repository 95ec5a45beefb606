// NVRTC 12, which still has sm_70. Its other functions are those of the mock that it links to.
#include "mock.h"

MOCK_API int nvrtcVersion(int* major, int* minor) {
  const std::lock_guard lock(mock::mutex());
  *major = 12;
  *minor = 4;
  return 0;
}

MOCK_API int nvrtcGetNumSupportedArchs(int* number) {
  *number = 2;
  return 0;
}

MOCK_API int nvrtcGetSupportedArchs(int* found) {
  found[0] = 70;
  found[1] = 90;
  return 0;
}
