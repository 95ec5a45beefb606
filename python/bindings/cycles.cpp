// Lets Python's collector free cycles that run through the tape, as when a layer's own method is a
// hook on its weight.
//
// The collector needs each reference to have one owner, but many tensors share one tape. So before
// each full collection, the parts of the tape that only Python's tensors hold are mirrored in
// Python objects. Each tensor then reports its mirror, which leads to the callbacks behind it.
#include "cycles.h"

#include <unordered_map>

#include "autograd/tape.h"
#include "convert.h"

namespace argand::python {
namespace {

using autograd::Node;

// One copy for each callback that exists, so that a program without any pays nothing.
const auto callback_count = std::make_shared<int>();

// Each tensor object's mirror, during a collection. It is never destroyed, like the interpreter.
auto& mirrors = *new std::unordered_map<PyObject*, nb::object>;

// Reports the one reference that the tape has to a callback.
struct CallbackOwner {
  std::shared_ptr<nb::object> function;

  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<CallbackOwner>(self)->function->ptr());
    return 0;
  }
  static int clear(PyObject* self) {
    const nb::object last = std::exchange(*nb::inst_ptr<CallbackOwner>(self)->function, nb::none());
    return 0;
  }
};

// The tensors and tape nodes that Python's tensors lead to.
class Ownership {
 public:
  // Counts a reference to the tensor, and gives the number of its vertex.
  size_t add(const Tensor& tensor) {
    const auto [vertex, is_new] = count(&tensor.header(), tensor.header().references);
    if (!is_new) return vertex;
    const detail::TensorImpl& self = detail::impl(tensor);
    if (self.base.defined()) link(vertex, add(self.base));
    for (const detail::Edge* edge : {&self.edge, &self.frozen_leaf}) {
      if (*edge) link(vertex, add(*edge->node()));
    }
    return vertex;
  }

  // Follows the tape, and mirrors each vertex after those that it holds.
  void mirror_all() {
    while (!unexplored_.empty()) explore_next();
    std::vector<size_t> order;
    for (size_t i = 0; i < vertices_.size(); ++i) {
      if (vertices_[i].unvisited_holders == 0) order.push_back(i);
    }
    for (size_t next = 0; next < order.size(); ++next) {
      const Vertex& holder = vertices_[order[next]];
      for (const size_t held : holder.held) {
        vertices_[held].unexplained += holder.unexplained != 0;
        if (--vertices_[held].unvisited_holders == 0) order.push_back(held);
      }
    }
    for (auto i = order.rbegin(); i != order.rend(); ++i) mirror(vertices_[*i]);
  }

  const nb::object& mirror_of(size_t vertex) const { return vertices_[vertex].mirror; }

 private:
  struct Vertex {
    // References from elsewhere, such as a running backward pass. These keep it alive.
    int64_t unexplained;
    size_t unvisited_holders = 0;
    std::vector<size_t> held = {};
    std::vector<std::shared_ptr<nb::object>> callbacks = {};
    nb::object mirror = {};
  };

  std::pair<size_t, bool> count(const void* object, int64_t references) {
    const auto [entry, is_new] = numbers_.try_emplace(object, vertices_.size());
    if (is_new) vertices_.push_back({references});
    --vertices_[entry->second].unexplained;
    return {entry->second, is_new};
  }

  size_t add(const Node& node) {
    const auto [vertex, is_new] = count(&node, node.weak_from_this().use_count());
    if (is_new) unexplored_.emplace_back(&node, vertex);
    return vertex;
  }

  void link(size_t holder, size_t held) {
    vertices_[holder].held.push_back(held);
    ++vertices_[held].unvisited_holders;
  }

  void explore_next() {
    const auto [node, vertex] = unexplored_.back();
    unexplored_.pop_back();
    for (const Node* held : node->held_nodes()) link(vertex, add(*held));
    const auto note = [&callbacks = vertices_[vertex].callbacks](const auto& function) {
      if (const auto* callback = function.template target<Callback>())
        callbacks.push_back(callback->function);
    };
    for (const Node::HookEntry& entry : node->hooks) note(*entry.hook);
    if (const CustomBackward* backward = node->custom_backward()) note(*backward);
    if (const jit::Function* forward = node->custom_forward()) note(*forward);
  }

  void mirror(Vertex& vertex) {
    if (vertex.unexplained != 0) return;
    std::vector<nb::object> parts;
    parts.reserve(vertex.callbacks.size());
    for (const auto& function : vertex.callbacks)
      parts.push_back(nb::cast(CallbackOwner{function}));
    for (const size_t held : vertex.held) {
      const nb::object& part = vertices_[held].mirror;
      if (part.is_valid() && (parts.empty() || !parts.back().is(part))) parts.push_back(part);
    }
    if (parts.size() == 1) vertex.mirror = parts[0];
    if (parts.size() <= 1) return;
    nb::list all;
    for (const nb::object& part : parts) all.append(part);
    vertex.mirror = std::move(all);
  }

  std::unordered_map<const void*, size_t> numbers_;
  std::vector<Vertex> vertices_;
  std::vector<std::pair<const Node*, size_t>> unexplored_;
};

void around_collection(const nb::str& phase, const nb::dict& facts) {
  // Dropping a mirror can run any code, so the table is emptied first.
  std::unordered_map<PyObject*, nb::object>().swap(mirrors);
  constexpr int oldest_generation = 2;
  if (callback_count.use_count() == 1 || std::string_view(phase.c_str()) != "start" ||
      nb::cast<int>(facts["generation"]) != oldest_generation)
    return;
  Ownership ownership;
  std::vector<std::pair<PyObject*, size_t>> roots;
  const nb::object everything = nb::module_::import_("gc").attr("get_objects")();
  for (const nb::handle object : everything) {
    if (const Tensor* tensor = as_tensor(object))
      roots.emplace_back(object.ptr(), ownership.add(*tensor));
  }
  ownership.mirror_all();
  for (const auto& [object, vertex] : roots) {
    if (ownership.mirror_of(vertex).is_valid()) mirrors[object] = ownership.mirror_of(vertex);
  }
}

}  // namespace

Callback::Callback(nb::object callable)
    : function(share(std::move(callable))), counted_(callback_count) {}

int traverse_tensor(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (mirrors.empty()) return 0;
  if (const auto found = mirrors.find(self); found != mirrors.end()) Py_VISIT(found->second.ptr());
  return 0;
}

void bind_cycles(nb::module_& module) {
  static const PyType_Slot slots[] = {
      {Py_tp_traverse, reinterpret_cast<void*>(CallbackOwner::traverse)},
      {Py_tp_clear, reinterpret_cast<void*>(CallbackOwner::clear)},
      {}};
  const nb::class_<CallbackOwner> owner(module, "CallbackOwner", nb::type_slots(slots));
  nb::module_::import_("gc").attr("callbacks").attr("append")(nb::cpp_function(around_collection));
}

}  // namespace argand::python
