// The nodes that want a copy of a saved tensor before it is written to.
//
// For most operators such a write makes the backward pass fail. A layer's kernel saves its operands
// and results themselves, where its formula written out would save only what it computes from them,
// and programs count on that: `x += f(layer_norm(x))`. So the write makes the copy, and a program
// that does not write pays for none.
#pragma once

#include <memory>

#include "autograd/tape.h"

namespace argand::autograd {

// Lives as long as its node needs the saved tensors.
class Reader {
 public:
  // The `saved` tensors are members of `node`.
  Reader(const std::shared_ptr<Node>& node, const std::vector<SavedTensor*>& saved);
  ~Reader();
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  // Gives each reader of x's memory a copy in place of what it has saved there.
  static void copy_before_write(const Tensor& x);

 private:
  std::vector<const detail::Storage*> storages_;
};

}  // namespace argand::autograd
