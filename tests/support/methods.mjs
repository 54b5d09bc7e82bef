/** The methods of `best` for any model but a decoder, in the order in which they apply. */
export const METHODS = [
  'products',
  'gates',
  'norms',
  'masks',
  'equalization',
  'attention',
  'consumerRanges',
  'ranges',
  'clipping',
  'rounding',
  'refit',
  'biasCorrection',
];
