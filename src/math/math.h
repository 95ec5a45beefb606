// Every pointwise function, under its operator's name.
#pragma once

#include "math/arithmetic.h"
#include "math/complex_exp_log.h"
#include "math/complex_gamma.h"
#include "math/exp_log.h"
#include "math/gamma.h"
#include "math/hyperbolic.h"
#include "math/inverse_trigonometric.h"
#include "math/polygamma.h"
#include "math/trigonometric.h"
