#include "cpu/random/sampling.h"

#include "cpu/isa.h"

namespace argand::cpu {

ARGAND_PER_ISA(decltype(cpu::fill_random_bits) fill_random_bits)
ARGAND_PER_ISA(decltype(cpu::fill_uniform) fill_uniform)
ARGAND_PER_ISA(decltype(cpu::fill_normal) fill_normal)
ARGAND_PER_ISA(decltype(cpu::fill_gamma) fill_gamma)
ARGAND_PER_ISA(decltype(cpu::fill_dirichlet) fill_dirichlet)

void fill_random_bits(RandomStream stream, uint64_t* out, int64_t count) {
  ARGAND_ACTIVE(fill_random_bits)(stream, out, count);
}

void fill_uniform(RandomStream stream, DType dtype, void* out, int64_t count) {
  ARGAND_ACTIVE(fill_uniform)(stream, dtype, out, count);
}

void fill_normal(RandomStream stream, DType dtype, void* out, int64_t count) {
  ARGAND_ACTIVE(fill_normal)(stream, dtype, out, count);
}

void fill_gamma(RandomStream stream, DType dtype, const void* concentration, int64_t period,
                void* out, int64_t count) {
  ARGAND_ACTIVE(fill_gamma)(stream, dtype, concentration, period, out, count);
}

void fill_dirichlet(RandomStream stream, DType dtype, const void* concentration, int64_t period,
                    int64_t classes, void* out, int64_t count) {
  ARGAND_ACTIVE(fill_dirichlet)(stream, dtype, concentration, period, classes, out, count);
}

}  // namespace argand::cpu
