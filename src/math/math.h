// Every pointwise function, under its operator's name.
#pragma once

#include "math/arithmetic.h"
