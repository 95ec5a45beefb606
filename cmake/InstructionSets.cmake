# The compiler's flags for each instruction set, which Argand and its extensions share.

# Baseline serves processors too old to be fast, so it is built for size and build time.
set(flags_baseline -DARGAND_COMPACT_CODE -O1)
# A loop of a few instructions loses a third of its speed if it straddles a cache line.
set(tight_loops -falign-loops=64 $<$<CXX_COMPILER_ID:GNU>:-funswitch-loops>)
# Interleaves independent chains of operations, which are longer than a processor looks ahead.
set(interleaving $<$<CXX_COMPILER_ID:GNU>:-fschedule-insns> $<$<CXX_COMPILER_ID:GNU>:-fsched-pressure>)
set(flags_avx2 -mavx2 -mfma -mf16c ${tight_loops} ${interleaving})
# GCC 12 warns about the deliberately undefined registers in its own AVX-512 header.
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl
    -Wno-uninitialized $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
set(flags_neon "")
# For tests on processors without AVX-512: its vector width, on portable code.
set(flags_portable512 ${flags_baseline} -DARGAND_REGISTER_BYTES=64)
