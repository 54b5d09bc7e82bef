const RELEASE_AFTER_MS = 60_000;

export function download(name: string, content: Blob | Uint8Array | string): void {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([content as BlobPart]));
  link.download = name;
  link.click();
  // The browser reads the URL some time after the click.
  setTimeout(() => URL.revokeObjectURL(link.href), RELEASE_AFTER_MS);
}

export const downloadJson = (name: string, value: unknown) =>
  download(name, `${JSON.stringify(value, null, 2)}\n`);
