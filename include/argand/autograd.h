// Gradients. For a real loss L, the gradient of z is dL/dRe(z) + i dL/dIm(z).
#pragma once

#include <string>

#include "argand/tensor.h"

namespace argand {

// Whether this thread's operators are recorded.
ARGAND_API bool is_grad_enabled();

// Sets that for a scope.
class ARGAND_API GradMode {
 public:
  explicit GradMode(bool enabled);
  ~GradMode();
  GradMode(const GradMode&) = delete;
  GradMode& operator=(const GradMode&) = delete;

 private:
  bool previous_;
};

struct NoGrad : GradMode {
  NoGrad() : GradMode(false) {}
};

struct GradOptions {
  // A missing or undefined entry means ones.
  std::vector<Tensor> grad_outputs = {};
  // Follows create_graph unless set.
  std::optional<bool> retain_graph = std::nullopt;
  // Records the backward pass, for higher derivatives.
  bool create_graph = false;
  // An input that the outputs do not depend on gives an undefined tensor, not an error.
  bool allow_unused = false;
};

// The gradient for each input. No tensor's grad() changes.
ARGAND_API std::vector<Tensor> grad(const std::vector<Tensor>& outputs,
                                    const std::vector<Tensor>& inputs,
                                    const GradOptions& options = {});

// Gets a gradient for each output and the saved tensors; gives one for each input (undefined for
// zero).
using CustomBackward = std::function<std::vector<Tensor>(const std::vector<Tensor>& gradients,
                                                         const std::vector<Tensor>& saved)>;

// Gets a tangent for each input and the saved tensors; gives one for each output (undefined for
// zero).
using CustomJvp = CustomBackward;

// Puts `outputs`, which were computed from `inputs` off the tape, on it with the given backward.
// Without a `jvp`, forward mode transposes the backward, which must then use Argand's operators.
ARGAND_API std::vector<Tensor> custom_gradient(std::string name, const std::vector<Tensor>& inputs,
                                               const std::vector<Tensor>& outputs,
                                               const std::vector<Tensor>& saved,
                                               CustomBackward backward);
ARGAND_API std::vector<Tensor> custom_gradient(std::string name, const std::vector<Tensor>& inputs,
                                               const std::vector<Tensor>& outputs,
                                               const std::vector<Tensor>& saved,
                                               CustomBackward backward, CustomJvp jvp);

}  // namespace argand
