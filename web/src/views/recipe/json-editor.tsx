import { useRef } from 'preact/hooks';
import { keptState } from '../../lib/kept-state';
import { messageOf } from '../../lib/wording';
import { checkedRules, editRules } from '../../state/recipe';
import type { Setup } from '../../state/setup';
import { Notice } from '../../ui/notice';

const useDraft = keptState<{ text: string; rules: unknown; fault?: string } | undefined>(undefined);

/** Text becomes the recipe as soon as it is a valid one. */
export function JsonEditor({ setup }: { setup: Setup }) {
  const { rules } = setup.recipe.value;
  // What was typed stays on show for as long as the recipe is the one that it left behind.
  const [draft, setDraft] = useDraft(setup);
  const latest = useRef('');
  const shown = draft?.rules === rules ? draft : undefined;

  async function onInput(text: string) {
    latest.current = text;
    setDraft({ text, rules, fault: shown?.fault });
    try {
      const checked = await checkedRules(text);
      if (latest.current !== text) return;
      setDraft({ text, rules: checked });
      editRules(setup, checked);
    } catch (error) {
      if (latest.current === text) setDraft({ text, rules, fault: messageOf(error) });
    }
  }

  return (
    <>
      <textarea
        aria-label="Recipe as JSON"
        spellcheck={false}
        value={shown?.text ?? JSON.stringify(rules, null, 2)}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
      {shown?.fault && (
        <Notice tone="error" title="Not applied yet">
          {shown.fault}
        </Notice>
      )}
    </>
  );
}
