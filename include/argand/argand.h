// The whole public API, but for argand/pointwise.h, which only an extension includes.
#pragma once

#include "argand/amp.h"
#include "argand/arithmetic.h"
#include "argand/autograd.h"
#include "argand/compiled_loops.h"
#include "argand/cuda.h"
#include "argand/distribution.h"
#include "argand/error.h"
#include "argand/extensions.h"
#include "argand/func.h"
#include "argand/index.h"
#include "argand/jit.h"
#include "argand/linalg.h"
#include "argand/ops.h"
#include "argand/settings.h"
#include "argand/tensor.h"
