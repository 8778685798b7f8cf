// From a word type's spelling, embeddings and vector to its row: all that depends on it alone.
#pragma once

#include "kernels.hpp"
#include "multiplier.hpp"
#include "simd/rows.hpp"

namespace nsr::NSR_TARGET {

// Each filter's maximum over the trigrams, standardised.
inline void spell(const Encoder& encoder, const int64_t* chars, int letters, float* spelling) {
  const int filters = encoder.trigrams[0].width;
  // Trigrams of padding alone are all alike, so one stands for the rest.
  while (letters > 3 &&
         !(chars[letters - 4] | chars[letters - 3] | chars[letters - 2] | chars[letters - 1]))
    --letters;
  for (int k = 0; k + 2 < letters; ++k) {
    const float *left = encoder.trigrams[0][chars[k]], *middle = encoder.trigrams[1][chars[k + 1]],
                *right = encoder.trigrams[2][chars[k + 2]];
    for (int f = 0; f < filters; ++f) {
      const float value = left[f] + middle[f] + right[f];
      spelling[f] = k == 0 || value > spelling[f] ? value : spelling[f];
    }
  }
  const float mean = moment<1>(spelling, filters) / filters;
  const float variance = moment<2>(spelling, filters, mean) / filters;
  const float scale = encoder.input_scale / std::sqrt(variance + encoder.epsilon);
  for (int f = 0; f < filters; ++f) spelling[f] = (spelling[f] - mean) * scale;
}

inline void describe(const Encoder& encoder, const NewTypes& types, size_t type, float* features) {
  spell(encoder, &types.chars[type * types.kLetters], types.kLetters, features);
  features += encoder.trigrams[0].width;
  features = std::copy_n(encoder.words[types.words[type]], encoder.words.width, features);
  features = std::copy_n(encoder.shapes[types.shapes[type]], encoder.shapes.width, features);
  const int width = encoder.vector_width;
  const float* vector = types.vectors[type];
  const float tiny = encoder.epsilon * encoder.epsilon;
  const float scale =
      encoder.input_scale * std::sqrt(width / (moment<2>(vector, width) + tiny * tiny));
  for (int k = 0; k < width; ++k) features[k] = vector[k] * scale;
  const float* pieces = types.pieces.data() + type * encoder.piece_width;
  for (int k = 0; k < encoder.piece_width; ++k)
    features[width + k] = pieces[k] * encoder.input_scale;
}

inline void embed(const Encoder& encoder, const NewTypes& types, float* table) {
  [[maybe_unused]] const FlushToZero flush;
  Rows features(Multiplier::kBlock, encoder.types.inputs);
  Multiplier().apply(
      encoder.types, static_cast<int>(types.rows.size()),
      [&](int type) {
        float* row = features[type % Multiplier::kBlock];
        describe(encoder, types, type, row);
        return row;
      },
      [&](int type) { return table + types.rows[type] * encoder.types.outputs; });
}

}  // namespace nsr::NSR_TARGET
