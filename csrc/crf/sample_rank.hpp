// Algorithm 2 of Gao and Gormley (2020): the SampleRank loss and its gradient. With d(y) the number
// of labels of y outside their gold sets, each step from y to y' adds
//
//   pairwise: [margin |d(y') - d(y)| + score(worse) - score(better)]+   if d(y') != d(y)
//   gold:     [margin d(y') + score(y') - score(reference)]+            if d(y') > 0
//
// The reference is the sample, with each wrong label replaced by that of the target: the best
// labelling inside the sets. So a right label is never pushed towards another right one. A step
// whose reference is forbidden has no gold term. A step costs the degree of what it changes.
#pragma once

#include "map_decode.hpp"
#include "sampler.hpp"

namespace nsr::NSR_TARGET {

class RankingLoss {
 public:
  RankingLoss(const Graph& graph, const Gold& gold, const Labels& target, const Labels& sample,
              const RankingTerms& terms, Tables gradient)
      : graph_(graph), gold_(gold), target_(target), sample_(sample), terms_(terms) {
    factors_.reserve(graph.variables() + graph.links().size());
    for (int variable = 0; variable < graph.variables(); ++variable) {
      factors_.push_back(
          {graph.unary(variable), gradient.unary + size_t(variable) * graph.labels()});
      place(factors_.back(), {sample[variable]}, {reference(variable)});
      errors_ += is_wrong(variable, sample[variable]);
    }
    for (const Link& link : graph.links()) {
      factors_.push_back({link.table, gradient.pairwise + link.edge * graph.table_size()});
      place(factors_.back(), graph.layout().cell(sample[link.first], sample[link.second]),
            graph.layout().cell(reference(link.first), reference(link.second)));
    }
    update_gold_term();
  }

  void moved(const Move& move) {
    changes_.clear();
    gain_ = 0;
    const int errors_before = errors_;
    relabel(move.variables.first, move.old_labels.first);
    if (move.variables.second >= 0) relabel(move.variables.second, move.old_labels.second);
    add_pairwise_term(errors_ - errors_before);
    update_gold_term();
  }

  void stepped() {
    gold_loss_ += gold_term_;
    violations_ += gold_term_ > 0;
  }

  // Completes the gradient and returns the loss.
  double finish() {
    for (Factor& factor : factors_) settle(factor);
    return terms_.pairwise_weight * pairwise_loss_ + terms_.gold_weight * gold_loss_;
  }

 private:
  struct Factor {
    const float* scores;
    float* gradient;
    Cell cell{}, reference_cell{};
    int64_t settled = 0;  // the violations that its gradient already counts
  };
  struct Change {
    float* gradient;
    Cell old_cell, new_cell;
  };

  int reference(int variable) const {
    return is_wrong(variable, sample_[variable]) ? target_[variable] : sample_[variable];
  }
  bool is_wrong(int variable, int label) const { return !gold_.allows(variable, label); }

  // Every violation of the gold margin adds 1 to each factor's cell and takes 1 from its reference
  // cell. That is put off until either cell moves.
  void settle(Factor& factor) const {
    if (!(factor.cell == factor.reference_cell)) {
      const float due = static_cast<float>(terms_.gold_weight * (violations_ - factor.settled));
      factor.cell.add(due, factor.gradient);
      factor.reference_cell.add(-due, factor.gradient);
    }
    factor.settled = violations_;
  }

  void count(const Factor& factor, int sign) {
    const float reference_score = factor.reference_cell.read(factor.scores);
    if (reference_score == kForbidden) {
      forbidden_references_ += sign;
    } else {
      lead_ += sign * (double{factor.cell.read(factor.scores)} - reference_score);
    }
  }

  void place(Factor& factor, Cell cell, Cell reference_cell) {
    factor.cell = cell;
    factor.reference_cell = reference_cell;
    count(factor, +1);
  }

  void move_factor(Factor& factor, Cell cell, Cell reference_cell) {
    // The link inside a block is met twice.
    if (cell == factor.cell && reference_cell == factor.reference_cell) return;
    settle(factor);
    count(factor, -1);
    gain_ += double{cell.read(factor.scores)} - factor.cell.read(factor.scores);
    changes_.push_back({factor.gradient, factor.cell, cell});
    place(factor, cell, reference_cell);
  }

  void relabel(int variable, int old_label) {
    const int label = sample_[variable], right = reference(variable);
    if (label == old_label) return;
    errors_ += is_wrong(variable, label) - is_wrong(variable, old_label);
    move_factor(factors_[variable], {label}, {right});
    for (const Arc arc : graph_.arcs(variable)) {
      move_factor(factors_[graph_.variables() + arc.link()],
                  graph_.cell(arc, label, sample_[arc.neighbour]),
                  graph_.cell(arc, right, reference(arc.neighbour)));
    }
  }

  void add_pairwise_term(int new_errors) {
    const int sign = new_errors > 0 ? 1 : -1;  // +1 if the new sample is the worse one
    const double term = sign * (terms_.margin * new_errors + gain_);
    if (new_errors == 0 || term <= 0) return;
    pairwise_loss_ += term;
    const float slope = static_cast<float>(sign * terms_.pairwise_weight);
    for (const Change change : changes_) {
      change.new_cell.add(slope, change.gradient);
      change.old_cell.add(-slope, change.gradient);
    }
  }

  void update_gold_term() {
    const bool applies = errors_ > 0 && forbidden_references_ == 0;
    gold_term_ = applies ? std::max(terms_.margin * errors_ + lead_, 0.0) : 0;
  }

  const Graph& graph_;
  const Gold& gold_;
  const Labels &target_, &sample_;
  const RankingTerms terms_;
  std::vector<Factor> factors_;  // the variables, then the links
  std::vector<Change> changes_;  // of the last move
  double gain_ = 0;              // of the last move
  double lead_ = 0;              // score(sample) - score(reference), over allowed reference cells
  int errors_ = 0, forbidden_references_ = 0;
  int64_t violations_ = 0;
  double gold_term_ = 0, gold_loss_ = 0, pairwise_loss_ = 0;
};

// The best labelling inside the sets. Without choices any allowed one serves, since a variable then
// has one right label or no wrong one.
template <class Edges>
Labels find_target(const Graph& graph, const Gold& gold) {
  constexpr int kMaxSweeps = 10;  // a proof is not needed
  if (!gold.has_choices()) {
    std::optional<Labels> found = find_allowed(graph, gold.labels());
    if (!found) throw_gold_forbidden();
    return std::move(*found);
  }
  std::vector<float> unary(graph.unary(0), graph.unary(graph.variables()));
  for (int variable = 0; variable < graph.variables(); ++variable) {
    gold.narrow(variable, &unary[size_t(variable) * graph.labels()], graph.labels());
  }
  GraphArrays inside = graph.arrays();
  inside.unary = unary.data();
  try {
    return map_decode<Edges>(Graph(inside), kMaxSweeps).labels;
  } catch (const NothingAllowed&) {
    throw_gold_forbidden();
  }
}

template <class Edges>
double sample_rank(const Graph& graph, const Gold& gold, const Sampling& sampling,
                   const RankingTerms& terms, Tables gradient) {
  [[maybe_unused]] const FlushToZero flush;
  const Labels target = find_target<Edges>(graph, gold);
  Sampler<Edges> sampler(graph, sampling);
  const float share_copied = sampler.random().uniform();
  sampler.start(target, [&](int variable) {
    return gold.allows_all(variable) || sampler.random().uniform() >= share_copied;
  });
  RankingLoss loss(graph, gold, target, sampler.labels(), terms, gradient);
  for (int cycle = 0; cycle < sampling.cycles; ++cycle) sampler.cycle(1, loss);
  const double total = loss.finish();
  graph.copy_to_parallel_edges(gradient.pairwise);
  return total;
}

}  // namespace nsr::NSR_TARGET
