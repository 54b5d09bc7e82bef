import { useState } from 'preact/hooks';
import { Button } from './button';

export function CodeBlock({ label, code }: { label: string; code: string }) {
  const [copied, setCopied] = useState<string>();
  return (
    <div class="code-block">
      <pre tabIndex={0} role="group" aria-label={label}>
        {code}
      </pre>
      <Button
        kind="quiet"
        size="small"
        icon={copied === code ? 'check' : 'copy'}
        label={`Copy: ${label}`}
        onClick={() => navigator.clipboard.writeText(code).then(() => setCopied(code))}
      />
    </div>
  );
}
