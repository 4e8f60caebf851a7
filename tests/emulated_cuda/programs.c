// Kernels whose PTX comes from clang: branches, calls, structures and each state space. Each is named by a
// macro.
#define DEVICE __attribute__((device))
#define KERNEL extern "C" __attribute__((global)) __attribute__((launch_bounds(128))) void
#define THREAD __nvvm_read_ptx_sreg_tid_x()

#ifdef DIVERGENCE
// Counts the steps of Collatz's sequence. The lanes must have joined again for the shuffle.
KERNEL k(int* out, const unsigned* in) {
  int steps = 0;
  for (unsigned n = in[THREAD]; n != 1; ++steps) {
    if (n == 40) {
      steps += 1000;
      break;
    }
    if (n % 2) {
      n = 3 * n + 1;
    } else {
      while (n % 4 == 0) n /= 2, ++steps;
      n /= 2;
    }
  }
  const unsigned together = __nvvm_activemask();
  out[THREAD] = together == ~0u ? __nvvm_shfl_sync_bfly_i32(~0u, steps, 1, 31) : -1;
}
#endif

#ifdef SPACES
struct Table {
  signed char small[5];
  double scale;
};
struct Pair {
  int sum, product;
};
__attribute__((constant)) int primes[4] = {2, 3, 5, 7};
DEVICE int launches = 10;

DEVICE __attribute__((noinline)) Pair combine(const int* generic, Pair with) {
  if (*generic == 0) return with;
  return {*generic + with.sum, *generic * with.product};
}

KERNEL k(double* out, const int* in, Table table) {
  __attribute__((shared)) int fixed[64];
  extern __attribute__((shared)) int dynamic[];
  const int t = THREAD;
  int own[8];
  for (int i = 0; i < 8; ++i) own[(i + t) % 8] = i;
  fixed[t] = 100 + t;
  dynamic[t] = 200 + t;
  __syncthreads();
  const int* sources[4] = {&in[t], &fixed[63 - t], &dynamic[63 - t], &own[in[t] % 8]};
  const Pair pair = combine(sources[t % 4], {table.small[t % 5], primes[t % 4]});
  out[t] = pair.sum * table.scale + pair.product;
  if (t == 0) ++launches;
}
#endif
