#include "properties/generate/builder/covering.hpp"

#include <rapidcheck.h>

#include <algorithm>
#include <unordered_set>

#include "properties/generate/draw.hpp"

namespace opconform::builder {
namespace {

const Option& option_at(const Table& table, Cell cell) {
  return table[cell.choice].options[cell.option];
}

// A combination's key is the sum of its cells', so their order does not matter.
uint64_t key_of(Cell cell) { return Stream(cell.choice * 65536 + cell.option).bits(); }

uint64_t key_of(const Combination& cells) {
  uint64_t key = 0;
  for (const Cell cell : cells) key += key_of(cell);
  return key;
}

// The keys of the sets of `size` cells from `first` on, each added to `base`.
void add_subsets(const Combination& cells, size_t first, size_t size, uint64_t base,
                 std::vector<uint64_t>& keys) {
  if (size == 0) return keys.push_back(base);
  for (size_t i = first; i < cells.size(); ++i) {
    add_subsets(cells, i + 1, size - 1, base + key_of(cells[i]), keys);
  }
}

// Starts from one missing combination, and gives each other choice the option that adds most.
Row grown(const Table& table, Combination cells, std::unordered_set<uint64_t>& missing,
          Stream& random) {
  const size_t size = cells.size();
  const auto is_apart = [&](Cell cell) { return option_at(table, cell).stands_apart; };
  const size_t apart = std::stable_partition(cells.begin(), cells.end(), is_apart) - cells.begin();
  const uint64_t base = key_of(Combination(cells.begin(), cells.begin() + apart));
  missing.erase(key_of(cells));
  Row row(table.size(), kOpen);
  for (const Cell cell : cells) row[cell.choice] = cell.option;
  for (const int64_t choice : random.permutation(std::ssize(table))) {
    if (row[choice] != kOpen || apart == size) continue;
    std::vector<uint64_t> partners;
    add_subsets(cells, apart, size - apart - 1, base, partners);
    Cell best{static_cast<int>(choice), kOpen};
    int64_t most = 0;
    for (const int64_t option : random.permutation(std::ssize(table[choice].options))) {
      const Cell cell{best.choice, static_cast<int>(option)};
      if (is_apart(cell) || !can_join(table, cells, cell)) continue;
      const int64_t gain = std::ranges::count_if(
          partners, [&](uint64_t key) { return missing.contains(key + key_of(cell)); });
      if (gain > most) best = cell;
      most = std::max(most, gain);
    }
    if (most == 0) continue;
    for (const uint64_t key : partners) missing.erase(key + key_of(best));
    row[choice] = best.option;
    cells.push_back(best);
  }
  return row;
}

}  // namespace

bool can_join(const Table& table, const Combination& cells, Cell cell) {
  const Option& option = option_at(table, cell);
  return std::ranges::none_of(cells, [&](Cell earlier) {
    const Option& other = option_at(table, earlier);
    return ((option.needs & other.denies) | (option.denies & other.needs)) != 0;
  });
}

std::vector<Combination> combinations_of(const Table& table, int size,
                                         const std::function<bool(const Combination&)>& is_wanted) {
  if (size == 0) return {{}};
  std::vector<Combination> all;
  for (const Combination& start : combinations_of(table, size - 1)) {
    Combination cells = start;
    cells.emplace_back();
    for (int choice = start.empty() ? 0 : start.back().choice + 1; choice < std::ssize(table);
         ++choice) {
      for (int option = 0; option < std::ssize(table[choice].options); ++option) {
        cells.back() = {choice, option};
        if (can_join(table, start, cells.back()) && (!is_wanted || is_wanted(cells)))
          all.push_back(cells);
      }
    }
  }
  return all;
}

std::vector<Row> cover(const Table& table, const std::vector<Combination>& wanted, uint64_t seed) {
  Stream random(seed);
  std::unordered_set<uint64_t> missing;
  for (const Combination& cells : wanted) missing.insert(key_of(cells));
  // The choices with most options set the number of rows, so the others fit in around them.
  std::vector<int64_t> order = random.permutation(std::ssize(wanted));
  std::ranges::stable_sort(order, std::greater<>(), [&](int64_t i) {
    size_t product = 1;
    for (const Cell cell : wanted[i]) product *= table[cell.choice].options.size();
    return product;
  });
  std::vector<Row> rows;
  for (const int64_t i : order) {
    if (missing.contains(key_of(wanted[i])))
      rows.push_back(grown(table, wanted[i], missing, random));
  }
  return rows;
}

Row completed(const Table& table, Row row, uint64_t seed) {
  Combination cells;
  for (int choice = 0; choice < std::ssize(row); ++choice) {
    if (row[choice] >= 0) cells.push_back({choice, row[choice]});
  }
  const bool is_free = cells.empty();
  rc::Random random(seed);
  for (int choice = 0; choice < std::ssize(row); ++choice) {
    if (row[choice] >= 0) continue;
    std::vector<int> usual;
    std::vector<int> possible;
    for (int option = 0; option < std::ssize(table[choice].options); ++option) {
      const Option& candidate = table[choice].options[option];
      if (!can_join(table, cells, {choice, option})) continue;
      possible.push_back(option);
      if (is_free || !candidate.stands_apart) usual.insert(usual.end(), candidate.weight, option);
    }
    if (row[choice] == kLeaning && !usual.empty()) {
      const int heaviest = std::ranges::max(
          usual, {}, [&](int option) { return table[choice].options[option].weight; });
      const auto is_as_heavy = [&](const Option& other) {
        return other.weight == table[choice].options[heaviest].weight;
      };
      if (std::ranges::count_if(table[choice].options, is_as_heavy) == 1)
        usual.insert(usual.end(), usual.size(), heaviest);
    }
    // Options that can meet in pairs may still leave a third choice nothing.
    if (possible.empty()) possible.push_back(0);
    const rc::Gen<int> generator = rc::gen::elementOf(usual.empty() ? possible : usual);
    row[choice] = generator(random.split()).value();
    cells.push_back({choice, row[choice]});
  }
  return row;
}

std::string text_of(const Table& table, Cell cell) {
  return table[cell.choice].name + ": " + option_at(table, cell).name;
}

}  // namespace opconform::builder
