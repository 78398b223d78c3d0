// The parts of CUDA C++ that g++ lacks. This follows fibres.h.
#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <type_traits>
#include <utility>

#define __CUDACC_VER_MAJOR__ 13
#define __global__ inline  // so that only the kernel asked for is built
#define __device__
#define __host__
#define __constant__
#define __shared__ static
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))

constexpr int warpSize = 32;

#define VECTORS(name, T) \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; }; \
    struct __align__(4 * sizeof(T) < 16 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(char, signed char) VECTORS(uchar, unsigned char)
VECTORS(short, short) VECTORS(ushort, unsigned short)
VECTORS(int, int) VECTORS(uint, unsigned)
VECTORS(longlong, long long) VECTORS(ulonglong, unsigned long long)
VECTORS(float, float) VECTORS(double, double)
#undef VECTORS

template <class A, class B> std::common_type_t<A, B> min(A a, B b) { return b < a ? b : a; }
template <class A, class B> std::common_type_t<A, B> max(A a, B b) { return a < b ? b : a; }
inline long long __float2ll_rn(float x) { return llrintf(x); }
template <class T> T __ldg(const T *address) { return *address; }

// Bits

template <class To, class From> To standin_bits(From from) { return __builtin_bit_cast(To, from); }
inline float __int_as_float(int x) { return standin_bits<float>(x); }
inline float __uint_as_float(unsigned x) { return standin_bits<float>(x); }
inline int __float_as_int(float x) { return standin_bits<int>(x); }
inline unsigned __float_as_uint(float x) { return standin_bits<unsigned>(x); }
inline double __longlong_as_double(long long x) { return standin_bits<double>(x); }
inline long long __double_as_longlong(double x) { return standin_bits<long long>(x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; i++) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
    return result;
}

// Atomics. No other thread runs meanwhile.

#define ATOMIC(name, result) \
    template <class T> T name(T *address, std::common_type_t<T> value) { \
        T old = *address; \
        *address = result; \
        return old; \
    }
ATOMIC(atomicAdd, old + value) ATOMIC(atomicExch, value)
ATOMIC(atomicMin, min(old, value)) ATOMIC(atomicMax, max(old, value))
ATOMIC(atomicAnd, old & value) ATOMIC(atomicOr, old | value) ATOMIC(atomicXor, old ^ value)
#undef ATOMIC

template <class T> T atomicCAS(T *address, std::common_type_t<T> expected, std::common_type_t<T> value) {
    return atomicExch(address, *address == expected ? value : *address);
}

// Barriers and shuffles

inline void __syncthreads() { standin_sync_block(); }
inline void __syncwarp(unsigned = ~0u) { standin_sync_warp(); }
inline void __threadfence() {}

template <class T> T __shfl_sync(unsigned, T value, int lane, int = 32) {
    memcpy(standin_mailbox(standin_lane()), &value, sizeof value);
    standin_sync_warp();
    if (void *mail = standin_mailbox(lane)) memcpy(&value, mail, sizeof value);
    standin_sync_warp();
    return value;
}
#define SHUFFLE(name, op) \
    template <class T> T name(unsigned mask, T value, int delta, int = 32) { \
        return __shfl_sync(mask, value, int(standin_lane()) op delta); \
    }
SHUFFLE(__shfl_up_sync, -) SHUFFLE(__shfl_down_sync, +) SHUFFLE(__shfl_xor_sync, ^)
#undef SHUFFLE

// Launching. The arguments are copied at once, since the kernel runs later.

template <class... A> void *standin_copy(void (*)(A...), void **arguments) {
    size_t index = 0, bytes = (0 + ... + (sizeof(A) + 16));
    void **copy = (void **)malloc(sizeof(void *) * sizeof...(A) + 16 + bytes);
    char *end = (char *)(copy + sizeof...(A));
    ((end += -(size_t)end % 16, copy[index] = memcpy(end, arguments[index], sizeof(A)),
      end += sizeof(A), index++), ...);
    return copy;
}

template <class... A, size_t... I>
void standin_apply(void (*kernel)(A...), void **arguments, std::index_sequence<I...>) {
    kernel(*(A *)arguments[I]...);
}

template <class... A> void standin_apply(void (*kernel)(A...), void **arguments) {
    standin_apply(kernel, arguments, std::index_sequence_for<A...>());
}

#define STANDIN_EXPORT(...) \
    extern "C" void *standin_bind(void **given) { return standin_copy(__VA_ARGS__, given); } \
    extern "C" void standin_thread(void **bound) { standin_apply(__VA_ARGS__, bound); }
