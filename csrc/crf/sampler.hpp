// Gibbs sampling of single variables and pairs. Every draw follows the exact conditional, and the
// state is always an allowed labelling, so differences of scores are finite.
//
// A step draws u and keeps its labels if u < stay, their probability. Where stay > 1/2 it can only
// grow as the temperature falls, so it is remembered until a neighbour changes, and most steps of
// a cool chain end at that comparison. The rest go on with the same u.
#pragma once

#include "pair_draw.hpp"
#include "state.hpp"

namespace nsr::NSR_TARGET {

// What a step that changed the labelling did.
struct Move {
  Pair variables;  // the second is -1 for a single variable
  Pair old_labels;
  float gain;  // in score
};

template <class Edges>
class Sampler {
 public:
  Sampler(const Graph& graph, const Sampling& sampling)
      : graph_(graph),
        shape_(graph.labels()),
        edges_(graph.labels()),
        trace_(sampling.trace),
        trace_every_(sampling.trace_every),
        random_(sampling.seed),
        state_(graph),
        first_(shape_.width),
        second_(shape_.width) {
    if (!sampling.blocks.empty()) pair_draw_.emplace(graph.labels());
    steps_.reserve(graph.variables() + sampling.blocks.size());
    for (int variable = 0; variable < graph.variables(); ++variable) {
      steps_.push_back({{variable, -1}});
    }
    for (const Pair block : sampling.blocks) steps_.push_back(pair_step(block));
    order_.resize(steps_.size());
    std::iota(order_.begin(), order_.end(), 0);
  }

  const Labels& labels() const { return state_.labels(); }
  Random& random() { return random_; }

  // Starts from an allowed labelling. Each variable that `redraw` selects then takes a uniformly
  // random label, among those that keep the labelling allowed.
  template <class Predicate>
  void start(Labels labels, Predicate&& redraw) {
    for (int variable = 0; variable < graph_.variables(); ++variable) {
      if (!redraw(variable)) continue;
      do {
        labels[variable] = random_.below(shape_.labels);
      } while (!is_allowed_at(variable, labels));
    }
    state_.reset(std::move(labels));
    if (trace_every_) record({-1, -1});
  }

  // Resamples every variable and block once, in random order, at inverse temperature beta, which
  // must not fall within a run. Calls observer.moved(move) on a change, and observer.stepped().
  template <class Observer>
  void cycle(float beta, Observer& observer) {
    Random random = random_.split();  // a local one stays in a register
    for (int k = static_cast<int>(order_.size()); k > 1; --k) {
      std::swap(order_[k - 1], order_[random.below(k)]);
    }
    for (const int index : order_) {
      Step& step = steps_[index];
      const auto [first, second] = step.variables;
      const int64_t changed_at =
          std::max(state_.changed_at(first), state_.changed_at(second < 0 ? first : second));
      step.stay *= float(step.weighed_at >= changed_at);
      const float u = random.uniform();
      if (u >= step.stay) {
        Move move;
        if (second < 0 ? resample_one(step, beta, u, move) : resample_pair(step, beta, u, move)) {
          observer.moved(move);
        }
      }
      observer.stepped();
      if (trace_every_ && ++traced_steps_ % trace_every_ == 0) record(step.variables);
    }
  }

 private:
  struct Step {
    Pair variables;
    int64_t weighed_at = 0;
    float stay = 0;  // 0 if not remembered
    // For pairs:
    float table_peak = 0;
    const float* table = nullptr;  // [label of first, label of second]
    bool enumerated = false;       // whether `stay` came from enumerate or from propose
  };

  // Rounds of rejection sampling that together cost about as much as enumerating a pair's labels.
  static constexpr int kProposals = 6;

  Step pair_step(Pair block) {
    Step step{block};
    step.table = state_.table_between(block);
    if (!step.table) {
      zeros_.resize(graph_.table_size() + kOverread);
      step.table = zeros_.data();
    }
    step.table_peak = edges_.peak(step.table);
    return step;
  }

  bool is_allowed_at(int variable, const Labels& labels) const {
    if (graph_.unary(variable)[labels[variable]] == kForbidden) return false;
    if (!graph_.has_forbidden_pairs()) return true;
    for (const Arc arc : graph_.arcs(variable)) {
      if (graph_.pair_score(arc, labels[variable], labels[arc.neighbour]) == kForbidden)
        return false;
    }
    return true;
  }

  void remember(Step& step, float stay) const {
    step.stay = stay > 0.5f ? stay : 0;
    step.weighed_at = state_.now();
  }

  NSR_INLINE bool resample_one(Step& step, float beta, float u, Move& move) {
    const int variable = step.variables.first, old_label = labels()[variable];
    state_.condition(variable, -1, first_.scores());
    first_.weigh(beta, old_label);
    remember(step, first_.own() / first_.total());
    const int label = first_.pick(u * first_.total());
    if (label == old_label) return false;
    move = {step.variables, {old_label, -1}, first_.scores()[label] - first_.scores()[old_label]};
    state_.assign(variable, label);
    return true;
  }

  // p(a, b) is proportional to exp(beta * (first[a] + second[b] + table[a, b])).
  bool resample_pair(Step& step, float beta, float u, Move& move) {
    const auto [first, second] = step.variables;
    const Pair old_labels{labels()[first], labels()[second]};
    state_.condition(first, second, first_.scores());
    state_.condition(second, first, second_.scores());
    const Pair drawn = step.enumerated && step.stay > 0 ? enumerate(step, beta, u, old_labels)
                                                        : propose(step, beta, u, old_labels);
    if (drawn.first == old_labels.first && drawn.second == old_labels.second) return false;
    move = {step.variables, old_labels, pair_score(step, drawn) - pair_score(step, old_labels)};
    state_.assign(first, drawn.first);
    state_.assign(second, drawn.second);
    return true;
  }

  float table_score(const Step& step, Pair labels) const {
    return graph_.layout().cell(labels.first, labels.second).read(step.table);
  }

  float pair_score(const Step& step, Pair labels) {
    return first_.scores()[labels.first] + second_.scores()[labels.second] +
           table_score(step, labels);
  }

  // Rejection sampling in O(L). The envelope is exact at the current labels, and elsewhere puts the
  // table's peak in place of its cell, which makes the two variables independent.
  Pair propose(Step& step, float beta, float u, Pair labels) {
    first_.weigh(beta, labels.first);
    second_.weigh(beta, labels.second);
    const float own =
        first_.own() * second_.own() * exp(beta * (table_score(step, labels) - step.table_peak));
    const float second_moves = first_.own() * second_.others();
    const float total = own + second_moves + first_.others() * second_.total();
    if (total < 1e-20f) return enumerate(step, beta, u, labels);  // underflow could matter
    remember(step, own / total);
    step.enumerated = false;
    for (int round = 0; round < kProposals; ++round, u = random_.uniform()) {
      if (u * total < own) return labels;
      Pair proposal = labels;
      if (u * total < own + second_moves) {
        proposal.second = second_.pick_other(random_.uniform() * second_.others());
      } else {
        proposal.first = first_.pick_other(random_.uniform() * first_.others());
        proposal.second = second_.pick(random_.uniform() * second_.total());
      }
      if (random_.uniform() < exp(beta * (table_score(step, proposal) - step.table_peak))) {
        return proposal;
      }
    }
    return enumerate(step, beta, u, labels);
  }

  Pair enumerate(Step& step, float beta, float u, Pair labels) {
    const DrawnPair drawn =
        pair_draw_->draw({first_.scores(), second_.scores(), step.table, beta}, labels, u, random_);
    remember(step, drawn.stay);
    step.enumerated = true;
    return drawn.labels;
  }

  void record(Pair variables) {
    trace_->insert(trace_->end(), {variables.first, variables.second});
    trace_->insert(trace_->end(), labels().begin(), labels().end());
  }

  const Graph& graph_;
  const RowShape shape_;
  const Edges edges_;
  Trace* const trace_;
  const int trace_every_;
  int64_t traced_steps_ = 0;
  Random random_;
  State<Edges> state_;
  std::vector<float> zeros_;  // the table of a block that is no edge
  std::vector<Step> steps_;
  std::vector<int> order_;
  Categorical first_, second_;
  std::optional<PairDraw<Edges>> pair_draw_;
};

}  // namespace nsr::NSR_TARGET
