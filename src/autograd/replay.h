// A program as separate operators, which the tape and a tracer can see.
#pragma once

#include "plan/program.h"

namespace argand::autograd {

// The values of a finished program, in its shape. `device` is where its constants go.
Tensor replay(const plan::Program& program, Device device);

}  // namespace argand::autograd
