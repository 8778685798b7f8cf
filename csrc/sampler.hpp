// Gibbs sampling of single variables and pairs. Every draw follows the exact conditional, and the
// state is always an allowed labelling, so differences of scores are finite.
//
// A step draws u and keeps its labels if u < stay, their probability. Where stay > 1/2 it can only
// grow as the temperature falls, so it is remembered until a neighbour changes, and most steps of
// a cool chain end at that comparison. The rest go on with the same u.
#pragma once

#include "categorical.hpp"

namespace nsr::NSR_TARGET {

// What a step that changed the labelling did.
struct Move {
  Pair variables;  // the second is -1 for a single variable
  Pair old_labels;
  float gain;  // in score
};

class Sampler {
 public:
  Sampler(const Graph& graph, const Sampling& sampling)
      : graph_(graph),
        shape_(graph.labels()),
        trace_(sampling.trace),
        random_(sampling.seed),
        unary_(padded_unary(graph, shape_)),
        transposed_(graph.links().size() * graph.table_size() + kOverread, 1),
        changed_at_(graph.variables()),
        first_(shape_.width),
        second_(shape_.width),
        joint_(sampling.blocks.empty() ? kLanes : shape_.labels * shape_.width) {
    index_neighbours();
    steps_.reserve(graph.variables() + sampling.blocks.size());
    for (int variable = 0; variable < graph.variables(); ++variable) {
      steps_.push_back({{variable, -1}});
    }
    for (const Pair block : sampling.blocks) steps_.push_back(pair_step(block));
    order_.resize(steps_.size());
    std::iota(order_.begin(), order_.end(), 0);
  }

  const Labels& labels() const { return labels_; }
  Random& random() { return random_; }

  // Starts from an allowed labelling. Each variable that `redraw` selects then takes a uniformly
  // random label, among those that keep the labelling allowed.
  template <class Predicate>
  void start(const Labels& allowed, Predicate&& redraw) {
    labels_ = allowed;
    for (int variable = 0; variable < graph_.variables(); ++variable) {
      if (!redraw(variable)) continue;
      do {
        labels_[variable] = random_.below(shape_.labels);
      } while (!is_allowed(variable));
    }
    for (Step& step : steps_) step.stay = 0;
    if (trace_) record({-1, -1});
  }

  // Resamples every variable and block once, in random order, at inverse temperature beta, which
  // must not fall within a run. Calls observer.moved(move) on a change, and observer.stepped().
  template <class Observer>
  void cycle(float beta, Observer& observer) {
    for (int k = static_cast<int>(order_.size()); k > 1; --k) {
      std::swap(order_[k - 1], order_[random_.below(k)]);
    }
    for (const int index : order_) {
      Step& step = steps_[index];
      const float u = random_.uniform();
      const auto [first, second] = step.variables;
      const bool fresh =
          step.weighed_at >= std::max(changed_at_[first], changed_at_[second < 0 ? first : second]);
      if (!fresh || u >= step.stay) {
        Move move;
        step.enumerated &= fresh & (step.stay > 0);
        if (second < 0 ? resample_one(step, beta, u, move) : resample_pair(step, beta, u, move)) {
          observer.moved(move);
        }
      }
      observer.stepped();
      if (trace_) record(step.variables);
    }
  }

 private:
  struct Neighbour {
    const float* table;  // [the neighbour's label, own label]
    int variable;
  };

  struct Step {
    Pair variables;
    int64_t weighed_at = 0;
    float stay = 0;  // 0 if not remembered
    // For pairs:
    float table_peak = 0;
    const float* table = nullptr;  // [label of first, label of second]
    bool enumerated = false;       // which of the two ways to draw `stay` belongs to
  };

  // Rounds of rejection sampling that together cost about as much as enumerating a pair's labels.
  static constexpr int kProposals = 6;

  void index_neighbours() {
    const size_t labels = shape_.labels;
    neighbours_.reserve(2 * graph_.links().size());
    neighbour_starts_.push_back(0);
    for (int variable = 0; variable < graph_.variables(); ++variable) {
      for (const Arc arc : graph_.arcs(variable)) {
        const float* table = graph_.table(arc);
        if (arc.from_first()) {
          float* copy = transposed_[arc.link() * graph_.table_size()];
          for (size_t b = 0; b < labels; ++b) {
            for (size_t a = 0; a < labels; ++a) copy[b * labels + a] = table[a * labels + b];
          }
          table = copy;
        }
        neighbours_.push_back({table, arc.neighbour});
      }
      neighbour_starts_.push_back(static_cast<int>(neighbours_.size()));
    }
    std::fill_n(transposed_[graph_.links().size() * graph_.table_size()], kOverread, 0.0f);
  }

  Span<Neighbour> neighbours(int variable) const {
    return {neighbours_.data() + neighbour_starts_[variable],
            neighbours_.data() + neighbour_starts_[variable + 1]};
  }

  Step pair_step(Pair block) {
    Step step{block};
    for (const Neighbour neighbour : neighbours(block.second)) {
      if (neighbour.variable == block.first) step.table = neighbour.table;
    }
    if (!step.table) {
      zeros_.resize(graph_.table_size() + kOverread);
      step.table = zeros_.data();
    }
    step.table_peak = table_peak(step.table, graph_.table_size());
    return step;
  }

  bool is_allowed(int variable) const {
    const int label = labels_[variable];
    if (unary_[variable][label] == kForbidden) return false;
    if (!graph_.has_forbidden_pairs()) return true;
    for (const Arc arc : graph_.arcs(variable)) {
      if (graph_.pair_score(arc, label, labels_[arc.neighbour]) == kForbidden) return false;
    }
    return true;
  }

  // scores[a] = unary[variable, a] + sum over neighbours j, but `excluded`, of table[y_j, a]
  NSR_INLINE void condition(int variable, int excluded, float* scores) const {
    for_each_run(shape_.width, [&](auto count, int start) {
      Vec sums[count()];
      for (int k = 0; k < count; ++k) sums[k] = load(unary_[variable] + start + k * kLanes);
      for (const Neighbour neighbour : neighbours(variable)) {
        if (neighbour.variable == excluded) continue;
        const float* row = neighbour.table + size_t(labels_[neighbour.variable]) * shape_.labels;
        for (int k = 0; k < count; ++k) sums[k] += load(row + start + k * kLanes);
      }
      for (int k = 0; k < count; ++k) store(scores + start + k * kLanes, sums[k]);
    });
  }

  void remember(Step& step, float stay) const {
    step.stay = stay > 0.5f ? stay : 0;
    step.weighed_at = clock_;
  }

  void assign(int variable, int label) {
    if (labels_[variable] == label) return;
    labels_[variable] = label;
    const int64_t now = changed_at_[variable] = ++clock_;
    for (const Neighbour neighbour : neighbours(variable)) changed_at_[neighbour.variable] = now;
  }

  bool resample_one(Step& step, float beta, float u, Move& move) {
    const int variable = step.variables.first, old_label = labels_[variable];
    condition(variable, -1, first_.scores());
    first_.weigh(beta, old_label);
    remember(step, first_.own() / first_.total());
    const int label = first_.pick(u * first_.total());
    if (label == old_label) return false;
    move = {step.variables, {old_label, -1}, first_.scores()[label] - first_.scores()[old_label]};
    assign(variable, label);
    return true;
  }

  // p(a, b) is proportional to exp(beta * (first[a] + second[b] + table[a, b])).
  bool resample_pair(Step& step, float beta, float u, Move& move) {
    const auto [first, second] = step.variables;
    const Pair old_labels{labels_[first], labels_[second]};
    condition(first, second, first_.scores());
    condition(second, first, second_.scores());
    Pair drawn = old_labels;
    if (step.enumerated) {
      drawn = enumerate(step, beta, u, old_labels);
    } else if (!propose(step, beta, u, drawn)) {
      drawn = enumerate(step, beta, random_.uniform(), old_labels);
    }
    if (drawn.first == old_labels.first && drawn.second == old_labels.second) return false;
    move = {step.variables, old_labels, pair_score(step, drawn) - pair_score(step, old_labels)};
    assign(first, drawn.first);
    assign(second, drawn.second);
    return true;
  }

  float table_score(const Step& step, Pair labels) const {
    return step.table[size_t(labels.first) * shape_.labels + labels.second];
  }

  float pair_score(const Step& step, Pair labels) {
    return first_.scores()[labels.first] + second_.scores()[labels.second] +
           table_score(step, labels);
  }

  // Rejection sampling in O(L). The envelope is exact at the current labels, and elsewhere puts the
  // table's peak in place of its cell, which makes the two variables independent.
  bool propose(Step& step, float beta, float u, Pair& labels) {
    first_.weigh(beta, labels.first);
    second_.weigh(beta, labels.second);
    const float own =
        first_.own() * second_.own() * exp(beta * (table_score(step, labels) - step.table_peak));
    const float second_moves = first_.own() * second_.others();
    const float total = own + second_moves + first_.others() * second_.total();
    if (total < 1e-20f) return false;  // weights that underflowed could matter
    remember(step, own / total);
    for (int round = 0; round < kProposals; ++round, u = random_.uniform()) {
      if (u * total < own) return true;
      Pair proposal = labels;
      if (u * total < own + second_moves) {
        proposal.second = second_.pick_other(random_.uniform() * second_.others());
      } else {
        proposal.first = first_.pick_other(random_.uniform() * first_.others());
        proposal.second = second_.pick(random_.uniform() * second_.total());
      }
      if (random_.uniform() < exp(beta * (table_score(step, proposal) - step.table_peak))) {
        labels = proposal;
        return true;
      }
    }
    return false;
  }

  // Weighs all L x L pairs of labels.
  Pair enumerate(Step& step, float beta, float u, Pair labels) {
    const int width = shape_.width;
    for (int a = 0; a < shape_.labels; ++a) {
      const float* row = step.table + size_t(a) * shape_.labels;
      const float first = first_.scores()[a];
      for (int k = 0; k < width; k += kLanes) {
        store(joint_.scores() + a * width + k, first + load(second_.scores() + k) + load(row + k));
      }
    }
    joint_.weigh(beta, labels.first * width + labels.second);
    remember(step, joint_.own() / joint_.total());
    step.enumerated = true;
    const int cell = joint_.pick(u * joint_.total());
    return {cell / width, cell % width};
  }

  void record(Pair variables) {
    trace_->insert(trace_->end(), {variables.first, variables.second});
    trace_->insert(trace_->end(), labels_.begin(), labels_.end());
  }

  const Graph& graph_;
  const RowShape shape_;
  Trace* const trace_;
  Random random_;
  Rows unary_;                // [variables, width]
  Rows transposed_;           // [links * labels * labels], so that a conditional is a sum of rows
  std::vector<float> zeros_;  // the table of a block that is no edge
  std::vector<Neighbour> neighbours_;
  std::vector<int> neighbour_starts_;
  std::vector<Step> steps_;
  std::vector<int> order_;
  Labels labels_;
  int64_t clock_ = 0;                // counts changes of a label
  std::vector<int64_t> changed_at_;  // when each variable, or a neighbour of it, last changed
  Categorical first_, second_, joint_;
};

}  // namespace nsr::NSR_TARGET
