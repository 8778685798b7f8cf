#include "engine.hpp"

namespace nsr {
namespace {

void add(const float* mask, size_t size, float* scores) {
  for (size_t k = 0; k < size; ++k) scores[k] += mask[k];
}

void constrain(const Constraints& constraints, const float* first_mask, TableLayout layout,
               WindowScores& scores) {
  for (int edge = 0; edge < scores.chain_edges; ++edge) {
    add(constraints.chain_mask, layout.size(), &scores.tables[edge * layout.size()]);
  }
  for (int k = 0; k < scores.tokens; ++k) {
    const int64_t token = scores.start + k, tag = constraints.fixed[token];
    float* row = &scores.unary[size_t(k) * layout.labels];
    if (constraints.bonuses) add(constraints.bonuses + token * layout.labels, layout.labels, row);
    if (constraints.is_first[token]) add(first_mask, layout.labels, row);
    if (constraints.is_last[token]) add(constraints.last_mask, layout.labels, row);
    if (tag == kUnknown) continue;
    const float kept = row[tag];
    std::fill_n(row, layout.labels, kForbidden);
    row[tag] = kept;
  }
}

}  // namespace

std::unique_ptr<float[]> Engine::encode(const NewTypes& types, float* table, const Words& words,
                                        int tokens) const {
  const size_t width = encoder.state_width();
  std::unique_ptr<float[]> states(new float[tokens * width]);
  // Whitespace has zeros.
  int64_t next = 0;
  for (int word = 0; word <= words.count; ++word) {
    const int64_t token = word < words.count ? words.tokens[word] : tokens;
    std::fill(states.get() + next * width, states.get() + token * width, 0.0f);
    next = token + 1;
  }
  kernels.nn->embed(encoder, types, table);
  kernels.nn->encode(encoder, table, words, states.get());
  return states;
}

void Engine::score(const float* states, const Windows& windows, int index,
                   WindowScores& scores) const {
  scores.start = windows.bounds[index];
  scores.tokens = static_cast<int>(windows.bounds[index + 1] - scores.start);
  scores.ends.clear();
  for (const auto [ends, starts] : windows.groups) {
    scores.ends.insert(scores.ends.end(), ends + 2 * starts[index], ends + 2 * starts[index + 1]);
  }
  for (int64_t& token : scores.ends) token -= scores.start;
  scores.unary.resize(size_t(scores.tokens) * layout.labels);
  scores.tables.resize(scores.ends.size() / 2 * layout.size());
  std::vector<EdgeScores> groups;
  size_t edge = 0;
  for (const Windows::Group& group : windows.groups) {
    const int count = static_cast<int>(group.starts[index + 1] - group.starts[index]);
    groups.push_back(
        {count, scores.ends.data() + 2 * edge, scores.tables.data() + edge * layout.size()});
    edge += count;
  }
  scores.chain_edges = groups[0].count;
  kernels.nn->score(heads, states + scores.start * encoder.state_width(), scores.tokens,
                    scores.unary.data(), groups);
}

Spans Engine::search(const float* states, const Windows& windows, const Constraints& constraints,
                     int max_sweeps, const SpanSettings& settings) const {
  Spans spans;
  WindowScores scores;
  for (int index = 0; index < windows.count; ++index) {
    score(states, windows, index, scores);
    constrain(constraints, settings.first_mask, layout, scores);
    const Graph graph({scores.tokens, static_cast<int>(scores.ends.size() / 2), layout,
                       scores.unary.data(), scores.ends.data(), scores.tables.data()});
    const Labels tags = kernels.crf->suiting(graph).map_decode(graph, max_sweeps).labels;
    add_spans(*kernels.crf, graph, scores.chain_edges, tags, constraints.fixed + scores.start,
              settings, scores.start, spans);
  }
  return spans;
}

}  // namespace nsr
