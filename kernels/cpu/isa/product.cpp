// A tile of the result is held in registers, while a is read where it lies and b from packed panels.
#include "prim/kernels/cpu/product.h"

#include <utility>

#include "prim/kernels/cpu/isa/lanes.h"

namespace prim::cpu::PRIM_ISA {
namespace {

PRIM_INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

template <class T>
class Multiplier {
  using V = Lanes<T>;
  static constexpr int width = V::width;
  // 6 x 4 vectors of 32 registers, or 6 x 2 of 16.
  static constexpr int tile_rows = 6, tile_vectors = width * sizeof(T) == 64 ? 4 : 2;
  static constexpr int64_t panel = int64_t{tile_vectors} * width, block_columns = block_row_bytes / sizeof(T);

  static constexpr int64_t begun_row = 4096 + panel, stretch = 8;
  static_assert(tile_rows * begun_row <= chain_length * block_columns);

  struct Tile {
    const T* a;
    int64_t a_row, a_column;
    const T* b;
    int64_t b_row;
    T* result;
    int64_t result_row, depth, columns;
    bool adds;                 // to the chains before
    const T* begun = nullptr;  // the totals of a chain that is taken up again, with rows `begun_row` apart
  };

 public:
  static void run(const Product& product, T* block) {
    if (product.rows == 1 && product.b.row == 1 && product.b.column != 1) return dot_products(product);
    // For one strip of rows, packing rows that are already consecutive would only read them twice.
    const bool one_strip = product.rows <= tile_rows;
    const bool may_lie = one_strip && product.b.column == 1 && product.b_rows == nullptr;
    for (int64_t column = 0, columns = 0; column < product.columns; column += columns) {
      const int64_t left = product.columns - column;
      const bool lies = may_lie && left >= width;
      columns = lies ? least(left / width * width, begun_row - panel)
                     : least(left, one_strip ? panel : block_columns);
      for (int64_t k = 0; k == 0 || k < product.depth; k += chain_length) {
        const int64_t depth = least(chain_length, product.depth - k);
        const T* b = static_cast<const T*>(product.b.data) + column * product.b.column;
        if (!lies) pack(product, b, k, depth, columns, block);
        const Tile first{static_cast<const T*>(product.a.data) + k * product.a.column,
                         product.a.row,
                         product.a.column,
                         lies ? b + k * product.b.row : block,
                         lies ? product.b.row : panel,
                         static_cast<T*>(product.result) + column,
                         product.result_row,
                         depth,
                         columns,
                         k > 0};
        lies ? in_stretches(first, product.rows, block)
             : strips<tile_rows>(first, product.rows, panel * depth);
      }
    }
  }

 private:
  // A few rows of b at a time, so that each is read from end to end, as memory is fastest read.
  static void in_stretches(Tile rest, int64_t rows, T* begun) {
    for (; rest.depth > stretch && rest.columns > panel; rest.depth -= stretch) {
      Tile part = rest;
      part.depth = stretch, part.result = begun, part.result_row = begun_row, part.adds = false;
      strips<tile_rows>(part, rows, panel);
      rest.a += stretch * rest.a_column, rest.b += stretch * rest.b_row, rest.begun = begun;
    }
    strips<tile_rows>(rest, rows, panel);
  }

  // Strips of 6 rows, and then of 4, 2 and 1 for the rest.
  template <int height>
  static void strips(Tile strip, int64_t rows, int64_t panel_step) {
    for (; rows >= height; rows -= height) {
      Tile tile = strip;
      for (; tile.columns > 0; tile.columns -= panel, tile.b += panel_step, tile.result += panel) {
        narrowest_tile<height, tile_vectors>(tile);
        if (tile.begun != nullptr) tile.begun += panel;
      }
      if (strip.begun != nullptr) strip.begun += height * begun_row;
      strip.a += height * strip.a_row;
      strip.result += height * strip.result_row;
    }
    if constexpr (height > 1) strips<height == 2 ? 1 : height - 2>(strip, rows, panel_step);
  }

  template <int height, int vectors>
  static PRIM_INLINE void narrowest_tile(const Tile& tile) {
    if constexpr (vectors > 1) {
      if (tile.columns <= int64_t{vectors - 1} * width) return narrowest_tile<height, vectors - 1>(tile);
    }
    multiply_tile<height, vectors>(tile);
  }

  template <int height, int vectors>
  [[gnu::noinline]] static void multiply_tile(const Tile& tile) {
    V totals[height][vectors];
    PRIM_UNROLL
    for (int i = 0; i < height; ++i) {
      PRIM_UNROLL
      for (int j = 0; j < vectors; ++j)
        totals[i][j] = tile.begun != nullptr ? V::load(tile.begun + i * begun_row + j * width) : V(0);
    }
    const T *a = tile.a, *b = tile.b;
    for (int64_t k = 0; k < tile.depth; ++k, a += tile.a_column, b += tile.b_row) {
      V row[vectors];
      PRIM_UNROLL
      for (int j = 0; j < vectors; ++j) row[j] = V::load(b + j * width);
      PRIM_UNROLL
      for (int i = 0; i < height; ++i) {
        const V factor = repeated(a[i * tile.a_row]);
        PRIM_UNROLL
        for (int j = 0; j < vectors; ++j) totals[i][j] = mul_add(factor, row[j], totals[i][j]);
      }
    }
    const int64_t last = tile.columns - int64_t{vectors - 1} * width, result_row = tile.result_row;
    const bool adds = tile.adds;
    T* result = tile.result;
    PRIM_UNROLL
    for (int i = 0; i < height; ++i, result += result_row) {
      PRIM_UNROLL
      for (int j = 0; j < vectors; ++j) {
        T* to = result + j * width;
        if (j + 1 < vectors || last >= width) {
          (adds ? V::load(to) + totals[i][j] : totals[i][j]).store(to);
        } else {
          finish_partly(totals[i][j], to, last, adds);
        }
      }
    }
  }

  static PRIM_INLINE void finish_partly(V total, T* to, int64_t count, bool adds) {
    (adds ? V::load_first(to, count) + total : total).store_first(to, count);
  }

  static PRIM_INLINE V load_up_to(const T* from, int64_t count) {
    return count >= width ? V::load(from) : V::load_first(from, count);
  }

  // Rows `first` on of b, as one panel after another. The last vector of a row is filled out.
  static void pack(const Product& product, const T* b, int64_t first, int64_t depth, int64_t columns,
                   T* block) {
    const Matrix from = product.b;
    const auto place = [&](int64_t k, uint64_t j)
                           PRIM_LAMBDA { return block + (j / panel * depth + k) * panel + j % panel; };
    if (from.column == 1) {
      for (int64_t k = 0; k < depth; ++k) {
        const T* row = b + (product.b_rows != nullptr ? product.b_rows[first + k] : (first + k) * from.row);
        int64_t j = 0;
        for (; j + panel <= columns; j += panel) {
          T* to = place(k, j);
          PRIM_UNROLL
          for (int i = 0; i < panel; i += width) V::load(row + j + i).store(to + i);
        }
        for (; j < columns; j += width) load_up_to(row + j, columns - j).store(place(k, j));
      }
      return;
    }
    for (int64_t j = 0; j < columns; j += width) {
      const T* corner = b + first * from.row + j * from.column;
      int64_t k = 0;
      for (; from.row == 1 && k + width <= depth; k += width) {
        T* to = place(k, j);
        for_each_row(corner + k, from.column, columns - j,
                     [&](int i, V row) PRIM_LAMBDA { row.store(to + i * panel); });
      }
      for (; k < depth; ++k) gathered(corner + k * from.row, from.column, columns - j).store(place(k, j));
    }
  }

  // One row times columns that are each consecutive. They are turned in registers, and never stored.
  static void dot_products(const Product& product) {
    const T* a = static_cast<const T*>(product.a.data);
    const int64_t step = product.a.column, stride = product.b.column;
    for (int64_t j = 0; j < product.columns; j += width) {
      const T* b = static_cast<const T*>(product.b.data) + j * stride;
      const int64_t count = least(product.columns - j, width);
      V total = 0;
      for (int64_t k = 0; k < product.depth;) {
        const int64_t end = least(k + chain_length, product.depth);
        V chain = 0;
        const auto add = [&](int i, V row)
                             PRIM_LAMBDA { chain = mul_add(repeated(a[(k + i) * step]), row, chain); };
        for (; k + width <= end; k += width) for_each_row(b + k, stride, count, add);
        for (; k < end; ++k) add(0, gathered(b + k, stride, count));
        total = end <= chain_length ? chain : total + chain;
      }
      total.store_first(static_cast<T*>(product.result) + j, count);
    }
  }

  static PRIM_INLINE V repeated(T x) { return hn::Set(typename V::Tag(), x); }

  static PRIM_INLINE V gathered(const T* from, int64_t stride, int64_t count) {
    T elements[width];
    for (int i = 0; i < width; ++i) elements[i] = i < count ? from[i * stride] : 0;
    return V::load(elements);
  }

  using Raw [[gnu::vector_size(width * sizeof(T))]] = T;

  template <int half, int... lanes>
  static PRIM_INLINE Raw interleave(Raw a, Raw b, std::integer_sequence<int, lanes...> /*all*/) {
    return __builtin_shufflevector(a, b, (half * width / 2 + lanes / 2 + lanes % 2 * width)...);
  }

  // Calls visit(i, row) for each row of a square whose `count` columns are vectors, turned by perfect
  // shuffles.
  template <class Visit>
  static PRIM_INLINE void for_each_row(const T* from, int64_t stride, int64_t count, Visit visit) {
    Raw square[width];
#pragma GCC unroll 16
    for (int i = 0; i < width; ++i) {
      __builtin_memcpy(&square[i], from, sizeof(Raw));
      __builtin_prefetch(from + width * stride, 0, 2);  // the same square of the next columns
      from += i + 1 < count ? stride : 0;
    }
    PRIM_UNROLL
    for (int round = 0; round < __builtin_ctz(width); ++round) {
      Raw next[width];
      PRIM_UNROLL
      for (int i = 0; i < width / 2; ++i) {
        next[2 * i] =
            interleave<0>(square[i], square[i + width / 2], std::make_integer_sequence<int, width>());
        next[2 * i + 1] =
            interleave<1>(square[i], square[i + width / 2], std::make_integer_sequence<int, width>());
      }
#pragma GCC unroll 16
      for (int i = 0; i < width; ++i) square[i] = next[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < width; ++i) visit(i, __builtin_bit_cast(V, square[i]));
  }
};

}  // namespace

void multiply(const Product& product, void* block) {
  product.in_f64 ? Multiplier<double>::run(product, static_cast<double*>(block))
                 : Multiplier<float>::run(product, static_cast<float*>(block));
}

}  // namespace prim::cpu::PRIM_ISA
