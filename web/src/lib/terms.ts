// The terms that results use, each with the words that explain it to an app developer.

const TERMS: [term: string, mention: RegExp, meaning: string][] = [
  [
    'Held-out samples',
    /held.out/i,
    'were set aside for testing, so the result was never tuned on them.',
  ],
  [
    'Calibration',
    /calibrat/i,
    'runs the original on your samples to see how large its values get.',
  ],
  [
    'Synthetic inputs',
    /synthetic/i,
    'are made up. They can show that a model is broken, but not that it works.',
  ],
  [
    'SNR',
    /SNR|\bdB\b/,
    "is the original's output over the error, in decibels (dB). Each 6 dB more halves the error.",
  ],
  ['KL', /\bKL\b/, 'is how far two sets of probabilities are apart. At 0 they are the same.'],
  ['Perplexity', /perplexity/i, 'is how surprised a model is by your text. Lower is better.'],
  [
    'Agreement',
    /\bAgreement\b/,
    "is the share of the original's answers, boxes or mask that the result keeps.",
  ],
  ['Cosine', /cosine/i, 'is 1 where two embeddings point the same way.'],
  [
    'Static',
    /\bstatic\b/i,
    'models compute in integers, with scales that were fixed on your samples.',
  ],
  [
    'Dynamic',
    /\bdynamic\b/i,
    'models store integer weights, and scale the other values as they run.',
  ],
  ['Weight-only', /weight-only/i, 'models store small weights, and still compute in float.'],
];

export const termsIn = (text: string) =>
  TERMS.filter(([, mention]) => mention.test(text)).map(([term, , meaning]) => ({ term, meaning }));
