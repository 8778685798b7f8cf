#include "spans.hpp"

namespace nsr {
namespace {

constexpr Convergence kLoopyConvergence{8, 0.02f};

// Each token's arc along the chain. Its neighbour is -1 at the end of a sentence.
std::vector<Arc> onward_arcs(const Graph& graph, int chain_edges) {
  std::vector<Arc> onward(graph.variables(), {-1, 0});
  for (int edge = 0; edge < chain_edges; ++edge) {
    const int64_t* ends = graph.arrays().endpoints + 2 * edge;
    if (ends[0] >= ends[1]) throw std::invalid_argument("A chain edge must point forward.");
    const auto [link, flipped] = graph.edges()[edge];
    onward[ends[0]] = {static_cast<int>(ends[1]), 2 * link + flipped};
  }
  return onward;
}

// The sentences that hold one of the marked tokens.
Paths sentences_with(const std::vector<char>& marked, const std::vector<Arc>& onward) {
  Paths paths;
  paths.stops.reserve(marked.size());
  std::vector<char> visited(marked.size());
  for (size_t first = 0; first < marked.size(); ++first) {
    bool wanted = false;
    for (int token = first; token >= 0 && !visited[token]; token = onward[token].neighbour) {
      visited[token] = true;
      wanted |= marked[token];
      paths.stops.push_back({token, onward[token]});
    }
    if (wanted) paths.starts.push_back(static_cast<int>(paths.stops.size()));
    paths.stops.resize(paths.starts.back());
  }
  return paths;
}

// The tables, with a skip edge's divided by the root of the product of its ends' skip edge counts.
std::vector<float> tables_with_shared_links(const Graph& graph, int chain_edges) {
  const GraphArrays& arrays = graph.arrays();
  const size_t size = graph.table_size();
  std::vector<float> tables(arrays.pairwise, arrays.pairwise + arrays.edges * size);
  std::vector<double> degrees(arrays.variables);
  for (int k = 2 * chain_edges; k < 2 * arrays.edges; ++k) ++degrees[arrays.endpoints[k]];
  for (int edge = chain_edges; edge < arrays.edges; ++edge) {
    const int64_t* ends = arrays.endpoints + 2 * edge;
    const float weight = static_cast<float>(1 / std::sqrt(degrees[ends[0]] * degrees[ends[1]]));
    for (size_t k = 0; k < size; ++k) tables[edge * size + k] *= weight;
  }
  return tables;
}

void loopy_marginals(const Algorithms& algorithms, const Graph& graph, int chain_edges,
                     const Labels& tags, View view, PathValues values) {
  GraphArrays arrays = graph.arrays();
  std::vector<float> tables, nodes(arrays.variables), edges(arrays.edges);
  std::optional<Graph> shared;
  if (view.shared_links && arrays.edges > chain_edges) {
    tables = tables_with_shared_links(graph, chain_edges);
    arrays.pairwise = tables.data();
    shared.emplace(arrays);
  }
  algorithms.marginals_at(shared ? *shared : graph, tags, {view.temperature}, kLoopyConvergence,
                          {nodes.data(), edges.data()});
  for (int token = 0; token < arrays.variables; ++token) values.own[token] = std::exp(nodes[token]);
  for (int edge = 0; edge < chain_edges; ++edge) {
    const int64_t* ends = arrays.endpoints + 2 * edge;
    values.given_previous[ends[1]] = std::exp(edges[edge] - nodes[ends[0]]);
  }
}

void append_sums(const std::vector<float>& marginals, size_t labels, const TagSets& sets,
                 std::vector<float>& sums) {
  const size_t tokens = marginals.size() / labels, start = sums.size();
  sums.resize(start + tokens * sets.count);
  for (size_t tag = 0; tag < labels; ++tag) {
    for (size_t token = 0; sets.of_tags[tag] >= 0 && token < tokens; ++token) {
      sums[start + token * sets.count + sets.of_tags[tag]] += marginals[token * labels + tag];
    }
  }
}

}  // namespace

void add_spans(const CrfKernels& kernels, const Graph& graph, int chain_edges, const Labels& tags,
               const int64_t* fixed, const SpanSettings& settings, int64_t offset, Spans& spans) {
  const std::vector<Arc> onward = onward_arcs(graph, chain_edges);
  const auto continues = [&](int token) {
    return token >= 0 && settings.first_mask[tags[token]] == kForbidden;
  };
  std::vector<int> firsts;
  std::vector<char> is_first(graph.variables());
  for (int token = 0; token < graph.variables(); ++token) {
    if (tags[token] == 0 || continues(token) || fixed[token] != kUnknown) continue;
    int last = token;
    while (continues(onward[last].neighbour)) last = onward[last].neighbour;
    spans.extents.insert(spans.extents.end(), {offset + token, offset + last, tags[token]});
    firsts.push_back(token);
    is_first[token] = true;
  }
  if (firsts.empty() && !settings.sets.count) return;

  const Paths paths = sentences_with(is_first, onward);
  const size_t views = settings.views.size(), start = spans.evidence.size();
  spans.evidence.resize(start + firsts.size() * views);
  std::vector<float> own(graph.variables()), given_previous(graph.variables());
  const PathValues values{own.data(), given_previous.data()};
  for (size_t view = 0; view < views; ++view) {
    const Algorithms& algorithms = kernels.suiting(graph);
    if (settings.loopy) {
      loopy_marginals(algorithms, graph, chain_edges, tags, settings.views[view], values);
    } else if (settings.sets.count && view + 1 == views) {
      const Paths all = sentences_with(std::vector<char>(graph.variables(), true), onward);
      std::vector<float> marginals(size_t(graph.variables()) * graph.labels());
      algorithms.path_marginals(graph, tags, all, settings.views[view],
                                {values.own, values.given_previous, marginals.data()});
      append_sums(marginals, graph.labels(), settings.sets, spans.marginals);
    } else {
      algorithms.path_marginals(graph, tags, paths, settings.views[view], values);
    }
    // Along a chain, p(y_a .. y_b) = p(y_a) * the product over k of p(y_k+1 | y_k).
    for (size_t span = 0; span < firsts.size(); ++span) {
      float probability = own[firsts[span]];
      for (int token = firsts[span]; continues(token = onward[token].neighbour);) {
        probability *= given_previous[token];
      }
      spans.evidence[start + span * views + view] = probability;
    }
  }
}

}  // namespace nsr
