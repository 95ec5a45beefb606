// The names that linalg shares with the top namespace. Its own are in ops.h.
#pragma once

#include "argand/ops.h"

namespace argand::linalg {

using argand::matmul;
using argand::matrix_transpose;
using argand::tensordot;
using argand::vecdot;

}  // namespace argand::linalg
