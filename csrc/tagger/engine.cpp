#include "engine.hpp"

namespace nsr {
namespace {

void add(const float* mask, size_t size, float* scores) {
  for (size_t k = 0; k < size; ++k) scores[k] += mask[k];
}

// Puts the window's bridges after its chain, as a part of it.
void add_bridges(const EdgeGroup& bridges, int index, size_t table_size, WindowScores& scores) {
  const int64_t first = bridges.bounds[index], count = bridges.bounds[index + 1] - first;
  const auto ends = scores.ends.insert(scores.ends.begin() + 2 * scores.chain_edges, 2 * count, 0);
  for (int64_t k = 0; k < 2 * count; ++k) ends[k] = bridges.ends[2 * first + k] - scores.start;
  const auto tables = scores.tables.begin() + scores.chain_edges * table_size;
  scores.tables.insert(tables, count * table_size, 0.0f);
  scores.chain_edges += count;
}

void constrain(const Windows& windows, const Constraints& constraints, const float* first_mask,
               TableLayout layout, WindowScores& scores) {
  for (int edge = 0; edge < scores.chain_edges; ++edge) {
    add(constraints.chain_mask, layout.size(), &scores.tables[edge * layout.size()]);
  }
  for (int k = 0; k < scores.tokens; ++k) {
    const int64_t token = scores.start + k, tag = windows.fixed[token];
    float* row = &scores.unary[size_t(k) * layout.labels];
    if (windows.is_first[token]) add(first_mask, layout.labels, row);
    if (windows.is_last[token]) add(constraints.last_mask, layout.labels, row);
    if (tag == kUnknown) continue;
    const float kept = row[tag];
    std::fill_n(row, layout.labels, kForbidden);
    row[tag] = kept;
  }
}

}  // namespace

States Engine::encode(const NewTypes& types, float* table, Words words, Range tokens) const {
  if (words.count()) {
    tokens = {std::min(tokens.first, words.tokens.front()),
              std::max(tokens.second, words.tokens.back() + 1)};
  }
  for (int64_t& token : words.tokens) token -= tokens.first;
  const size_t width = encoder.state_width(), count = tokens.second - tokens.first;
  States states{tokens.first, std::unique_ptr<float[]>(new float[count * width])};
  float* values = states.values.get();
  // Whitespace has zeros.
  int64_t next = 0;
  for (int word = 0; word <= words.count(); ++word) {
    const int64_t token = word < words.count() ? words.tokens[word] : count;
    std::fill(values + next * width, values + token * width, 0.0f);
    next = token + 1;
  }
  kernels.nn->embed(encoder, types, table);
  kernels.nn->encode(encoder, table, words, values);
  return states;
}

void Engine::score(const States& states, const Windows& windows, int index,
                   WindowScores& scores) const {
  scores.start = windows.bounds[index];
  scores.tokens = static_cast<int>(windows.bounds[index + 1] - scores.start);
  scores.ends.clear();
  for (const auto& [ends, bounds] : windows.groups) {
    scores.ends.insert(scores.ends.end(), ends.begin() + 2 * bounds[index],
                       ends.begin() + 2 * bounds[index + 1]);
  }
  for (int64_t& token : scores.ends) token -= scores.start;
  scores.unary.resize(size_t(scores.tokens) * layout.labels);
  scores.tables.resize(scores.ends.size() / 2 * layout.size());
  std::vector<EdgeScores> groups;
  size_t edge = 0;
  for (const EdgeGroup& group : windows.groups) {
    const int count = static_cast<int>(group.bounds[index + 1] - group.bounds[index]);
    groups.push_back(
        {count, scores.ends.data() + 2 * edge, scores.tables.data() + edge * layout.size()});
    edge += count;
  }
  scores.chain_edges = groups[0].count;
  const float* own = states.values.get() + (scores.start - states.start) * encoder.state_width();
  kernels.nn->score(heads, own, scores.tokens, scores.unary.data(), groups);
}

Spans Engine::search(const States& states, const Windows& windows, Range indices,
                     const Constraints& constraints, int max_sweeps,
                     const SpanSettings& settings) const {
  Spans spans;
  WindowScores scores;
  for (int index = indices.first; index < indices.second; ++index) {
    score(states, windows, index, scores);
    if (constraints.bonuses) {
      const size_t before = scores.start - windows.bounds[indices.first];
      add(constraints.bonuses + before * layout.labels, scores.unary.size(), scores.unary.data());
    }
    add_bridges(windows.bridges, index, layout.size(), scores);
    constrain(windows, constraints, settings.first_mask, layout, scores);
    const Graph graph({scores.tokens, static_cast<int>(scores.ends.size() / 2), layout,
                       scores.unary.data(), scores.ends.data(), scores.tables.data()});
    const Labels tags = kernels.crf->suiting(graph).map_decode(graph, max_sweeps).labels;
    add_spans(*kernels.crf, graph, scores.chain_edges, tags, &windows.fixed[scores.start], settings,
              scores.start, spans);
  }
  return spans;
}

}  // namespace nsr
