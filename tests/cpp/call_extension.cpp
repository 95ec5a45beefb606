// For test_extensions.py: calls the trial extension, and a graph file that uses it, given by path.
#include <argand/argand.h>

#include <iostream>

int main(int count, char** arguments) {
  namespace ag = argand;
  if (count != 3) return 2;
  const auto show = [](const auto& compute) {
    try {
      std::cout << compute().item().real() << '\n';
    } catch (const ag::Error& error) {
      std::cout << error.what() << '\n';
    }
  };
  const ag::Tensor x = ag::asarray<float>({2});
  x.set_requires_grad(true);
  const auto trial = ag::extensions::load(arguments[1]);
  const ag::extensions::Function& bump = trial.at("bump");
  std::cout << trial.size() << '\n';
  show([&] { return ag::grad({trial.at("cube")({x})}, {x})[0]; });
  show([&] { return bump({x}); });
  show([&] { return bump({x, 2, true}); });
  show([&] { return ag::jit::load(arguments[2])({x.detach()})[0]; });
  show([&] { return bump({}); });
  show([&] { return bump({2}); });
  show([&] { return bump({x, x}); });
  show([&] { return bump({x, 1, 1}); });
  show([&] { return bump({x, 1, true, 1}); });
}
