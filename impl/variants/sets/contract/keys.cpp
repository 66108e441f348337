// Arithmetic that needs a contract key. Each comes three times: declared, which is correct;
// undeclared; and declared but worse than the key says.
#include <algorithm>
#include <cmath>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

using Change = std::function<void(Variant&)>;
using MakeWitness = std::function<Witness(Name)>;

constexpr const char* kReducing = "reduce_*sum reduce_mean";

MakeWitness of_terms(const std::vector<double>& terms, int64_t count = 0, Type type = kFloat32) {
  return [=](Name op) {
    if (op.starts_with("reduce_")) {
      return reduction(op, Array(type, {std::max<int64_t>(count, std::ssize(terms))}, terms));
    }
    const Request call = spline(op, {.edges = 1, .inputs = std::ssize(terms), .splines = 1});
    return filled(filled(filled(call, "x", terms), "weight", {1}), "basis", {1});
  };
}

Change summed_by(double (*sum)(Terms, const Arithmetic&)) {
  return [=](Variant& variant) { variant.with([=](Model& model) { model.sum = sum; }); };
}

// Both tensors as sums of bfloat16 parts, and a pass for each pair of parts that is large enough.
auto in_passes(const char* left, const char* right, int parts) {
  return [=](Request& call, const Variant::Plain& plain) {
    const auto part_of = [](Array rest, int part) {
      const Rounder cut(Format::truncated_to(8));
      while (part-- > 0) rest.map([&](double value) { return value - cut(value); });
      rest.map(cut);
      return rest;
    };
    const Rounder round(kFloat32);
    Results total;
    for (int i = parts; i-- > 0;) {
      for (int j = parts - i; j-- > 0;) {
        Request pass = call;
        pass[left] = part_of(call[left], i);
        pass[right] = part_of(call[right], j);
        Results sums = plain(pass);
        for (size_t k = 0; !total.empty() && k < sums[0].reals.size(); ++k) {
          sums[0].reals[k] = round(sums[0].reals[k] + total[0].reals[k]);
        }
        total = std::move(sums);
      }
    }
    return total;
  };
}

Change split_into(int parts) {
  return [=](Variant& variant) {
    variant.at("spline_weighting").around(in_passes("x", "weight", parts));
    variant.at("spline_weighting_backward_x").around(in_passes("grad_out", "weight", parts));
  };
}

// Cuts the smaller addend to the larger one's last place, and then cuts the sum.
double truncated_sum(Terms terms, const Arithmetic& in) {
  const Format single = Format::truncated_to(24);
  if (in.accumulate(1 + 0x1p-30) != 1) return in.accumulate.sum(terms);
  const Rounder cut(single);
  double total = 0;
  for (const double term : terms) {
    const double larger = std::max(std::abs(total), std::abs(term));
    const double place = std::isfinite(larger) && larger > 0 ? single.spacing(larger) : 1;
    total = cut((std::trunc(total / place) + std::trunc(term / place)) * place);
  }
  return total;
}

Change computing_in(Type narrow) {
  return [=](Variant& variant) {
    variant.formats([=](Formats& use) {
      if (use.storage != kFloat32) return;
      use.product = use.compute = use.accumulate = use.store = Format::of(narrow);
    });
    variant.before([=](Request& call) {
      for (auto& [name, tensor] : call.tensors) {
        if (tensor.type == kFloat32) tensor.map(Rounder(narrow));
      }
    });
  };
}

Change times_ones(int bits) {
  return [=](Variant& variant) {
    variant.formats([=](Formats& use) {
      if (use.storage == kFloat32) use.operand = Format::truncated_to(bits);
    });
    summed_by([](Terms terms, const Arithmetic& in) {
      for (double& term : terms) term = in.narrowed(term);
      return in.accumulate.sum(terms);
    })(variant);
  };
}

double running_mean(Terms terms, const Arithmetic& in) {
  double mean = terms.empty() ? NAN : 0;
  for (double count = 0; const double term : terms) {
    mean = in.accumulate(mean + in.compute(in.compute(term - mean) / ++count));
  }
  return mean;
}

double mean_of_halves(Terms terms, const Arithmetic& in) {
  if (terms.size() < 32) return running_mean(terms, in);
  double halves[] = {running_mean(terms.first(terms.size() / 2), in),
                     running_mean(terms.subspan(terms.size() / 2), in)};
  return running_mean(halves, in);
}

Change averaging(double (*mean)(Terms, const Arithmetic&)) {
  return [=](Variant& variant) {
    summed_by(mean)(variant);
    variant.with([](Model& model) {
      model.divide = [](double total, double, const Arithmetic&) { return total; };
    });
  };
}

// Running totals of 4,096 terms, whose results are summed likewise.
double in_levels(Terms terms, const Arithmetic& in) {
  constexpr size_t kBlock = 4096;
  if (terms.size() <= kBlock) return in.accumulate.sum(terms);
  size_t blocks = 0;
  for (size_t first = 0; first < terms.size(); first += kBlock) {
    terms[blocks++] =
        in.accumulate.sum(terms.subspan(first, std::min(kBlock, terms.size() - first)));
  }
  return in_levels(terms.first(blocks), in);
}

struct Behaviour {
  std::string name;
  std::string description;
  Change change;
  MakeWitness witness;
  std::vector<Type> types = {kFloat32};
};

// The correct variant changes `ops`, and the two faults `struck`.
void add_key(Set& set, const std::string& members, const std::string& ops,
             const std::string& struck, const Behaviour& kept, const Behaviour& worse) {
  kept.change(set.correct(kept.name, ops, kept.description).in(kept.types).declares(members));
  kept.change(
      set.fault("undeclared_" + kept.name, struck, kept.description + ", and does not say so")
          .in(kept.types)
          .witness(kept.witness));
  worse.change(set.fault(worse.name, struck, worse.description)
                   .in(worse.types)
                   .declares(members)
                   .witness(worse.witness));
}

void add_weaker_keys(Set& set) {
  const std::string split = "spline_weighting spline_weighting_backward_x spline_conv";
  const MakeWitness ninth_bit = of_terms({1 + 0x1p-8});
  const MakeWitness late_bits = of_terms({1 + 0x1p-8 + 0x1p-20});
  add_key(set, R"("operands": "bfloat16x3")", split, "spline_weighting",
          {"three_bfloat16_products", "splits a product into three", split_into(2), late_bits},
          {"one_product_for_three", "declares three products, and forms one", split_into(1),
           ninth_bit});
  add_key(
      set, R"("operands": "bfloat16x6")", split, "spline_weighting",
      {"six_bfloat16_products", "splits a product into six", split_into(3), of_terms({INFINITY})},
      {"three_products_for_six", "declares six products, and forms three", split_into(2),
       late_bits});
  const Change truncating_store = [](Variant& variant) {
    summed_by(truncated_sum)(variant);
    variant.formats([](Formats& use) { use.store.rounding = Format::Rounding::kTowardZero; });
  };
  add_key(set, R"("adder": "truncating")", std::string("spline_weighting spline_conv ") + kReducing,
          "reduce_sum",
          {"truncating_adder",
           "truncates within each addition",
           summed_by(truncated_sum),
           of_terms({1, 0x1.8p-24}),
           {kFloat32, kFloat16}},
          {"result_truncated_too",
           "declares a truncating adder, and truncates results too",
           truncating_store,
           of_terms({2048, 1.5}, 0, kFloat16),
           {kFloat16}});
  add_key(set, R"("arithmetic": "float16", "accumulate": "float16")", "spline_* reduce_*",
          "spline_weighting reduce_sum",
          {"float32_in_float16", "computes float32 in float16", computing_in(kFloat16), late_bits},
          {"bfloat16_for_float16", "declares float16, and computes in bfloat16",
           computing_in(kBFloat16), ninth_bit});
  add_key(set, R"("operands": "tf32")", kReducing, "reduce_sum",
          {"product_with_ones", "sums by a tf32 product with ones", times_ones(11), late_bits},
          {"bfloat16_product_with_ones", "declares tf32, and sums by a bfloat16 product with ones",
           times_ones(8), ninth_bit});
  add_key(set, R"("mean": "running")", "reduce_mean", "reduce_mean",
          {"running_mean",
           "updates the mean after each term",
           averaging(running_mean),
           of_terms({1, 0, 0, 0}),
           {kFloat32, kFloat16, kFloat64}},
          {"halves_weigh_alike", "merges the running means of unequal halves as equals",
           averaging(mean_of_halves), of_terms({1, 0}, 33)});
}

const Registration kKeysSet("contract", [](Set& set) {
  add_weaker_keys(set);
  const std::string tree = R"("summation": "tree")";
  summed_by(in_levels)(set.correct("tree_of_blocks", kReducing, "sums blocks, and then their sums")
                           .in({kFloat32, kFloat16, kBFloat16, kFloat64})
                           .declares(tree));
  set.fault("running_total_for_tree", kReducing, "promises a tree, and keeps one running total")
      .in({kFloat32})
      .declares(tree)
      .witness(of_terms({0x1.99999ap-4}, 1 << 16));
});

}  // namespace
}  // namespace opconform::impl::variants
