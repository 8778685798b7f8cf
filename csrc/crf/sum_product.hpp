// Sum-product belief propagation: exact on trees, where it is the forward-backward algorithm, and
// loopy on the core. With all scores multiplied by beta,
//
//   belief_i       = unary_i + sum_j message_ji
//   message_ij(b)  = log sum_a exp(belief_i(a) - message_ji(a) + table_ij(a, b)) - peak
//
// Tables are exponentiated once, so the sum is a product of a vector and a matrix. Messages stay
// logarithms, and a sum that comes near underflow is redone in logarithms.
#pragma once

#include "rows.hpp"
#include "semirings.hpp"

namespace nsr::NSR_TARGET {

template <class Edges>
class SumProduct {
 public:
  SumProduct(const Graph& graph, const Topology& topology)
      : graph_(graph),
        topology_(topology),
        shape_(graph.labels()),
        edges_(graph.labels()),
        unary_(padded_unary(graph, shape_)),
        weights_(graph.links().size(), graph.table_size() + kLanes),
        beliefs_(graph.variables(), shape_.width),
        gathered_(graph.variables(), shape_.width),
        messages_(2 * graph.links().size(), shape_.width),
        cavity_(1, shape_.width),
        scratch_(3, shape_.width),
        table_peaks_(graph.links().size()),
        moves_into_(graph.variables()),
        arc_moves_(2 * graph.links().size()) {}

  void set_temperature(double temperature) {
    const float beta = beta_ = static_cast<float>(1 / temperature);
    for (size_t link = 0; link < graph_.links().size(); ++link) {
      const float* table = graph_.links()[link].table;
      if (!has_peaks_) table_peaks_[link] = edges_.peak(table);
      const float peak = table_peaks_[link];
      if (peak == kForbidden) throw_nothing_allowed();
      edges_.exponentiate(table, peak, beta, weights_[link]);
    }
    has_peaks_ = true;
  }

  // Forbids the labels outside gold's sets.
  void clamp(const Gold& gold) {
    for (int variable = 0; variable < graph_.variables(); ++variable) {
      gold.narrow(variable, unary_[variable], shape_.labels);
    }
  }

  // Computes all beliefs. Returns log Z if the graph has no loops.
  double run(Convergence convergence) {
    double log_z = 0;
    for (int variable = 0; variable < graph_.variables(); ++variable) {
      float* row = gathered_[variable];
      shape_.copy(unary_[variable], row);
      log_z += double{beta_} * shape_.normalise(row);
      for (int k = 0; k < shape_.width; k += kLanes) store(row + k, load(row + k) * beta_);
    }
    for (const auto [variable, arc] : topology_.branches()) {
      log_z += send(gathered_[variable], arc, messages_[arc.id]);
      shape_.add(messages_[arc.id], gathered_[arc.neighbour]);
    }
    for (int index = 0; index < topology_.components(); ++index) {
      const Span<int> component = topology_.component(index);
      if (component.size() > 1) iterate(component, convergence);
      for (const int variable : component) log_z += gather_core(variable);
      log_z += log_total(beliefs_[component[0]]);
    }
    for (size_t k = topology_.branches().size(); k-- > 0;) {
      const auto [variable, arc] = topology_.branches()[k];
      shape_.exclude(beliefs_[arc.neighbour], 1, messages_[arc.id], cavity_[0]);
      send(cavity_[0], {variable, arc.reverse()}, messages_[arc.reverse()]);
      shape_.copy(gathered_[variable], beliefs_[variable]);
      shape_.add(messages_[arc.reverse()], beliefs_[variable]);
      shape_.normalise(beliefs_[variable]);
    }
    return log_z;
  }

  // Log probabilities up to a constant, in a row whose peak is 0.
  const float* belief(int variable) const { return beliefs_[variable]; }

  float beta() const { return beta_; }

  // What a link's second variable believes apart from that link. The row lasts until the next call.
  float* without_link(int link) {
    shape_.exclude(beliefs_[graph_.links()[link].second], 1, messages_[2 * link], cavity_[0]);
    return cavity_[0];
  }

  // Its belief, with a peak of 0, given a label of the first variable that is not ruled out. Null
  // if no label goes with that one.
  const float* conditional(int link, int first_label) {
    float* row = without_link(link);
    edges_.add_slice(graph_.links()[link].table, kFromSecond, first_label, row, beta_);
    if (shape_.peak(row) == kForbidden) return nullptr;
    shape_.normalise(row);
    return row;
  }

  // log sum_a exp(row[a]), for a row whose peak is 0. The 1 is kept out of the sum, so that a
  // probability of 1 - 1e-12 still differs from 1.
  float log_total(const float* row) const {
    Vec rest{}, peaks{};
    for (int k = 0; k < shape_.width; k += kLanes) {
      const Vec scores = load(row + k);
      rest += scores == 0 ? Vec{} : exp(scores);
      peaks += scores == 0 ? splat(1) : Vec{};
    }
    const float excess = sum_of(peaks) - 1 + sum_of(rest);
    if (excess > 0.01f) return log(splat(1 + excess))[0];
    return excess * (1 - excess * (0.5f - excess / 3));
  }

 private:
  // A message is stale if its sender has had news from its other neighbours since it was sent.
  struct Moves {
    int64_t own = 0;    // how often the arc's message has moved by more than the tolerance
    int64_t heard = 0;  // how often its inputs had, when it was last sent
  };

  // Terms under 1e-38 are lost, which a sum above this does not feel.
  static constexpr float kSmallestSum = 1e-30f;
  // Around a loop of hard constraints a message can grow without limit.
  static constexpr float kLowestLoopMessage = -1e4f;

  // Writes the message along an arc, with a peak of 0, and returns the constant taken out of it.
  double send(const float* cavity, Arc arc, float* message) {
    float *weights = scratch_[0], *sums = scratch_[1];
    const float peak = shape_.peak(cavity);
    if (peak == kForbidden) throw_nothing_allowed();
    for (int k = 0; k < shape_.width; k += kLanes) store(weights + k, exp(load(cavity + k) - peak));
    edges_.template pass_through<SumTimes>(weights_[arc.link()], arc, weights, sums);
    const float* receiver = unary_[arc.neighbour];
    Vec doubtful{};
    for (int k = 0; k < shape_.width; k += kLanes) {
      const Vec sum = load(sums + k);
      store(message + k, sum < kSmallestSum ? splat(kForbidden) : log(sum));
      const Ints matters = load(receiver + k) != kForbidden;
      doubtful += (matters & (sum < kSmallestSum)) ? splat(1) : Vec{};
    }
    if (const float count = sum_of(doubtful); count > float(Edges::kSlicesPerLogPass)) {
      if (!scaled_) scaled_.emplace(graph_.layout());
      edges_.template pass_through<LogSum>(scaled_->fill(graph_.table(arc), beta_), arc, cavity,
                                           message);
      return shape_.normalise(message);
    } else if (count > 0) {
      for (int b = 0; b < shape_.labels; ++b) {
        if (sums[b] >= kSmallestSum || receiver[b] == kForbidden) continue;
        message[b] = log_sum(cavity, arc, b) - peak;
      }
    }
    return double{shape_.normalise(message)} + peak + double{beta_} * table_peaks_[arc.link()];
  }

  // log sum_a exp(cavity[a] + beta * (table[a, b] - table's peak))
  float log_sum(const float* cavity, Arc arc, int b) {
    float* row = scratch_[0];
    std::fill_n(row, shape_.width, -table_peaks_[arc.link()]);
    edges_.add_slice(graph_.table(arc), arc, b, row);
    for (int k = 0; k < shape_.width; k += kLanes) {
      store(row + k, load(cavity + k) + beta_ * load(row + k));
    }
    if (shape_.peak(row) == kForbidden) return kForbidden;
    const float peak = shape_.normalise(row);
    return peak + log_total(row);
  }

  float gather_core(int variable) {
    float* belief = beliefs_[variable];
    shape_.copy(gathered_[variable], belief);
    for (const Arc arc : graph_.arcs(variable)) {
      if (topology_.in_core(arc.neighbour)) shape_.add(messages_[arc.reverse()], belief);
    }
    return shape_.normalise(belief);
  }

  // Sweeps up and down, resending only the messages whose inputs moved by more than the tolerance.
  void iterate(Span<int> component, Convergence convergence) {
    for (const int variable : component) {
      moves_into_[variable] = 0;
      for (const Arc arc : graph_.arcs(variable)) {
        if (!topology_.in_core(arc.neighbour)) continue;
        std::fill_n(messages_[arc.id], shape_.width, 0.0f);
        arc_moves_[arc.id] = {0, -1};
      }
    }
    bool moving = true;
    for (int sweep = 0; moving && sweep < convergence.max_sweeps; ++sweep) {
      moving = false;
      for (int k = 0; k < component.size(); ++k) {
        moving |= refresh(component[k], true, convergence.tolerance);
      }
      for (int k = component.size() - 1; k >= 0; --k) {
        moving |= refresh(component[k], false, convergence.tolerance);
      }
    }
  }

  // Resends the stale messages to later, or to earlier, variables. Returns whether one moved.
  bool refresh(int variable, bool later, float tolerance) {
    bool gathered = false, moved = false;
    for (const Arc arc : graph_.arcs(variable)) {
      if ((arc.neighbour > variable) != later || !topology_.in_core(arc.neighbour)) continue;
      const int64_t news = moves_into_[variable] - arc_moves_[arc.reverse()].own;
      if (std::exchange(arc_moves_[arc.id].heard, news) == news) continue;
      if (!std::exchange(gathered, true)) gather_core(variable);
      shape_.exclude(beliefs_[variable], 1, messages_[arc.reverse()], cavity_[0]);
      send(cavity_[0], arc, scratch_[2]);
      if (replace(scratch_[2], messages_[arc.id]) <= tolerance) continue;
      moved = true;
      ++arc_moves_[arc.id].own;
      ++moves_into_[arc.neighbour];
    }
    return moved;
  }

  // Stores a message of the core and returns its largest change.
  float replace(const float* fresh, float* message) const {
    const Vec lowest = splat(kLowestLoopMessage);
    Vec largest{};
    for (int k = 0; k < shape_.width; k += kLanes) {
      const Vec value = load(fresh + k), bounded = max(value, lowest);
      const Vec change = bounded - max(load(message + k), lowest);
      largest = max(largest, max(change, -change));
      store(message + k, value == kForbidden ? value : bounded);
    }
    return max_of(largest);
  }

  const Graph& graph_;
  const Topology& topology_;
  const RowShape shape_;
  const Edges edges_;
  Rows unary_;     // [variables, width]
  Rows weights_;   // [links, table]: exp(beta * (table - its peak)), and then zeros
  Rows beliefs_;   // [variables, width]
  Rows gathered_;  // [variables, width]: the unary scores and the messages from children
  Rows messages_;  // [arcs, width], from the arc's owner
  Rows cavity_, scratch_;
  std::optional<ScaledTable> scaled_;
  std::vector<float> table_peaks_;   // [links]
  std::vector<int64_t> moves_into_;  // [variables]
  std::vector<Moves> arc_moves_;     // [arcs]
  float beta_ = 1;
  bool has_peaks_ = false;
};

}  // namespace nsr::NSR_TARGET
