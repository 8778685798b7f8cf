#include "search.hpp"

#include <algorithm>
#include <stdexcept>

namespace nsr {
namespace {

constexpr int64_t kBacktrackingCells = 500'000'000;

class Search {
 public:
  explicit Search(const Graph& graph)
      : graph_(graph),
        labels_(graph.labels()),
        open_(size_t(graph.variables()) * labels_),
        open_counts_(graph.variables()),
        queued_(graph.variables()),
        constrains_(graph.links().size()) {
    for (size_t k = 0; graph.has_forbidden_pairs() && k < constrains_.size(); ++k) {
      const float *table = graph.links()[k].table, *end = table + graph.table_size();
      constrains_[k] = std::find(table, end, kForbidden) != end;
    }
    // Without backtracking an arc is visited at most once for each label of its owner.
    budget_ =
        4 * int64_t(constrains_.size() + graph.variables()) * (labels_ + 1) +
        kBacktrackingCells / (int64_t{labels_} * (graph.layout().is_typed ? 16 : labels_) + 16);
  }

  std::optional<Labels> run(const Labels& fixed) {
    if (!open_labels(fixed) || !propagate()) return std::nullopt;
    // Each connected set of constraints is solved alone, so that a dead end never undoes another.
    std::vector<char> reached(graph_.variables());
    std::vector<int> group;
    for (int start = 0; start < graph_.variables(); ++start) {
      if (reached[start]) continue;
      collect_group(start, reached, group);
      if (!solve(group)) return std::nullopt;
    }
    Labels result(graph_.variables());
    for (int variable = 0; variable < graph_.variables(); ++variable) {
      result[variable] = best_open_label(variable);
    }
    return result;
  }

 private:
  struct Closure {
    int variable, label;
  };
  struct Choice {
    int variable, label;
    size_t position, closures;  // what to restore when the choice is undone
  };

  char& is_open(int variable, int label) { return open_[size_t(variable) * labels_ + label]; }

  bool open_labels(const Labels& fixed) {
    for (int variable = 0; variable < graph_.variables(); ++variable) {
      for (int label = 0; label < labels_; ++label) {
        const bool agrees = fixed[variable] == kUnknown || fixed[variable] == label;
        is_open(variable, label) = agrees && graph_.unary(variable)[label] != kForbidden;
        open_counts_[variable] += is_open(variable, label);
      }
      if (open_counts_[variable] == 0) return false;
      enqueue(variable);
    }
    return true;
  }

  void collect_group(int start, std::vector<char>& reached, std::vector<int>& group) const {
    group.assign(1, start);
    reached[start] = true;
    for (size_t k = 0; k < group.size(); ++k) {
      for (const Arc arc : graph_.arcs(group[k])) {
        if (!constrains_[arc.link()] || reached[arc.neighbour]) continue;
        reached[arc.neighbour] = true;
        group.push_back(arc.neighbour);
      }
    }
  }

  bool solve(const std::vector<int>& group) {
    if (group.size() == 1) return true;
    std::vector<Choice> choices;
    int culprit = group[0];  // of the last dead end: trying it first finds the cause sooner
    for (size_t position = 0; position < group.size();) {
      const int variable = open_counts_[culprit] > 1 ? culprit : group[position];
      if (open_counts_[variable] == 1) {
        ++position;
        continue;
      }
      const int chosen = best_open_label(variable);
      choices.push_back({variable, chosen, position, closures_.size()});
      for (int label = 0; label < labels_; ++label) {
        if (label != chosen && is_open(variable, label)) close(variable, label);
      }
      while (!propagate()) {
        if (choices.empty()) return false;
        const Choice undone = choices.back();
        choices.pop_back();
        reopen(undone.closures);
        close(undone.variable, undone.label);
        position = undone.position;
        culprit = variable;
      }
    }
    closures_.clear();
    return true;
  }

  int best_open_label(int variable) {
    const float* scores = graph_.unary(variable);
    int best = -1;
    for (int label = 0; label < labels_; ++label) {
      if (is_open(variable, label) && (best < 0 || scores[label] > scores[best])) best = label;
    }
    return best;
  }

  void enqueue(int variable) {
    if (!queued_[variable]) queue_.push_back(variable);
    queued_[variable] = true;
  }

  void close(int variable, int label) {
    is_open(variable, label) = false;
    --open_counts_[variable];
    closures_.push_back({variable, label});
    enqueue(variable);
  }

  void reopen(size_t closures_kept) {
    for (; closures_.size() > closures_kept; closures_.pop_back()) {
      is_open(closures_.back().variable, closures_.back().label) = true;
      ++open_counts_[closures_.back().variable];
    }
  }

  // Closes labels that no open label of a neighbour allows. False if a variable has none left.
  bool propagate() {
    bool consistent = true;
    while (!queue_.empty()) {
      const int variable = queue_.back();
      queue_.pop_back();
      queued_[variable] = false;
      for (const Arc arc : graph_.arcs(variable)) {
        if (consistent && constrains_[arc.link()]) consistent = revise(variable, arc);
      }
    }
    return consistent;
  }

  // The open labels. In a typed table two types for each place stand for all: one of them differs
  // from the neighbour's.
  void collect_supporters(int variable) {
    int found[typed::kPlaces] = {};
    supporters_.clear();
    for (int label = 0; label < labels_; ++label) {
      if (!is_open(variable, label)) continue;
      if (graph_.layout().is_typed && label > 0 && ++found[label % typed::kPlaces] > 2) continue;
      supporters_.push_back(label);
    }
  }

  bool revise(int variable, Arc arc) {
    if (--budget_ < 0) {
      throw std::invalid_argument(
          "Found no allowed labelling before the search ran out of steps. Forbid fewer pairs of "
          "labels, or give them a low finite score in place of -inf.");
    }
    collect_supporters(variable);
    for (int other = 0; other < labels_; ++other) {
      if (!is_open(arc.neighbour, other)) continue;
      const auto supports = [&](int own) {
        return is_open(variable, own) && graph_.pair_score(arc, own, other) != kForbidden;
      };
      bool supported = std::any_of(supporters_.begin(), supporters_.end(), supports);
      if (graph_.layout().is_typed && other > 0) {
        const int first = other - (other - 1) % typed::kPlaces;
        for (int place = 0; place < typed::kPlaces; ++place) supported |= supports(first + place);
      }
      if (!supported) close(arc.neighbour, other);
    }
    return open_counts_[arc.neighbour] > 0;
  }

  const Graph& graph_;
  const int labels_;
  std::vector<char> open_;  // [variables, labels]
  std::vector<int> open_counts_, queue_, supporters_;
  std::vector<char> queued_;
  std::vector<char> constrains_;  // [links]: whether the table holds -inf
  std::vector<Closure> closures_;
  int64_t budget_;  // in calls of revise
};

}  // namespace

std::optional<Labels> find_allowed(const Graph& graph, const Labels& fixed) {
  if (std::count(fixed.begin(), fixed.end(), kUnknown) > 0) return Search(graph).run(fixed);
  if (graph.score(fixed) == kForbidden) return std::nullopt;
  return fixed;
}

Labels any_allowed(const Graph& graph) {
  std::optional<Labels> found = find_allowed(graph, Labels(graph.variables(), kUnknown));
  if (!found) throw_nothing_allowed();
  return *found;
}

}  // namespace nsr
