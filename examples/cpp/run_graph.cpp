// Runs a graph that jit.save wrote, on one float32 row given on the command line.
#include <argand/argand.h>

#include <iostream>

int main(int count, char** words) try {
  if (count < 3) {
    std::cerr << "usage: run_graph FILE NUMBER...\n";
    return 2;
  }
  std::vector<float> row;
  for (int i = 2; i < count; ++i) row.push_back(std::stof(words[i]));

  const argand::jit::Function model = argand::jit::load(words[1]);
  for (const argand::Tensor& result : model({argand::asarray(row, {1, std::ssize(row)})})) {
    const argand::Tensor flat = argand::flatten(result);
    for (int64_t i = 0; i < flat.size(); ++i)
      std::cout << argand::get_item(flat, {i}).item().real() << (i + 1 < flat.size() ? ' ' : '\n');
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
