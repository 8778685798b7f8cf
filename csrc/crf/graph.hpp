// A checked pairwise factor graph: score(y) = sum_i unary[i, y_i] + sum_e pairwise[e, y_i, y_j].
#pragma once

#include "simd/prelude.hpp"
#include "table_layout.hpp"

namespace nsr {

constexpr float kForbidden = -std::numeric_limits<float>::infinity();
constexpr int kUnknown = -1;

using Labels = std::vector<int>;

// The caller's arrays, which must outlive the Graph made from them.
struct GraphArrays {
  int variables, edges;
  TableLayout layout;
  const float* unary;        // [variables, labels]
  const int64_t* endpoints;  // [edges, 2]
  const float* pairwise;     // [edges, table]
};

struct Pair {
  int first, second;
};

// All the edges between two variables, summed into one table.
struct Link {
  int first, second;
  int edge;  // the first of those edges, whose orientation the link has
  const float* table;
};

// Where one of the caller's edges went.
struct EdgePlace {
  int link;
  bool flipped;
};

// A link as one of its two variables, the owner, sees it.
struct Arc {
  int neighbour;
  int id;  // 2 * link, plus 1 if the owner is the link's second variable

  int link() const { return id >> 1; }
  int reverse() const { return id ^ 1; }
  bool from_first() const { return (id & 1) == 0; }
};

// A table as its second variable sees it, where the neighbour does not matter.
constexpr Arc kFromSecond{-1, 1};

template <class T>
struct Span {
  const T *start, *stop;

  const T* begin() const { return start; }
  const T* end() const { return stop; }
  int size() const { return static_cast<int>(stop - start); }
  const T& operator[](int index) const { return start[index]; }
};

class Graph {
 public:
  // Throws std::invalid_argument on a bad index or score. Linear in the size of the arrays.
  explicit Graph(const GraphArrays& arrays);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  int variables() const { return arrays_.variables; }
  int labels() const { return arrays_.layout.labels; }
  const GraphArrays& arrays() const { return arrays_; }
  TableLayout layout() const { return arrays_.layout; }
  size_t table_size() const { return layout().size(); }
  bool has_forbidden_pairs() const { return has_forbidden_pairs_; }
  const std::vector<Link>& links() const { return links_; }
  const std::vector<EdgePlace>& edges() const { return edges_; }

  const float* unary(int variable) const {
    return arrays_.unary + static_cast<size_t>(variable) * labels();
  }
  // In the order of the caller's edges.
  Span<Arc> arcs(int variable) const {
    return {arcs_.data() + arc_starts_[variable], arcs_.data() + arc_starts_[variable + 1]};
  }
  const float* table(Arc arc) const { return links_[arc.link()].table; }
  // Where the arc's table has the owner's label with the neighbour's.
  Cell cell(Arc arc, int own, int other) const {
    return arc.from_first() ? layout().cell(own, other) : layout().cell(other, own);
  }
  float pair_score(Arc arc, int own, int other) const {
    return cell(arc, own, other).read(table(arc));
  }

  double score(const Labels& labelling) const;
  // In an [edges, table] array, copies each link's table from its first edge to the rest.
  void copy_to_parallel_edges(float* tables) const;

  // These copy the caller's indices, and throw std::invalid_argument on one that is out of range.
  std::vector<Pair> read_pairs(const int64_t* pairs, size_t count, const char* name) const;
  Labels read_labels(const int64_t* labelling, int lowest, const char* name) const;

 private:
  void check_scores();
  void merge_edges(const std::vector<Pair>& endpoints);
  void own_tables();
  void index_arcs();

  GraphArrays arrays_;
  bool has_forbidden_pairs_ = false;
  std::vector<Link> links_;
  std::vector<EdgePlace> edges_;
  std::vector<Arc> arcs_;
  std::vector<int> arc_starts_;
  std::vector<float> owned_tables_;
};

struct NothingAllowed : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

[[noreturn]] void throw_nothing_allowed();

}  // namespace nsr
