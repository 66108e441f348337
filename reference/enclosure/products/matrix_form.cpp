#include "reference/enclosure/products/matrix_form.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>

namespace opconform {
namespace {

// A tile of sums stays in registers, and the panels of a block stay in the second cache.
constexpr int64_t kTileRows = 4;
constexpr int64_t kTileColumns = 8;
constexpr int64_t kBlockLines = 256;
constexpr int64_t kBlockTerms = 128;
// Below these, setting up costs more than the terms do.
constexpr int64_t kFewestTerms = 512;
constexpr int64_t kFewestInMatrix = 64;

int64_t rounded_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit * unit; }

OPCONFORM_WITH_AVX2 void add_products(const double* rows, const double* columns,
                                      const MatrixForm::Block& block, int64_t terms, double* sums) {
  using Lanes = double __attribute__((vector_size(32), aligned(8), may_alias));
  for (int64_t c = 0; c < block.columns; c += kTileColumns) {
    for (int64_t r = 0; r < block.rows; r += kTileRows) {
      const double* a = rows + r * terms;
      const auto* b = reinterpret_cast<const Lanes*>(columns + c * terms);
      auto* corner = reinterpret_cast<Lanes*>(sums + r * block.stride + c);
      Lanes tile[2 * kTileRows] = {};
      for (int64_t k = 0; k < terms; ++k, a += kTileRows, b += 2) {
#pragma GCC unroll 8
        for (int i = 0; i < 2 * kTileRows; ++i) tile[i] += a[i / 2] * b[i % 2];
      }
#pragma GCC unroll 8
      for (int i = 0; i < 2 * kTileRows; ++i) corner[i / 2 * block.stride / 4 + i % 2] += tile[i];
    }
  }
}

// x87 has room for four sums.
void add_products(const Wide* rows, const Wide* columns, const MatrixForm::Block& block,
                  int64_t terms, Wide* sums) {
  for (int64_t c = 0; c < block.columns; c += 4) {
    for (int64_t r = 0; r < block.rows; ++r) {
      const Wide* a = rows + r / kTileRows * kTileRows * terms + r % kTileRows;
      const Wide* b = columns + c / kTileColumns * kTileColumns * terms + c % kTileColumns;
      Wide tile[4] = {};
      for (int64_t k = 0; k < terms; ++k, a += kTileRows, b += kTileColumns) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) tile[i] += *a * b[i];
      }
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) sums[r * block.stride + c + i] += tile[i];
    }
  }
}

template <class T>
void pack(const T* elements, const std::vector<int32_t>& places, std::vector<T>& panels) {
  panels.resize(places.size());
  T* next = panels.data();
  // A plain assignment of a Wide would pass through x87.
#pragma GCC unroll 4
  for (const int32_t place : places) std::memcpy(next++, elements + place, sizeof(T));
}

// The letters that a tensor's place depends on, be it through an index map.
std::string letters_behind(const std::string& subscripts, const std::vector<IndexMap>& maps) {
  std::string letters = subscripts;
  for (const IndexMap& map : maps) letters += has_letter(subscripts, map.letter) ? map.axes : "";
  return letters;
}

}  // namespace

std::optional<MatrixForm> MatrixForm::of(const Product& product, const TermWalk& walk,
                                         const std::vector<IndexMap>& maps, const Shape& shape) {
  const std::vector<std::string>& subscripts = walk.subscripts();
  const std::string& result = subscripts.back();
  if (product.factors.size() != 2 || walk.terms() < kFewestTerms ||
      letters_behind(result, maps) != result) {
    return std::nullopt;
  }
  const std::array behind{letters_behind(subscripts[0], maps), letters_behind(subscripts[1], maps)};
  std::string batch;
  std::array<std::string, 2> lines;
  std::string summed;
  for (const char letter : result) {
    (!has_letter(behind[0], letter)   ? lines[1]
     : !has_letter(behind[1], letter) ? lines[0]
                                      : batch) += letter;
  }
  for (const char letter : behind[0] + behind[1]) {
    if (std::islower(letter) != 0 && !has_letter(result + summed, letter)) summed += letter;
  }
  const auto extents_of = [&](const std::string& letters) {
    Shape extents;
    for (const char letter : letters) extents.push_back(walk.extents().at(letter));
    return extents;
  };
  const std::array counts{element_count(extents_of(lines[0])), element_count(extents_of(lines[1]))};
  const size_t of_columns = counts[0] > counts[1] ? 0 : 1;
  // Windows that meet one row each would be copied for a single use.
  const bool is_copied_in_vain =
      counts[1 - of_columns] == 1 && behind[of_columns].size() > subscripts[of_columns].size() + 1;
  if (is_copied_in_vain || counts[of_columns] < kTileColumns / 2 ||
      walk.terms() < kFewestInMatrix * element_count(extents_of(batch))) {
    return std::nullopt;
  }

  const auto offsets_in = [&](const std::string& axes, const Shape& extents,
                              const std::string& by_line, const std::string& by_depth) {
    const Shape strides = row_major_strides(extents);
    const auto along = [&](const std::string& letters) {
      Shape steps;
      for (const char letter : letters)
        steps.push_back(has_letter(axes, letter) ? strides[axes.find(letter)] : 0);
      return crossed_positions(whole_axes(extents_of(letters)), steps);
    };
    return Offsets{along(batch), along(by_line), along(by_depth)};
  };
  MatrixForm form;
  form.result_ = offsets_in(result, shape, lines[1 - of_columns], lines[of_columns]);
  for (const size_t f : {0, 1}) {
    const Shape& extents = product.factors[f].shape();
    Side& side = form.sides_[f == of_columns ? 1 : 0];
    side = {f, offsets_in(subscripts[f], extents, lines[f], summed)};
    for (const IndexMap& map : maps) {
      if (!has_letter(subscripts[f], map.letter)) continue;
      Positions offsets = map.positions.centres<int64_t>();
      const int64_t stride = row_major_strides(extents)[subscripts[f].find(map.letter)];
      for (int64_t& offset : offsets) offset *= stride;
      side.lookups.push_back(
          {offsets_in(map.axes, map.positions.shape(), lines[f], summed), std::move(offsets)});
    }
  }
  return form;
}

int64_t MatrixForm::Side::place(int64_t batch, int64_t line, int64_t term) const {
  const auto sum_of = [&](const Offsets& at) {
    return at.by_batch[batch] + at.by_line[line] + at.by_depth[term];
  };
  int64_t place = sum_of(own);
  for (const Lookup& lookup : lookups) place += lookup.offsets[sum_of(lookup.in_map)];
  return place;
}

std::array<int64_t, 2> MatrixForm::places_of(const Cell& cell, int64_t term) const {
  std::array<int64_t, 2> places{};
  places[sides_[0].factor] = sides_[0].place(cell.batch, cell.row, term);
  places[sides_[1].factor] = sides_[1].place(cell.batch, cell.column, term);
  return places;
}

// The last line also fills the spare lanes of its panel.
template <int64_t kLanes>
void MatrixForm::Side::list_places(int64_t batch, int64_t first_line, int64_t lines,
                                   int64_t first_term, int64_t terms,
                                   std::vector<int32_t>& places) const {
  places.resize(rounded_up(lines, kLanes) * terms);
  for (int64_t first = 0; first < lines; first += kLanes) {
    const auto for_each_place = [&](const Offsets& at, auto visit) {
      std::array<int32_t, kLanes> starts{};
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        const int64_t line = first_line + std::min(first + lane, lines - 1);
        starts[lane] = static_cast<int32_t>(at.by_batch[batch] + at.by_line[line]);
      }
      int32_t* place = &places[first * terms];
      for (const int64_t step : std::span(at.by_depth).subspan(first_term, terms)) {
#pragma GCC unroll 8
        for (const int32_t start : starts) visit(*place++, start + static_cast<int32_t>(step));
      }
    };
    for_each_place(own, [](int32_t& place, int32_t offset) { place = offset; });
    for (const Lookup& lookup : lookups) {
      for_each_place(lookup.in_map, [found = lookup.offsets.data()](int32_t& place, int32_t at) {
        place += static_cast<int32_t>(found[at]);
      });
    }
  }
}

template <class T>
void MatrixForm::for_each_block(std::span<Pass<T>> passes,
                                const std::function<void(const Block&)>& visit) const {
  std::array<std::vector<int32_t>, 2> places;
  std::array<std::vector<T>, 2> panels;
  const auto work_out = [&](const Block& block) {
    for (Pass<T>& pass : passes)
      pass.sums.assign(rounded_up(block.rows, kTileRows) * block.stride, 0);
    for (int64_t first = 0; first < depth(); first += kBlockTerms) {
      const int64_t terms = std::min(kBlockTerms, depth() - first);
      sides_[0].list_places<kTileRows>(block.batch, block.first_row, block.rows, first, terms,
                                       places[0]);
      sides_[1].list_places<kTileColumns>(block.batch, block.first_column, block.columns, first,
                                          terms, places[1]);
      for (Pass<T>& pass : passes) {
        for (const size_t s : {0, 1}) pack(pass.factors[sides_[s].factor], places[s], panels[s]);
        add_products(panels[0].data(), panels[1].data(), block, terms, pass.sums.data());
      }
    }
  };
  const int64_t rows = std::ssize(result_.by_line);
  const int64_t columns = std::ssize(result_.by_depth);
  for (int64_t batch = 0; batch < std::ssize(result_.by_batch); ++batch) {
    for (int64_t row = 0; row < rows; row += kBlockLines) {
      for (int64_t column = 0; column < columns; column += kBlockLines) {
        const int64_t width = std::min(kBlockLines, columns - column);
        const Block block{batch,  row,   std::min(kBlockLines, rows - row),
                          column, width, rounded_up(width, kTileColumns)};
        work_out(block);
        visit(block);
      }
    }
  }
}

template void MatrixForm::for_each_block(std::span<Pass<double>>,
                                         const std::function<void(const Block&)>&) const;
template void MatrixForm::for_each_block(std::span<Pass<Wide>>,
                                         const std::function<void(const Block&)>&) const;

}  // namespace opconform
