// Tables of choices, and few rows that hold every pair or triple of them.
#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace opconform::builder {

// An option of the last sort meets no other by plan, and is sent once.
enum class Cost { kLow, kHigh, kHighest, kOnce };

struct Option {
  std::string name;
  std::any meaning = {};
  int weight = 1;  // where nothing calls for one option rather than another
  // Two options cannot meet if one needs a trait that the other denies.
  unsigned needs = 0;
  unsigned denies = 0;
  // A costly option, or one that hides the effect of others, stands apart: a row that holds it
  // counts only toward its own combinations.
  bool stands_apart = false;
  Cost cost = Cost::kLow;
};

struct Choice {
  std::string name;
  std::vector<Option> options;  // one of which meets any other
  // Backends tend to have a kernel for each option, so even the costliest sizes meet them all.
  bool picks_a_kernel = false;
};

using Table = std::vector<Choice>;

struct Cell {
  int choice;
  int option;
};
// In the table's order.
using Combination = std::vector<Cell>;
// An option for each choice.
using Row = std::vector<int>;
constexpr int kOpen = -1;
// Open, and more often than not the choice's heaviest option, if it has one.
constexpr int kLeaning = -2;

// Whether the option can meet each of these.
bool can_join(const Table& table, const Combination& cells, Cell cell);

// Every combination of `size` options that can meet.
std::vector<Combination> combinations_of(
    const Table& table, int size, const std::function<bool(const Combination&)>& is_wanted = {});

// Rows that hold each of these combinations of one size, open wherever any option will do.
std::vector<Row> cover(const Table& table, const std::vector<Combination>& wanted, uint64_t seed);

// The row with its open choices drawn by weight. Only a row that is all open may get an option
// that stands apart.
Row completed(const Table& table, Row row, uint64_t seed);

// "choice: option"
std::string text_of(const Table& table, Cell cell);

}  // namespace opconform::builder
