import { formatNumber } from '../../lib/format';
import { comparisonOf, formatSnr } from '../../lib/quality';
import { Facts } from '../../ui/facts';
import { Snr } from '../../ui/snr';
import type { Subject } from './explorer';
import { Section } from './section';

export function ErrorFacts({ model, subgraph, tensor }: Subject & { tensor: number }) {
  const error = comparisonOf(model.validation, subgraph.index, tensor);
  if (!error) return null;
  return (
    <Section title="Error">
      <Facts
        facts={{
          'Own SNR': <Snr db={error.ownSnrDb} />,
          'Inherited SNR': formatSnr(error.inheritedSnrDb),
          'Overall SNR': formatSnr(error.snrDb),
          MSE: formatNumber(error.mse),
          Cosine: formatNumber(error.cosineSimilarity, 6),
          'KL divergence': formatNumber(error.klDivergence),
          'Median diff ratio': formatNumber(error.medianDiffRatio),
        }}
      />
    </Section>
  );
}
