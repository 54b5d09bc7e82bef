export function Stat({ label, value, note }: { label: string; value: string; note?: string }) {
  return (
    <div class="stat" role="group" aria-label={label}>
      <span>{label}</span>
      <strong>{value}</strong>
      {note && <small>{note}</small>}
    </div>
  );
}
