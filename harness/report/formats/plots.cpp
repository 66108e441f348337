#include "harness/report/formats/plots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "harness/system/text.hpp"

namespace opconform {
namespace {

constexpr double kLeft = 44;
constexpr double kRight = 308;
constexpr double kTop = 8;
constexpr double kBottom = 148;
// Shares are drawn on a logarithmic axis, and those beyond its ends are drawn at the ends.
constexpr int kLowestDecade = -4;
constexpr int kHighestDecade = 1;
// By DType. These stay apart under the common kinds of colour blindness.
constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#999999", "#56b4e9",
                              "#e69f00", "#666666", "#332288", "#882255", "#999933"};
static_assert(kColours.size() == kTypeTable.size());

using Shares = std::map<int64_t, double>;

// Both take a fraction of the axis.
double x_at(double fraction) { return kLeft + fraction * (kRight - kLeft); }
double y_at(double fraction) { return kBottom - std::clamp(fraction, 0.0, 1.0) * (kBottom - kTop); }

double y_of_share(double share) {
  const double decade = share > 0 ? std::log10(share) : kLowestDecade;
  return y_at((decade - kLowestDecade) / (kHighestDecade - kLowestDecade));
}

const char* colour_of(DType dtype) { return kColours.at(static_cast<size_t>(dtype)); }

std::string rule(double y, std::string_view label, bool marked) {
  return fmt::format(
      "<path class='{0}' d='M{1} {2:.1f}H{3}'/><text x='{4}' y='{5:.1f}' "
      "text-anchor='end'>{6}</text>",
      marked ? "mark" : "grid", kLeft, y, kRight, kLeft - 5, y + 3, label);
}

std::string x_label(double x, std::string_view label, double below = 14) {
  return fmt::format("<text x='{:.1f}' y='{}' text-anchor='middle'>{}</text>", x, kBottom + below,
                     label);
}

std::string figure(const std::string& title, const std::string& axis, const std::string& marks) {
  return fmt::format(
      "<figure><figcaption>{0}</figcaption>"
      "<svg viewBox='0 0 325 182' role='img' aria-label='{0}'>{1}{2}</svg></figure>\n",
      html_text(title), marks, x_label(x_at(0.5), axis, 29));
}

std::string length_text(int exponent) {
  const int unit = std::min(exponent / 10, 3);
  return fmt::format("{}{}", int64_t{1} << (exponent - 10 * unit),
                     std::array{"", "K", "M", "G"}[unit]);
}

std::string series(DType dtype, const Shares& shares, double octaves) {
  std::string points;
  std::string dots;
  for (const auto& [length, share] : shares) {
    const double x = x_at(std::log2(length) / octaves);
    points += fmt::format("{:.1f},{:.1f} ", x, y_of_share(share));
    dots += fmt::format(
        "<circle cx='{:.1f}' cy='{:.1f}' r='2.2'><title>{}, up to {}: {:.3g}</title></circle>", x,
        y_of_share(share), name_of(dtype), counted(length, "term"), share);
  }
  return fmt::format("<g fill='{0}'><polyline fill='none' stroke='{0}' points='{1}'/>{2}</g>",
                     colour_of(dtype), points, dots);
}

std::string error_plot(const std::string& op, const std::map<DType, Shares>& by_dtype) {
  int octaves = 4;
  for (const auto& [dtype, shares] : by_dtype) {
    octaves = std::max(octaves, std::ilogb(shares.rbegin()->first));
  }
  std::string marks = rule(y_at(0), "&#8804;1e-4", false) + rule(y_at(1), "&#8805;10", false) +
                      rule(y_of_share(1), "bound", true);
  for (const double share : {0.001, 0.01, 0.1}) {
    marks += rule(y_of_share(share), fmt::format("{}", share), false);
  }
  for (int exponent = 0; exponent <= std::min(octaves, 62); exponent += (octaves + 5) / 6) {
    marks += x_label(x_at(1.0 * exponent / octaves), length_text(exponent));
  }
  for (const auto& [dtype, shares] : by_dtype) marks += series(dtype, shares, octaves);
  return figure(op, "terms in one element", marks);
}

// Errors are drawn from a sixteenth of a place up, on a logarithmic axis.
std::string function_plot(const std::string& op, const std::map<DType, FunctionErrors>& by_dtype) {
  constexpr double kLeastOctave = -4;
  constexpr double kMostOctaves = 32;
  const int side = FunctionErrors::binade_of(DBL_MAX);
  double top = 4;
  for (const auto& [dtype, errors] : by_dtype) {
    top = std::clamp(std::ceil(std::log2(std::max(errors.worst().ulps, errors.budget) + 1)), top,
                     kMostOctaves);
  }
  const auto y_of = [&](double ulps) {
    return y_at((std::log2(ulps) - kLeastOctave) / (top - kLeastOctave));
  };
  const auto x_of = [&](int binade) { return x_at(0.5 + 0.5 * binade / side); };
  std::string marks;
  for (int octave = -1; octave <= top; octave += static_cast<int>(top) / 6 + 1) {
    marks +=
        rule(y_of(std::ldexp(1, octave)),
             octave < 10 ? fmt::format("{}", std::ldexp(1, octave)) : fmt::format("2^{}", octave),
             false);
  }
  for (const double input : {-65536.0, -1.0, 0.0, 1.0, 65536.0}) {
    marks += x_label(x_of(FunctionErrors::binade_of(input)), fmt::format("{}", input));
  }
  for (const auto& [dtype, errors] : by_dtype) {
    marks += fmt::format("<g fill='{}'>", colour_of(dtype));
    if (errors.budget > 0) {
      marks += fmt::format(
          "<path stroke='{}' stroke-dasharray='4 3' d='M{} {:.1f}H{}'><title>{} budget: "
          "{:.3g}</title></path>",
          colour_of(dtype), kLeft, y_of(errors.budget), kRight, name_of(dtype), errors.budget);
    }
    for (const auto& [binade, worst] : errors.by_binade) {
      marks += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='1.6'><title>{}: {}</title></circle>",
                           x_of(binade), y_of(worst.ulps), name_of(dtype),
                           largest_error_text({{{binade, worst}}}));
    }
    marks += "</g>";
  }
  return figure(op, "input, by binade", marks);
}

std::string legend_of(DType dtype) {
  return fmt::format("<span style='color:{}'>&#9679;</span> {} ", colour_of(dtype), name_of(dtype));
}

std::string distribution_plot(const std::string& op, DType dtype,
                              const std::vector<int64_t>& bins) {
  const double samples = std::accumulate(bins.begin(), bins.end(), 0.0);
  if (samples == 0) return "";
  const auto count = static_cast<double>(bins.size());
  const double even = samples / count;
  const double top = std::max(1.25 * even, static_cast<double>(std::ranges::max(bins)));
  std::string marks = fmt::format("<g fill='{}'>", colour_of(dtype));
  for (double bin = 0; const int64_t hits : bins) {
    const double y = y_at(static_cast<double>(hits) / top);
    marks += fmt::format(
        "<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}'><title>{}</title></rect>",
        x_at(bin++ / count), y, 0.85 * (kRight - kLeft) / count, kBottom - y, hits);
  }
  marks += "</g>" + rule(y_at(0), "0", false) + rule(y_at(even / top), "even", true) +
           x_label(kLeft, "low") + x_label(kRight, "high");
  return figure(fmt::format("{}, {}", op, name_of(dtype)), fmt::format("{:.0f} samples", samples),
                marks);
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    escaped += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

std::string error_plots(const Report& report) {
  std::map<std::string, std::map<DType, Shares>> by_op;
  std::map<DType, std::string> keys;
  for (const CheckRecord& check : report.checks) {
    const DType dtype = dtype_named(check.dtype);
    for (const auto& [length, share] : check.share_by_length) {
      // Exact results say nothing of how tight a bound is.
      if (share == 0) continue;
      double& worst = by_op[check.op][dtype][length];
      worst = std::max(worst, share);
      keys[dtype] = legend_of(dtype);
    }
  }
  if (by_op.empty()) return "";
  std::string html = "<p>";
  for (const auto& [dtype, key] : keys) html += key;
  html += "</p><div class='plots'>";
  for (const auto& [op, by_dtype] : by_op) html += error_plot(op, by_dtype);
  return html + "</div>";
}

std::string function_plots(const Report& report) {
  std::string plots;
  for (const auto& [op, by_dtype] : function_errors_of(report))
    plots += function_plot(op, by_dtype);
  if (plots.empty()) return "";
  std::string keys;
  for (const DType dtype : real_dtypes()) keys += legend_of(dtype);
  return "<p>" + keys + "</p><div class='plots'>" + plots + "</div>";
}

std::string distribution_plots(const Report& report) {
  std::map<std::pair<std::string, DType>, std::vector<int64_t>> histograms;
  for (const CheckRecord& check : report.checks) {
    std::vector<int64_t>& bins = histograms[{check.op, dtype_named(check.dtype)}];
    bins.resize(std::max(bins.size(), check.histogram.size()));
    std::transform(check.histogram.begin(), check.histogram.end(), bins.begin(), bins.begin(),
                   std::plus());
  }
  std::string html;
  for (const auto& [key, bins] : histograms) html += distribution_plot(key.first, key.second, bins);
  return html.empty() ? "" : "<div class='plots'>" + html + "</div>";
}

}  // namespace opconform
