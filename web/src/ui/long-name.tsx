/** Names in a model begin alike, so one that does not fit loses its beginning and not its end. */
export function LongName({ name, title = name }: { name: string; title?: string }) {
  return (
    <span class="long-name" title={title}>
      <bdi dir="ltr">{name}</bdi>
    </span>
  );
}
