import { useRef, useState } from 'preact/hooks';
import { messageOf } from '../../state/jobs';
import { checkedRules, editRules, recipe } from '../../state/recipe';
import { Notice } from '../../ui/notice';

/** Text becomes the recipe as soon as it is a valid one. */
export function JsonEditor() {
  const { rules } = recipe.value;
  // What was typed stays on show for as long as the recipe is the one that it left behind.
  const [draft, setDraft] = useState<{ text: string; rules: unknown; fault?: string }>();
  const latest = useRef('');
  const shown = draft?.rules === rules ? draft : undefined;

  async function onInput(text: string) {
    latest.current = text;
    setDraft({ text, rules, fault: shown?.fault });
    try {
      const checked = await checkedRules(text);
      if (latest.current !== text) return;
      setDraft({ text, rules: checked });
      editRules(checked);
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
