export function Brand() {
  return (
    <h1 class="brand">
      <img src="./icon.svg" alt="" width={24} height={24} />
      Bitpress
    </h1>
  );
}
