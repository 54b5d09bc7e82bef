import type { QuantizeOptions } from 'bitpress';
import type { Setup } from '../../state/setup';
import { Select } from '../../ui/select';

type Kind = Extract<QuantizeOptions['outputKind'], string>;

const KINDS: [Kind | undefined, string][] = [
  [undefined, 'Find out'],
  ['classes', 'Class scores'],
  ['labels', 'Separate probabilities'],
  ['mask', 'A class for each pixel'],
  ['detections', 'Boxes'],
  ['anchors', 'Scores of anchors'],
  ['set', 'A list in any order'],
  ['ranking', 'Scores that rank'],
  ['embedding', 'An embedding'],
  ['values', 'Plain numbers'],
  ['indices', 'Whole numbers'],
];

/** A model with more outputs gives mostly state, which is not judged. */
const MOST_OUTPUTS = 8;

export function OutputKinds({ setup }: { setup: Setup }) {
  const { outputKind = {} } = setup.tuning.value;
  function choose(name: string, kind: Kind | undefined) {
    const others = Object.entries(outputKind).filter(([other]) => other !== name);
    const all = kind ? [...others, [name, kind] as const] : others;
    setup.tune({ outputKind: all.length > 0 ? Object.fromEntries(all) : undefined });
  }
  return (
    <>
      <p class="hint">
        Each output is tested in the terms of its task. Say what it holds if the result shows a
        wrong guess.
      </p>
      <div class="fields">
        {setup.outputNames.slice(0, MOST_OUTPUTS).map((name) => (
          <Select
            label={`Judge ${name} as`}
            value={outputKind[name]}
            choices={KINDS}
            onChange={(kind) => choose(name, kind)}
          />
        ))}
      </div>
    </>
  );
}
