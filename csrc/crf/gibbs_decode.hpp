// Algorithm 1 of Gao and Gormley (2020): annealed Gibbs sampling that keeps the best sample of each
// run, and a majority vote of the runs.
#pragma once

#include "sampler.hpp"

namespace nsr::NSR_TARGET {

// Keeps the best state of a chain, copying only the labels that changed since the last best.
class BestSample {
 public:
  explicit BestSample(const Labels& current)
      : current_(current), best_(current), is_stale_(current.size()) {}

  const Labels& labels() const { return best_; }

  void stepped() {}

  void moved(const Move& move) {
    mark(move.variables.first);
    if (move.variables.second >= 0) mark(move.variables.second);
    lead_ += move.gain;
    if (lead_ <= 0) return;
    for (const int variable : stale_) {
      best_[variable] = current_[variable];
      is_stale_[variable] = false;
    }
    stale_.clear();
    lead_ = 0;
  }

 private:
  void mark(int variable) {
    if (!is_stale_[variable]) stale_.push_back(variable);
    is_stale_[variable] = true;
  }

  const Labels& current_;
  Labels best_;
  double lead_ = 0;  // the current score minus the best
  std::vector<int> stale_, is_stale_;
};

// Gives each variable its most frequent label; ties go to the run with the higher score. Mixing
// runs can break a constraint that each of them keeps, and then the best run stands alone.
inline Labels vote(const Graph& graph, const std::vector<Labels>& runs) {
  std::vector<std::pair<double, size_t>> ranking;
  for (size_t run = 0; run < runs.size(); ++run) ranking.emplace_back(-graph.score(runs[run]), run);
  std::sort(ranking.begin(), ranking.end());
  const Labels& best_run = runs[ranking[0].second];
  Labels result = best_run;
  std::vector<int> votes(graph.labels());
  for (int variable = 0; variable < graph.variables(); ++variable) {
    for (const Labels& run : runs) ++votes[run[variable]];
    for (const auto& ranked : ranking) {
      const int label = runs[ranked.second][variable];
      if (votes[label] > votes[result[variable]]) result[variable] = label;
    }
    for (const Labels& run : runs) votes[run[variable]] = 0;
  }
  return graph.score(result) == kForbidden ? best_run : result;
}

template <class Edges>
Labels gibbs_decode(const Graph& graph, const Sampling& sampling, const Annealing& annealing) {
  [[maybe_unused]] const FlushToZero flush;
  const Labels allowed = any_allowed(graph);
  Sampler<Edges> sampler(graph, sampling);
  std::vector<Labels> runs;
  for (int run = 0; run < annealing.runs; ++run) {
    sampler.start(allowed, [](int) { return true; });
    BestSample best(sampler.labels());
    double temperature = annealing.temperature;
    for (int cycle = 0; cycle < sampling.cycles; ++cycle, temperature *= annealing.factor) {
      sampler.cycle(static_cast<float>(1 / std::clamp(temperature, 1e-20, 1e20)), best);
    }
    runs.push_back(best.labels());
  }
  return vote(graph, runs);
}

}  // namespace nsr::NSR_TARGET
