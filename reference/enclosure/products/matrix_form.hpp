// A product of two factors as a batch of matrix products, whose terms cost a tenth of a TermWalk's.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>

#include "reference/enclosure/positions.hpp"
#include "reference/enclosure/products/term_walk.hpp"

namespace opconform {

class MatrixForm {
 public:
  // None for a product that scatters, or that is too small to gain. `shape` is that of the sums.
  static std::optional<MatrixForm> of(const Product& product, const TermWalk& walk,
                                      const std::vector<IndexMap>& maps, const Shape& shape);

  // The terms in each sum.
  int64_t depth() const { return std::ssize(sides_[0].own.by_depth); }

  // Some of the sums of one matrix.
  struct Block {
    int64_t batch;
    int64_t first_row;
    int64_t rows;
    int64_t first_column;
    int64_t columns;
    int64_t stride;  // from one row of its sums to the next
  };
  // One sum of a block.
  struct Cell {
    int64_t batch;
    int64_t row;
    int64_t column;
    int64_t flat;  // in the result
    int64_t slot;  // in the block's sums
  };

  // What stands in the place of each factor's elements, and the sums of the current block.
  template <class T>
  struct Pass {
    std::array<const T*, 2> factors;
    std::vector<T> sums = {};
  };

  // Works out each pass for one block after another, and calls visit(cell) for each of its sums.
  // T is double or Wide.
  template <class T, class Visit>
  void for_each_sum(std::span<Pass<T>> passes, Visit visit) const {
    for_each_block<T>(passes, [&](const Block& block) {
      for (int64_t r = 0; r < block.rows; ++r) {
        const int64_t row = block.first_row + r;
        const int64_t start = result_.by_batch[block.batch] + result_.by_line[row];
        for (int64_t c = 0; c < block.columns; ++c) {
          const int64_t column = block.first_column + c;
          visit(Cell{block.batch, row, column, start + result_.by_depth[column],
                     r * block.stride + c});
        }
      }
    });
  }

  // Where in each factor this term of the sum has its element.
  std::array<int64_t, 2> places_of(const Cell& cell, int64_t term) const;

 private:
  // A place in a tensor is the sum of an offset for the batch, the line and the term.
  struct Offsets {
    Positions by_batch;
    Positions by_line;
    Positions by_depth;
  };
  struct Lookup {
    Offsets in_map;
    Positions offsets;  // in the factor, for each element of the index map
  };
  // The factor that gives the rows, or the one that gives the columns.
  struct Side {
    int64_t place(int64_t batch, int64_t line, int64_t term) const;
    // Of these lines and terms, in panels of kLanes lines that lie term by term.
    template <int64_t kLanes>
    void list_places(int64_t batch, int64_t first_line, int64_t lines, int64_t first_term,
                     int64_t terms, std::vector<int32_t>& places) const;

    size_t factor;
    Offsets own;
    std::vector<Lookup> lookups;
  };

  template <class T>
  void for_each_block(std::span<Pass<T>> passes,
                      const std::function<void(const Block&)>& visit) const;

  std::array<Side, 2> sides_;
  Offsets result_;  // with the rows as its lines, and the columns as its depth
};

}  // namespace opconform
