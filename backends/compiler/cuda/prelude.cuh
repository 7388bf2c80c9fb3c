// What every generated kernel uses. It needs no header.

typedef long long i64;
typedef unsigned long long u64;

template <class To, class From>
__device__ inline To bits_as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T, int size>
struct alignas(sizeof(T) * size < 16 ? sizeof(T) * size : 16) Pack {
  T at[size];
};

template <class T, int size>
__device__ inline bool is_whole(const T* first, i64 left) {
  return left >= size && reinterpret_cast<u64>(first) % alignof(Pack<T, size>) == 0;
}

// The elements from `column` on, with zeros past the end of the row.
template <class T, int size>
__device__ inline Pack<T, size> load(const char* row, i64 column, i64 columns) {
  const T* first = reinterpret_cast<const T*>(row) + column;
  if (is_whole<T, size>(first, columns - column)) return *reinterpret_cast<const Pack<T, size>*>(first);
  Pack<T, size> pack;
#pragma unroll
  for (int j = 0; j < size; ++j) pack.at[j] = column + j < columns ? first[j] : T(0);
  return pack;
}

template <class T, int size>
__device__ inline void store(char* row, i64 column, i64 columns, const Pack<T, size>& pack) {
  T* first = reinterpret_cast<T*>(row) + column;
  if (is_whole<T, size>(first, columns - column)) {
    *reinterpret_cast<Pack<T, size>*>(first) = pack;
    return;
  }
#pragma unroll
  for (int j = 0; j < size; ++j) {
    if (column + j < columns) first[j] = pack.at[j];
  }
}

template <class T>
__device__ inline T combine(T a, T b, bool sum) {
  return sum ? a + b : a > b ? a : b;
}

// A team is the blockDim.x threads that share a row. That is a power of 2, and above a warp they are the
// whole block.
__device__ inline unsigned team_in_warp() {
  return blockDim.x < 32 ? ~0U >> (32 - blockDim.x) << (threadIdx.y * blockDim.x % 32) : ~0U;
}

__device__ inline void wait_for_team() {
  if (blockDim.x > 32) {
    __syncthreads();
  } else {
    __syncwarp(team_in_warp());
  }
}

// Every thread of the team gets the same bits.
template <class T>
__device__ inline T reduce(T x, bool sum) {
  __shared__ T of_warps[32];
  const int team = blockDim.x, width = team < 32 ? team : 32;
  const unsigned members = team_in_warp();
  for (int bit = width / 2; bit > 0; bit /= 2) x = combine(x, __shfl_xor_sync(members, x, bit), sum);
  if (team <= 32) return x;
  __syncthreads();  // the last reduction has been read
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = x;
  __syncthreads();
  x = of_warps[threadIdx.x % (team / 32)];
  for (int bit = team / 64; bit > 0; bit /= 2) x = combine(x, __shfl_xor_sync(members, x, bit), sum);
  return x;
}
